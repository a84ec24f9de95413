"""A net as ONNX, traced from the torch engine's own layers."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path
from typing import Mapping, Sequence

import torch
from torch import Tensor

from pysenti.base.files import staged
from pysenti.engines.torch.fusion import build_graph
from pysenti.engines.torch.operation import Mode
from pysenti.engines.torch.placement import Placement
from pysenti.engines.torch.weights import make_params
from pysenti.formats.nets import output_names
from pysenti.formats.network import Network
from pysenti.formats.shapes import infer_shapes


class _Module(torch.nn.Module):
    def __init__(self, network: Network, outputs: Sequence[str]) -> None:
        super().__init__()
        shaped, placement = infer_shapes(network.net), Placement(torch.device("cpu"), torch.float32)
        self.inputs, self.outputs = list(network.net.layer[0].top), list(outputs or output_names(network.net))
        self.graph = build_graph(shaped, Mode(False, placement.device, placement.dtype), self.outputs)
        self.params = make_params(shaped, network.weights, placement, learning=False)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        blobs, _ = self.graph(dict(zip(self.inputs, inputs)), self.params)
        return tuple(blobs[name] for name in self.outputs)


def export_onnx(
    network: Network,
    path: Path,
    metadata: Mapping[str, str],
    outputs: Sequence[str] = (),
) -> None:
    """The first layer must be the net's one Input layer. The exported net takes a batch of any size."""
    module = _Module(network, outputs).eval()
    inputs = tuple(torch.zeros(2, *shape.dim[1:]) for shape in network.net.layer[0].input_param.shape)
    batch = {0: torch.export.Dim("batch")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the optional packages that it misses
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            inputs,
            input_names=module.inputs,
            output_names=module.outputs,
            dynamic_shapes=((batch,) * len(inputs),),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props.update(metadata)
    with staged(path) as draft:
        program.save(draft, external_data=False)
