"""Layers without weights that join, split, reshape and reduce blobs."""

from __future__ import annotations

from functools import reduce
from math import prod

import torch
from torch import Tensor

from pysenti.engines.torch.operation import Mode, Operation, builds
from pysenti.formats.layers.arrays import crop_slices, slice_sizes, split_axis
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer


@builds("Eltwise")
def eltwise(step: ShapedLayer, mode: Mode) -> Operation:
    settings = step.layer.eltwise_param
    kind, weights = enum_name(settings, "operation"), list(settings.coeff)
    if kind == "SUM" and weights:
        return lambda *parts: reduce(torch.add, [part * weight for part, weight in zip(parts, weights)])
    if kind == "MAX":  # on a tie, Caffe takes the second of the first two, and after that the earlier
        return lambda first, second, *rest: reduce(_first_if_not_less, [second, first, *rest])
    combine = torch.add if kind == "SUM" else torch.mul
    return lambda *parts: reduce(combine, parts)


def _first_if_not_less(first: Tensor, second: Tensor) -> Tensor:
    return torch.where(first >= second, first, second)


@builds("Reduction")
def reduction(step: ShapedLayer, mode: Mode) -> Operation:
    settings, axis = step.layer.reduction_param, len(step.tops[0])
    kind, axes = enum_name(settings, "operation"), tuple(range(axis, len(step.bottoms[0])))
    term = {"ASUM": torch.abs, "SUMSQ": torch.square}.get(kind, lambda values: values)
    factor = settings.coeff / (prod(step.bottoms[0][axis:]) if kind == "MEAN" else 1)
    return lambda values: term(values.float()).sum(axes) * factor


@builds("Flatten", "Reshape")
def reshape(step: ShapedLayer, mode: Mode) -> Operation:
    shape = (-1, *step.tops[0][1:]) if step.tops[0] else ()  # an exported net takes any batch
    return lambda values: values.reshape(shape)


@builds("Concat")
def concat(step: ShapedLayer, mode: Mode) -> Operation:
    axis = split_axis(step.layer, step.bottoms[0])
    return lambda *parts: torch.cat(parts, axis)


@builds("Slice")
def slice_(step: ShapedLayer, mode: Mode) -> Operation:
    sizes, axis = slice_sizes(step.layer, step.bottoms[0]), split_axis(step.layer, step.bottoms[0])
    return lambda values: values.split(sizes, axis)


@builds("Split")
def split(step: ShapedLayer, mode: Mode) -> Operation:
    count = len(step.tops)
    return lambda values: [values] * count


@builds("Tile")
def tile(step: ShapedLayer, mode: Mode) -> Operation:
    repeats = [top // bottom for top, bottom in zip(step.tops[0], step.bottoms[0])]
    return lambda values: values.repeat(repeats)


@builds("Crop")
def crop(step: ShapedLayer, mode: Mode) -> Operation:
    kept = crop_slices(step.layer, *step.bottoms)
    return lambda values, reference: values[kept]


@builds("Silence")
def silence(step: ShapedLayer, mode: Mode) -> Operation:
    return lambda *ignored: []


@builds("ArgMax")
def argmax(step: ShapedLayer, mode: Mode) -> Operation:
    param, item = step.layer.argmax_param, step.tops[0][1:]
    count, with_values, axis = param.top_k, param.out_max_val, param.axis if param.HasField("axis") else None

    def largest(values: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        """Caffe gives a tie to the later index."""
        ranked, order = values.detach().float().flip(axis).sort(dim=axis, descending=True, stable=True)
        return (values.shape[axis] - 1 - order.narrow(axis, 0, count)).float(), ranked.narrow(axis, 0, count)

    if axis is not None:
        return lambda values: largest(values, axis)[with_values]
    return lambda values: torch.cat(largest(values.reshape(len(values), -1), 1)[: 1 + with_values], 1).view(
        -1, *item
    )


@builds("BatchReindex")
def batch_reindex(step: ShapedLayer, mode: Mode) -> Operation:
    return lambda values, rows: values.index_select(0, rows.long())


@builds("Filter")
def filter_(step: ShapedLayer, mode: Mode) -> Operation:
    return lambda *bottoms: [values[bottoms[-1].flatten() != 0] for values in bottoms[:-1]]
