"""Compiling a net for OpenVINO, and running its blocks of rows side by side."""

from __future__ import annotations

from functools import lru_cache
from threading import Lock
from typing import Sequence

import numpy as np
from openvino import Core, Model
from openvino import opset13 as ops

from pysenti.engines.blocks import Arrays, BlockRunner
from pysenti.engines.openvino.layers import is_translated, translate
from pysenti.formats.network import Network
from pysenti.formats.shapes import infer_shapes

MOST_STREAMS = 64  # OpenVINO lowers it to the number of cores

_core = lru_cache(maxsize=1)(Core)


def runs(network: Network) -> bool:
    return all(map(is_translated, infer_shapes(network.net)[1:]))


def load(precision: str, network: Network, outputs: Sequence[str]) -> BlockRunner:
    first, *steps = infer_shapes(network.net)
    inputs = {name: ops.parameter(shape, np.float32) for name, shape in zip(first.layer.top, first.tops)}
    blobs = dict(inputs)
    for step in steps:
        bottoms = [blobs[name] for name in step.layer.bottom]
        blobs.update(zip(step.layer.top, translate(step, bottoms, network.weights.get(step.layer.name, []))))
    model = Model([ops.result(blobs[name]) for name in outputs], list(inputs.values()))
    return compiled(model, precision, list(inputs), outputs)


def compiled(model: Model, precision: str, inputs: Sequence[str], outputs: Sequence[str]) -> BlockRunner:
    """Each core takes whole blocks, which is quicker than all of them sharing each layer."""
    settings = {
        "INFERENCE_PRECISION_HINT": precision.replace("fp", "f"),
        "NUM_STREAMS": MOST_STREAMS,
        "ENABLE_CPU_PINNING": False,
    }
    program = _core().compile_model(model, "CPU", settings)
    requests = [
        program.create_infer_request()
        for _ in range(program.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
    ]
    in_use = Lock()

    def run(blocks: Sequence[Arrays]) -> list[Arrays]:
        results: list[Arrays] = []
        with in_use:
            for place in range(len(blocks) + len(requests)):
                request = requests[place % len(requests)]
                if place >= len(requests):
                    request.wait()
                    results.append(
                        {name: tensor.data.copy() for name, tensor in zip(outputs, request.output_tensors)}
                    )
                if place < len(blocks):
                    request.start_async([blocks[place][name] for name in inputs])
        return results

    return run
