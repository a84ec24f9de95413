"""Layers without weights that join, split, reshape and reduce blobs."""

from __future__ import annotations

from math import prod
from typing import Sequence

from pysenti.formats.layers.definition import (
    MANY,
    Message,
    Outcome,
    Shape,
    Shapes,
    axis_of,
    enum_name,
    layer_type,
    require,
    settings,
)

settings("103:argmax_param:ArgMaxParameter", "1:out_max_val:bool 2:top_k:uint32=1 3:axis:int32")
settings("104:concat_param:ConcatParameter", "1:concat_dim:uint32=1 2:axis:int32=1")
settings("144:crop_param:CropParameter", "1:axis:int32=2 2:offset:uint32*")
settings(
    "110:eltwise_param:EltwiseParameter",
    "1:operation:EltwiseOp=SUM 2:coeff:float* 3:stable_prod_grad:bool=true",
)
settings("135:flatten_param:FlattenParameter", "1:axis:int32=1 2:end_axis:int32=-1")
settings("136:reduction_param:ReductionParameter", "1:operation:ReductionOp=SUM 2:axis:int32 3:coeff:float=1")
settings("133:reshape_param:ReshapeParameter", "1:shape:BlobShape 2:axis:int32 3:num_axes:int32=-1")
settings("126:slice_param:SliceParameter", "1:slice_dim:uint32=1 2:slice_point:uint32* 3:axis:int32=1")
settings("138:tile_param:TileParameter", "1:axis:int32=1 2:tiles:int32")


@layer_type("Eltwise", bottoms=2, most=MANY)
def _eltwise(layer: Message, bottoms: Shapes) -> Outcome:
    require(len(set(bottoms)) == 1, f"its bottoms differ in shape: {bottoms}")
    require(len(layer.eltwise_param.coeff) in (0, len(bottoms)), "it needs one coeff a bottom, or none")
    is_sum = enum_name(layer.eltwise_param, "operation") == "SUM"
    require(is_sum or not layer.eltwise_param.coeff, "only a SUM takes coeff")
    return bottoms[:1], []


@layer_type("Reduction")
def _reduction(layer: Message, bottoms: Shapes) -> Outcome:
    return [bottoms[0][: axis_of(layer.reduction_param.axis, bottoms[0])]], []


def split_axis(layer: Message, shape: Sequence[int]) -> int:
    """The axis of a Concat or a Slice, which has an older name too."""
    kind = layer.type.lower()
    param = getattr(layer, f"{kind}_param")
    return axis_of(getattr(param, f"{kind}_dim" if param.HasField(f"{kind}_dim") else "axis"), shape)


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


@layer_type("Concat", most=MANY)
def _concat(layer: Message, bottoms: Shapes) -> Outcome:
    axis = split_axis(layer, bottoms[0])
    require(len({_resized(shape, axis, 0) for shape in bottoms}) == 1, f"it cannot join {bottoms}")
    return [_resized(bottoms[0], axis, sum(shape[axis] for shape in bottoms))], []


def slice_sizes(layer: Message, bottom: Sequence[int]) -> list[int]:
    size, points = bottom[split_axis(layer, bottom)], list(layer.slice_param.slice_point)
    if points:
        return [end - start for start, end in zip([0, *points], [*points, size])]
    require(layer.top and size % len(layer.top) == 0, f"its tops do not divide {size} evenly")
    return [size // len(layer.top)] * len(layer.top)


@layer_type("Slice")
def _slice(layer: Message, bottoms: Shapes) -> Outcome:
    axis = split_axis(layer, bottoms[0])
    return [_resized(bottoms[0], axis, size) for size in slice_sizes(layer, bottoms[0])], []


@layer_type("Tile")
def _tile(layer: Message, bottoms: Shapes) -> Outcome:
    axis = axis_of(layer.tile_param.axis, bottoms[0])
    return [_resized(bottoms[0], axis, bottoms[0][axis] * layer.tile_param.tiles)], []


def crop_slices(layer: Message, bottom: Sequence[int], reference: Sequence[int]) -> tuple[slice, ...]:
    axis = axis_of(layer.crop_param.axis, bottom)
    offsets = list(layer.crop_param.offset) or [0]
    offsets *= len(bottom) - axis if len(offsets) == 1 else 1
    require(len(bottom) == len(reference) == axis + len(offsets), "its bottoms and offsets differ in axes")
    kept = [slice(offset, offset + size) for offset, size in zip(offsets, reference[axis:])]
    require(all(part.stop <= size for part, size in zip(kept, bottom[axis:])), "it crops past the edge")
    return (*[slice(None)] * axis, *kept)


@layer_type("Crop", bottoms=2)
def _crop(layer: Message, bottoms: Shapes) -> Outcome:
    return [tuple(len(range(size)[part]) for size, part in zip(bottoms[0], crop_slices(layer, *bottoms)))], []


@layer_type("Flatten")
def _flatten(layer: Message, bottoms: Shapes) -> Outcome:
    bottom, param = bottoms[0], layer.flatten_param
    start, end = axis_of(param.axis, bottom), axis_of(param.end_axis, bottom)
    require(start <= end + 1, "its end_axis comes before its axis")
    return [(*bottom[:start], prod(bottom[start : end + 1]), *bottom[end + 1 :])], []


@layer_type("Reshape")
def _reshape(layer: Message, bottoms: Shapes) -> Outcome:
    bottom, param = bottoms[0], layer.reshape_param
    start = param.axis if param.axis >= 0 else len(bottom) + param.axis + 1
    end = len(bottom) if param.num_axes == -1 else start + param.num_axes
    require(0 <= start <= end <= len(bottom), f"its axis and num_axes do not fit {tuple(bottom)}")
    sizes = [size or bottom[axis_of(start + index, bottom)] for index, size in enumerate(param.shape.dim)]
    top = [*bottom[:start], *sizes, *bottom[end:]]
    if top.count(-1) == 1:
        top[top.index(-1)] = prod(bottom) // -prod(top)
    require(prod(top) == prod(bottom), f"it cannot reshape {tuple(bottom)} to {sizes}")
    return [tuple(top)], []


@layer_type("Split")
def _split(layer: Message, bottoms: Shapes) -> Outcome:
    return bottoms * len(layer.top), []


@layer_type("Silence", most=MANY)
def _silence(layer: Message, bottoms: Shapes) -> Outcome:
    return [], []


@layer_type("ArgMax")
def _argmax(layer: Message, bottoms: Shapes) -> Outcome:
    param, bottom = layer.argmax_param, bottoms[0]
    if param.HasField("axis"):
        axis = axis_of(param.axis, bottom)
        candidates, top = bottom[axis], _resized(bottom, axis, param.top_k)
    else:
        candidates = prod(bottom[axis_of(0, bottom) + 1 :])
        top = (bottom[0], 1 + param.out_max_val, param.top_k, *[1] * (len(bottom) - 3))
    require(param.top_k <= candidates, f"top_k is more than the {candidates} values")
    return [top], []


@layer_type("BatchReindex", bottoms=2)
def _batch_reindex(layer: Message, bottoms: Shapes) -> Outcome:
    require(bottoms[0] and len(bottoms[1]) == 1, f"it needs a batch and one axis of indices, not {bottoms}")
    return [_resized(bottoms[0], 0, bottoms[1][0])], []


@layer_type("Filter", bottoms=2, most=MANY)
def _filter(layer: Message, bottoms: Shapes) -> Outcome:
    """How many rows pass depends on the data, so the tops have the most that can."""
    *batches, selector = bottoms
    fits = all(shape[:1] == (prod(selector),) for shape in bottoms)
    require(fits, f"its last bottom must hold one value for each row of the others: {bottoms}")
    return batches, []
