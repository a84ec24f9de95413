"""Choosing how a net runs: on which library, in which precision, and in blocks of how many rows."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Callable, Mapping, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.engines import Engine, Runner
from pysenti.engines.blocks import Arrays, BlockRunner, find_rows, in_blocks
from pysenti.formats.network import Network
from pysenti.formats.shapes import blob_shapes

LARGEST_HEAD = 25_000_000  # weights. Such a net without convolutions takes little time, so it stays in fp32
# Enough rows to repay reading a fully connected layer's weights. Caffe also repacks them for each block.
BLOCK_ROWS, OPENVINO_BLOCK_ROWS = 32, 16


def load(
    engine: Engine, network: Network, outputs: Sequence[str], examples: Callable[[], np.ndarray] | None
) -> Runner:
    weights = sum(array.size for arrays in network.weights.values() for array in arrays)
    if not _convolves(network) and weights <= LARGEST_HEAD:
        engine = replace(engine, precision="fp32")
    if not find_rows(network.net):
        return _whole_batches(engine, network, outputs)
    if engine.uses_openvino and (openvino := import_module("pysenti.engines.openvino.inference")).runs(
        network
    ):
        if engine.precision == "int8" and examples:
            return import_module("pysenti.engines.torch.int8").load(engine, network, outputs, examples)
        return by_parts(partial(openvino.load, engine.float_precision), network, outputs, OPENVINO_BLOCK_ROWS)
    if engine.gpus:
        return in_blocks(partial(_on_engine, engine, outputs=outputs), network, outputs, BLOCK_ROWS)
    return by_parts(partial(_on_engine, engine), network, outputs, BLOCK_ROWS)


def by_parts(
    load_part: Callable[..., BlockRunner], network: Network, outputs: Sequence[str], block_rows: int
) -> Runner:
    """On a CPU, convolutions are as quick one photo at a time. Fully connected layers need many rows."""

    def loaded(part: Network, tops: Sequence[str]) -> Runner:
        return in_blocks(partial(load_part, outputs=tops), part, tops, 1 if _convolves(part) else block_rows)

    shapes = blob_shapes(network.net)
    middle = next((layer.bottom[0] for layer in network.net.layer if layer.type == "InnerProduct"), None)
    top = None
    if middle and _convolves(network):
        with suppress(PysentiError):  # some way to the outputs does not pass that blob
            top = network.between({middle: shapes[middle]}, outputs)
    if not middle or not top or _convolves(top):
        return loaded(network, outputs)
    inputs = {name: shapes[name] for name in network.net.layer[0].top}
    run_trunk, run_top = loaded(network.between(inputs, [middle]), [middle]), loaded(top, outputs)
    return lambda batch: run_top(run_trunk(batch))


def _convolves(network: Network) -> bool:
    return any(layer.type in ("Convolution", "Deconvolution") for layer in network.net.layer)


def _on_engine(engine: Engine, network: Network, outputs: Sequence[str]) -> BlockRunner:
    return import_module(f"pysenti.engines.{engine.name}.inference").load(engine, network, outputs)


def _whole_batches(engine: Engine, network: Network, outputs: Sequence[str]) -> Runner:
    """A net that mixes rows sees the batch as it comes, unless it was written for one row."""
    run = _on_engine(engine, network, outputs)
    if any(shape.dim[:1] != [1] for shape in network.net.layer[0].input_param.shape):
        return lambda inputs: run([dict(inputs)])[0]

    def run_each(inputs: Mapping[str, np.ndarray]) -> Arrays:
        results = run([dict(zip(inputs, row)) for row in zip(*(array[:, None] for array in inputs.values()))])
        return (
            results[0]
            if len(results) == 1
            else {name: np.concatenate([row[name] for row in results]) for name in outputs}
        )

    return run_each
