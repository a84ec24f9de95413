"""Running a batch in blocks of one fixed size, so that no row's result depends on the other rows.

Matrix libraries choose their kernels by shape, and different kernels round differently.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Callable, Dict, List, Mapping, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.engines import Runner
from pysenti.formats.network import Network
from pysenti.formats.schema import Message
from pysenti.formats.shapes import Shape, ShapedLayer, blob_shapes, infer_shapes

Arrays = Dict[str, np.ndarray]
BlockRunner = Callable[[Sequence[Arrays]], List[Arrays]]  # which may run the blocks side by side
Loader = Callable[[Network, Sequence[str]], BlockRunner]  # from a net and its outputs

TRIAL_BATCHES = (2, 3)
MOST_INPUTS = 8  # the search for their batch axes doubles with each


@dataclass(frozen=True)
class Rows:
    """The blobs of a net that treats each row of its batch on its own."""

    shapes: Mapping[str, Shape]
    axes: Mapping[str, int]  # of the batch

    def shape(self, blob: str, count: int) -> Shape:
        return _resized(self.shapes[blob], self.axes[blob], count)


def find_rows(net: Message) -> Rows | None:
    """None if the net mixes rows or fixes their number. Recurrent layers have their batch on axis 1."""
    stated = infer_shapes(net)
    inputs = dict(zip(stated[0].layer.top, stated[0].tops))
    if len(inputs) > MOST_INPUTS:
        return None
    for axes in product(*(range(len(shape[:2])) for shape in inputs.values())):
        try:
            small, large = (
                infer_shapes(
                    net, {name: _resized(inputs[name], axis, size) for name, axis in zip(inputs, axes)}
                )
                for size in TRIAL_BATCHES
            )
        except PysentiError:
            continue
        if all(one.params == other.params and _keeps_rows(one, other) for one, other in zip(small, large)):
            tops = [
                top for one, other in zip(small, large) for top in zip(one.layer.top, one.tops, other.tops)
            ]
            return Rows({name: one for name, one, _ in tops}, {name: _axis(*pair) for name, *pair in tops})
    return None


def in_blocks(load: Loader, network: Network, outputs: Sequence[str], size: int) -> Runner:
    """The net must have rows. A last block that is not full is padded with its own last row."""
    rows = find_rows(network.net)
    assert rows
    shapes = {name: rows.shape(name, size) for name in network.net.layer[0].top}
    run_blocks = load(network.between(shapes, outputs), outputs)

    def run(inputs: Mapping[str, np.ndarray]) -> Arrays:
        count = max(array.shape[rows.axes[name]] for name, array in inputs.items())
        for name in shapes:
            if inputs[name].shape != rows.shape(name, count):
                raise PysentiError(
                    f"'{name}' takes the shape {rows.shape(name, count)}, not {inputs[name].shape}"
                )
        results = run_blocks(
            [
                {name: _block(inputs[name], rows.axes[name], start, size) for name in shapes}
                for start in range(0, count, size)
            ]
        )
        return {
            name: _part(
                np.concatenate([result[name] for result in results], rows.axes[name]),
                rows.axes[name],
                0,
                count,
            )
            for name in outputs
        }

    if size > 1:
        # Some kernels treat a matrix's last rows apart. If equal rows come out unequal, the block halves.
        random = np.random.RandomState(0)
        equal = run(
            {name: random.rand(*rows.shape(name, 1)).repeat(size, rows.axes[name]) for name in shapes}
        )
        for name, array in equal.items():
            if not np.array_equal(array, np.roll(array, 1, rows.axes[name]), equal_nan=True):
                return in_blocks(load, network, outputs, size // 2)
    return run


def by_parts(
    load: Loader, network: Network, outputs: Sequence[str], block_rows: int, middle: str | None = None
) -> Runner:
    """On a CPU, convolutions are as quick one photo at a time. Fully connected layers need many rows.

    The two parts meet at the first fully connected layer, unless a `middle` blob is given.
    """
    if not convolves(network):
        return in_blocks(load, network, outputs, block_rows)
    shapes, top = blob_shapes(network.net), None
    read = (layer.bottom[0] for layer in network.net.layer if layer.type == "InnerProduct")
    if blob := middle or next(read, ""):
        with suppress(PysentiError):  # some way to the outputs does not pass that blob
            top = network.between({blob: shapes[blob]}, outputs)
    if not top or (convolves(top) and not middle):
        return in_blocks(load, network, outputs, 1)
    trunk = network.between({name: shapes[name] for name in network.net.layer[0].top}, [blob])
    run_trunk, run_top = in_blocks(load, trunk, [blob], 1), in_blocks(load, top, outputs, block_rows)
    return lambda batch: run_top(run_trunk(batch))


def convolves(network: Network) -> bool:
    return any(layer.type in ("Convolution", "Deconvolution") for layer in network.net.layer)


def _keeps_rows(small: ShapedLayer, large: ShapedLayer) -> bool:
    layer = small.layer
    before, after = (
        [_axis(*pair) for pair in zip(*shapes)]
        for shapes in ((small.bottoms, large.bottoms), (small.tops, large.tops))
    )
    if -1 in after:
        return False
    if layer.type in ("LSTM", "RNN"):  # a state that is not exposed is carried from one batch to the next
        return layer.recurrent_param.expose_hidden and after[0] == 1
    if layer.type == "Softmax":
        return layer.softmax_param.axis % len(small.tops[0]) != after[0]
    if layer.type == "Reshape":
        return prod(small.bottoms[0][: before[0]]) == prod(small.tops[0][: after[0]])
    if layer.type == "BatchNorm":
        return layer.batch_norm_param.use_global_stats or not layer.batch_norm_param.HasField(
            "use_global_stats"
        )
    return layer.type not in ("BatchReindex", "Filter")


def _axis(small: Shape, large: Shape) -> int:
    """The one axis that has the batch's size in both trials, or -1."""
    changed = [(axis, sizes) for axis, sizes in enumerate(zip(small, large)) if sizes[0] != sizes[1]]
    return changed[0][0] if [sizes for _, sizes in changed] == [TRIAL_BATCHES] else -1


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _part(array: np.ndarray, axis: int, start: int, size: int) -> np.ndarray:
    return array[(*[slice(None)] * axis, slice(start, start + size))]


def _block(array: np.ndarray, axis: int, start: int, size: int) -> np.ndarray:
    part = _part(array, axis, start, size)
    full = part if part.shape[axis] == size else part.take(range(size), axis, mode="clip")
    return np.ascontiguousarray(full, np.float32)
