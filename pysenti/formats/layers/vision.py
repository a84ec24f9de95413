"""Layers that slide over images."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Sequence

from pysenti.formats.layers.definition import (
    MANY,
    Message,
    Outcome,
    Shape,
    Shapes,
    Unimplemented,
    axis_of,
    enum_name,
    layer_type,
    require,
    settings,
    weight_and_bias,
)

MAX_WINDOW = 2**15  # which keeps Caffe's products of two sizes within 32 bits


settings(
    "106:convolution_param:ConvolutionParameter",
    """1:num_output:uint32 2:bias_term:bool=true 3:pad:uint32* 4:kernel_size:uint32* 5:group:uint32=1
    6:stride:uint32* 7:weight_filler:FillerParameter 8:bias_filler:FillerParameter 9:pad_h:uint32
    10:pad_w:uint32 11:kernel_h:uint32 12:kernel_w:uint32 13:stride_h:uint32 14:stride_w:uint32
    15:engine:Kernels 16:axis:int32=1 17:force_nd_im2col:bool
    18:dilation:uint32*""",
)
settings(
    "121:pooling_param:PoolingParameter",
    """1:pool:PoolMethod 2:kernel_size:uint32 3:stride:uint32=1 4:pad:uint32 5:kernel_h:uint32
    6:kernel_w:uint32 7:stride_h:uint32 8:stride_w:uint32 9:pad_h:uint32 10:pad_w:uint32
    11:engine:Kernels 12:global_pooling:bool 13:round_mode:RoundMode""",
)
settings(
    "118:lrn_param:LRNParameter",
    """1:local_size:uint32=5 2:alpha:float=1 3:beta:float=0.75 4:norm_region:NormRegion 5:k:float=1
    6:engine:Kernels""",
)
settings("132:spp_param:SPPParameter", "1:pyramid_height:uint32 2:pool:PoolMethod 6:engine:Kernels")


@dataclass(frozen=True)
class Window:
    """How a convolution or a pool moves along each spatial axis."""

    kernel: Shape
    stride: Shape
    pad: Shape
    dilation: Shape = (1, 1)
    rounds_up: bool = True  # a pool's size


def _sizes(param: Message, field: str, axes: int, default: int) -> Shape:
    """From a list, from one value for all axes, or from the fields for height and width."""
    given = {descriptor.name for descriptor, _ in param.ListFields()}
    sides, value = [f"{field.replace('_size', '')}_{side}" for side in "hw"], getattr(param, field)
    if given.intersection(sides):
        complete = given.issuperset(sides) or not isinstance(value, int)  # a convolution may leave one at 0
        require(
            complete and axes == 2 and field not in given, f"it takes {field}, or both {' and '.join(sides)}"
        )
        return tuple(getattr(param, side) for side in sides)
    sizes = (value,) if isinstance(value, int) else tuple(value) or (default,)
    require(len(sizes) in (1, axes), f"it has {len(sizes)} values of {field} for {axes} spatial axes")
    return sizes * (axes // len(sizes))


def window_of(layer: Message, bottom: Sequence[int]) -> Window:
    pools = layer.type == "Pooling"
    param = layer.pooling_param if pools else layer.convolution_param
    require(not pools or len(bottom) == 4, f"it needs a bottom with 4 axes, not {tuple(bottom)}")
    axes = 2 if pools else len(bottom) - axis_of(param.axis, bottom) - 1
    if not 1 <= axes <= 3 or (layer.type == "Im2col" and (axes, len(bottom)) != (2, 4)):
        raise Unimplemented(f"pysenti does not implement it with {axes} spatial axes in {tuple(bottom)}")
    kernel, stride = _sizes(param, "kernel_size", axes, 0), _sizes(param, "stride", axes, 1)
    pad, dilation = _sizes(param, "pad", axes, 0), (1, 1) if pools else _sizes(param, "dilation", axes, 1)
    if pools and param.global_pooling:
        require(
            (kernel, pad, stride) == ((0, 0), (0, 0), (1, 1)), "global_pooling takes no kernel, pad or stride"
        )
        return Window(tuple(bottom[2:]), stride, pad)
    steps = (*kernel, *stride, *dilation)
    require(min(steps) > 0, "its kernel size and stride must be above 0, and so must its dilation")
    require(max(*steps, *pad) <= MAX_WINDOW, f"its kernel, stride or pad is above {MAX_WINDOW:,}")
    return Window(kernel, stride, pad, dilation, enum_name(layer.pooling_param, "round_mode") == "CEIL")


def _slide(window: Window, bottom: Shape, transposed: bool = False) -> Shape:
    spans = [gap * (kernel - 1) + 1 for kernel, gap in zip(window.kernel, window.dilation)]
    axes = list(zip(bottom[-len(spans) :], spans, window.stride, window.pad))
    if transposed:
        return tuple((size - 1) * stride + span - 2 * pad for size, span, stride, pad in axes)
    if any(-stride < size + 2 * pad - span < 0 for size, span, stride, pad in axes):  # Caffe rounds it to fit
        raise Unimplemented(f"its kernel is larger than its padded bottom {bottom}")
    return tuple((size + 2 * pad - span) // stride + 1 for size, span, stride, pad in axes)


@layer_type("Convolution", "Deconvolution", most=MANY)
def _convolution(layer: Message, bottoms: Shapes) -> Outcome:
    """Several bottoms share the filters, and each gives a top."""
    param, bottom, transposed = layer.convolution_param, bottoms[0], layer.type == "Deconvolution"
    window, axis = window_of(layer, bottom), axis_of(param.axis, bottom)
    channels, outputs, groups = bottom[axis], param.num_output, param.group
    require(len(set(bottoms)) == 1, f"its bottoms differ in shape: {bottoms}")
    require(groups and channels % groups == 0 == outputs % groups, "group must divide both channel counts")
    filters = (channels, outputs // groups) if transposed else (outputs, channels // groups)
    top = (*bottom[:axis], outputs, *_slide(window, bottom, transposed))
    return [top] * len(bottoms), weight_and_bias((*filters, *window.kernel), param)


@layer_type("Im2col")
def _im2col(layer: Message, bottoms: Shapes) -> Outcome:
    window = window_of(layer, bottoms[0])
    return [(bottoms[0][0], bottoms[0][1] * prod(window.kernel), *_slide(window, bottoms[0]))], []


def pooled_size(window: Window, bottom: Sequence[int]) -> Shape:
    """Caffe rounds up, then drops a last window that would start in the padding."""
    sizes = []
    for size, kernel, stride, pad in zip(bottom[2:], window.kernel, window.stride, window.pad):
        require(pad < kernel, "its pad must be less than its kernel")
        count = (size + 2 * pad - kernel + (stride - 1) * window.rounds_up) // stride + 1
        sizes.append(count - (any(window.pad) and (count - 1) * stride >= size + pad))
        require((sizes[-1] - 1) * stride < size + pad, "its last window would lie outside the image")
    return tuple(sizes)


@layer_type("Pooling")
def _pooling(layer: Message, bottoms: Shapes) -> Outcome:
    """A second top says where in its image each maximum lies."""
    window, method = window_of(layer, bottoms[0]), enum_name(layer.pooling_param, "pool")
    require(method != "STOCHASTIC" or not any(window.pad), "stochastic pooling takes no pad")
    count = 2 if method == "MAX" and len(layer.top) > 1 else 1
    return [(*bottoms[0][:2], *pooled_size(window, bottoms[0]))] * count, []


def pyramid_windows(layer: Message, bottom: Shape) -> list[Window]:
    """Level n of an SPP has 2^n bins a side."""
    levels = layer.spp_param.pyramid_height
    require(len(bottom) == 4 and 0 < levels < 16, "it needs 4 axes and a pyramid_height from 1 to 15")
    windows = []
    for bins in (2**level for level in range(levels)):
        kernel = tuple(-(-size // bins) for size in bottom[2:])
        windows.append(Window(kernel, kernel, tuple((-size % bins + 1) // 2 for size in bottom[2:])))
    return windows


@layer_type("SPP")
def _spp(layer: Message, bottoms: Shapes) -> Outcome:
    bins = [prod(pooled_size(window, bottoms[0])) for window in pyramid_windows(layer, bottoms[0])]
    batch, channels = bottoms[0][:2]
    return [(batch, channels * sum(bins)) if bins[1:] else (batch, channels, 1, 1)], []


@layer_type("LRN")
def _lrn(layer: Message, bottoms: Shapes) -> Outcome:
    require(len(bottoms[0]) == 4 and layer.lrn_param.local_size % 2, "it needs 4 axes and an odd local_size")
    return bottoms, []
