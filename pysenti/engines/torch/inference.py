"""Running a net on PyTorch."""

from __future__ import annotations

from functools import lru_cache
from typing import Mapping, Sequence

import numpy as np
import torch

from pysenti.engines import Engine
from pysenti.engines.blocks import BlockRunner
from pysenti.engines.torch.fusion import build_graph
from pysenti.engines.torch.graph import Graph
from pysenti.engines.torch.operation import Mode
from pysenti.engines.torch.placement import Placement, naming_lack_of_memory, to_array
from pysenti.engines.torch.weights import make_params
from pysenti.formats.network import Network
from pysenti.formats.shapes import Shape, infer_shapes


@naming_lack_of_memory()
def load(engine: Engine, network: Network, outputs: Sequence[str]) -> BlockRunner:
    net, placement = network.net, Placement.of(engine)
    params = make_params(infer_shapes(net), network.weights, placement, learning=False)

    @lru_cache(maxsize=256)
    def graph_for(*shapes: tuple[str, Shape]) -> Graph:
        return build_graph(
            infer_shapes(net, dict(shapes)), Mode(False, placement.device, placement.dtype), outputs
        )

    @naming_lack_of_memory()
    @torch.inference_mode()
    def run(inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        graph = graph_for(*((name, array.shape) for name, array in inputs.items()))
        blobs, _ = graph({name: placement.tensor(array) for name, array in inputs.items()}, params)
        return {name: to_array(blobs[name]) for name in outputs}

    return lambda blocks: list(map(run, blocks))
