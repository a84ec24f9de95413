"""Choosing how a net runs: on which library, in which precision, and in blocks of how many rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Callable, Mapping, Sequence

import numpy as np

from pysenti.engines import Engine, Runner
from pysenti.engines.blocks import Arrays, BlockRunner, by_parts, convolves, find_rows, in_blocks
from pysenti.formats.network import Network

LARGEST_HEAD = 25_000_000  # weights. Such a net without convolutions takes little time, so it stays in fp32
BLOCK_ROWS = 32  # enough to repay Caffe's repacking of a fully connected layer's weights


def load(
    engine: Engine, network: Network, outputs: Sequence[str], examples: Callable[[], np.ndarray] | None
) -> Runner:
    weights = sum(array.size for arrays in network.weights.values() for array in arrays)
    if not convolves(network) and weights <= LARGEST_HEAD:
        engine = replace(engine, precision="fp32")
    if not find_rows(network.net):
        return _whole_batches(engine, network, outputs)
    if engine.uses_openvino:
        from pysenti.engines.openvino import inference, int8

        if inference.runs(network):
            if engine.precision != "int8" or not examples:
                return inference.load(network, outputs, engine.float_precision)
            run = int8.load(network, outputs, examples, engine.float_precision)
            return run or inference.load(network, outputs, engine.float_precision)
    return (in_blocks if engine.gpus else by_parts)(partial(_on_engine, engine), network, outputs, BLOCK_ROWS)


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
