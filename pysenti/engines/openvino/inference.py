"""Compiling a net for OpenVINO, and running its blocks of rows side by side."""

from __future__ import annotations

from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, Callable, Dict, Sequence

import numpy as np
from openvino import Core, Model, Tensor
from openvino import opset13 as ops

from pysenti.base.errors import PysentiError
from pysenti.base.files import make_once
from pysenti.engines import Runner
from pysenti.engines.blocks import Arrays, BlockRunner, by_parts
from pysenti.engines.openvino import attention
from pysenti.engines.openvino.layers import Node, is_translated, translate
from pysenti.formats.network import Network
from pysenti.formats.shapes import infer_shapes

BLOCK_ROWS = 16  # enough to repay reading a fully connected layer's weights
# Each core takes whole blocks, which is quicker than all of them sharing each layer.
SETTINGS = {"NUM_STREAMS": 64, "ENABLE_CPU_PINNING": False}  # OpenVINO lowers the 64 to the number of cores

Nodes = Dict[str, Node]

_core = lru_cache(maxsize=1)(Core)


def runs(network: Network) -> bool:
    return all(map(is_translated, infer_shapes(network.net)[1:]))


def nodes_of(network: Network, build: Callable[..., list[Node]] = translate) -> tuple[Nodes, Nodes]:
    """The inputs and all blobs. For `build`, the Input layer's bottoms are the inputs."""
    shaped = infer_shapes(network.net)
    inputs = {
        name: ops.parameter(shape, np.float32) for name, shape in zip(shaped[0].layer.top, shaped[0].tops)
    }
    blobs = dict(inputs)
    for end, step in enumerate(shaped, 1):
        bottoms = [blobs[name] for name in step.layer.bottom or inputs]
        blobs.update(zip(step.layer.top, build(step, bottoms, network.weights.get(step.layer.name, []))))
        if attention.is_attention(last := shaped[:end][-len(attention.PATTERN) :]):
            blobs[step.layer.top[0]] = attention.attended(last, blobs, network.weights)
    return inputs, blobs


def load(
    network: Network,
    outputs: Sequence[str],
    precision: str,
    nodes: Callable[[Network], tuple[Nodes, Nodes]] = nodes_of,
    kept_in: Path | None = None,
) -> Runner:
    """The compiled parts may be `kept_in` a folder, which must be this net's and this CPU's alone."""

    def load_part(part: Network, tops: Sequence[str]) -> BlockRunner:
        def compile_part() -> Any:
            inputs, blobs = nodes(part)
            return _compile(inputs, {name: blobs[name] for name in tops}, precision)

        first = part.net.layer[0]
        if kept_in:
            name = f"{len(part.net.layer)}-layers-{first.input_param.shape[0].dim[0]}-rows.blob"
            compile_part = partial(_kept, kept_in / name, compile_part, precision)
        return _runner(compile_part(), list(first.top), tops)

    return by_parts(load_part, network, outputs, BLOCK_ROWS, attention.source(network))


def compiled(inputs: Nodes, outputs: Nodes, precision: str) -> BlockRunner:
    return _runner(_compile(inputs, outputs, precision), list(inputs), list(outputs))


def _settings(precision: str) -> dict[str, Any]:
    return {**SETTINGS, "INFERENCE_PRECISION_HINT": precision.replace("fp", "f")}


def _compile(inputs: Nodes, outputs: Nodes, precision: str) -> Any:
    model = Model([ops.result(node) for node in outputs.values()], list(inputs.values()))
    return _core().compile_model(model, "CPU", _settings(precision))


def _kept(path: Path, compile_part: Callable[[], Any], precision: str) -> Any:
    make_once(path, lambda draft: draft.write_bytes(compile_part().export_model().getbuffer()))
    try:
        mapped = np.memmap(path, mode="c")
        program = _core().import_model(Tensor(mapped, True), "CPU", _settings(precision))
    except (RuntimeError, ValueError):
        raise PysentiError(f"{path}: it is cut off or damaged; delete its folder") from None
    program.weights = mapped  # which it reads in place, and would not keep open
    return program


def _runner(program: Any, input_names: Sequence[str], output_names: Sequence[str]) -> BlockRunner:
    requests: list[Any] = []
    # Some wait in line, so that no core idles while this thread waits for Python's lock.
    most_requests = 3 * program.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
    in_use = Lock()

    def run(blocks: Sequence[Arrays]) -> list[Arrays]:
        results: list[Arrays] = []
        with in_use:
            while len(requests) < min(len(blocks), most_requests):
                requests.append(program.create_infer_request())
            for place in range(len(blocks) + len(requests)):
                request = requests[place % len(requests)]
                if place >= len(requests):
                    request.wait()
                    results.append(
                        {
                            name: tensor.data.copy()
                            for name, tensor in zip(output_names, request.output_tensors)
                        }
                    )
                if place < len(blocks):
                    request.start_async([blocks[place][name] for name in input_names])
        return results

    return run
