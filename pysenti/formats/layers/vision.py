"""Layers that slide over images."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Sequence, Tuple

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shape,
    Shapes,
    layer_type,
    require,
    settings,
    weight_and_bias,
)

Pair = Tuple[int, int]
MAX_WINDOW = 2**15  # which keeps Caffe's products of two sizes within 32 bits


settings(
    "106:convolution_param:ConvolutionParameter",
    """1:num_output:uint32 2:bias_term:bool=true 3:pad:uint32* 4:kernel_size:uint32* 5:group:uint32=1
    6:stride:uint32* 7:weight_filler:FillerParameter 8:bias_filler:FillerParameter 9:pad_h:uint32
    10:pad_w:uint32 11:kernel_h:uint32 12:kernel_w:uint32 13:stride_h:uint32 14:stride_w:uint32
    15:engine:Kernels 18:dilation:uint32*""",
)
settings(
    "121:pooling_param:PoolingParameter",
    """1:pool:PoolMethod 2:kernel_size:uint32 3:stride:uint32=1 4:pad:uint32 5:kernel_h:uint32
    6:kernel_w:uint32 7:stride_h:uint32 8:stride_w:uint32 9:pad_h:uint32 10:pad_w:uint32
    11:engine:Kernels 12:global_pooling:bool""",
)
settings(
    "118:lrn_param:LRNParameter",
    """1:local_size:uint32=5 2:alpha:float=1 3:beta:float=0.75 4:norm_region:NormRegion 5:k:float=1
    6:engine:Kernels""",
)


@dataclass(frozen=True)
class Window:
    """How a convolution or a pool moves, as (height, width) pairs."""

    kernel: Pair
    stride: Pair
    pad: Pair
    dilation: Pair = (1, 1)


def _pair(param: Message, field: str, prefix: str, default: int) -> Pair:
    given = {descriptor.name for descriptor, _ in param.ListFields()}
    sides = given & {f"{prefix}_h", f"{prefix}_w"}
    if sides:
        require(
            len(sides) == 2 and field not in given, f"it takes {field}, or both {prefix}_h and {prefix}_w"
        )
        return getattr(param, f"{prefix}_h"), getattr(param, f"{prefix}_w")
    value = getattr(param, field)
    sizes = [value] if isinstance(value, int) else list(value) or [default]
    require(len(sizes) <= 2, "pysenti implements two spatial axes only")
    return sizes[0], sizes[-1]


def window_of(layer: Message, bottom: Sequence[int]) -> Window:
    require(len(bottom) == 4, f"it needs a bottom with 4 axes, not {tuple(bottom)}")
    pools = layer.type == "Pooling"
    param = layer.pooling_param if pools else layer.convolution_param
    if pools and param.global_pooling:
        sizes = [
            _pair(param, *names, 0)
            for names in (("kernel_size", "kernel"), ("pad", "pad"), ("stride", "stride"))
        ]
        require(sizes == [(0, 0), (0, 0), (1, 1)], "global_pooling takes no kernel, pad or stride")
        return Window((bottom[2], bottom[3]), (1, 1), (0, 0))
    dilation = [1] if pools else list(param.dilation) or [1]
    window = Window(
        kernel=_pair(param, "kernel_size", "kernel", 0),
        stride=_pair(param, "stride", "stride", 1),
        pad=_pair(param, "pad", "pad", 0),
        dilation=(dilation[0], dilation[-1]),
    )
    steps = (*window.kernel, *window.stride, *window.dilation)
    require(min(steps) > 0, "its kernel size and stride must be above 0, and so must its dilation")
    require(max(*steps, *window.pad) <= MAX_WINDOW, f"its kernel, stride or pad is above {MAX_WINDOW:,}")
    return window


def _slide(window: Window, bottom: Shape) -> Shape:
    axes = zip(bottom[2:], window.kernel, window.stride, window.pad, window.dilation)
    return tuple(
        (size + 2 * pad - gap * (kernel - 1) - 1) // step + 1 for size, kernel, step, pad, gap in axes
    )


@layer_type("Convolution")
def _convolution(layer: Message, bottoms: Shapes) -> Outcome:
    param, window = layer.convolution_param, window_of(layer, bottoms[0])
    (batch, channels), outputs, groups = bottoms[0][:2], param.num_output, param.group
    require(groups and channels % groups == 0 == outputs % groups, "group must divide both channel counts")
    weight = (outputs, channels // groups, *window.kernel)
    return [(batch, outputs, *_slide(window, bottoms[0]))], weight_and_bias(weight, param)


@layer_type("Im2col")
def _im2col(layer: Message, bottoms: Shapes) -> Outcome:
    window = window_of(layer, bottoms[0])
    return [(bottoms[0][0], bottoms[0][1] * prod(window.kernel), *_slide(window, bottoms[0]))], []


def pooled_size(window: Window, bottom: Sequence[int]) -> Shape:
    """Caffe rounds up, then drops a last window that would start in the padding."""
    sizes = []
    for size, kernel, stride, pad in zip(bottom[2:], window.kernel, window.stride, window.pad):
        require(pad < kernel, "its pad must be less than its kernel")
        count = -((kernel - size - 2 * pad) // stride) + 1
        sizes.append(count - (any(window.pad) and (count - 1) * stride >= size + pad))
        require((sizes[-1] - 1) * stride < size + pad, "its last window would lie outside the image")
    return tuple(sizes)


@layer_type("Pooling")
def _pooling(layer: Message, bottoms: Shapes) -> Outcome:
    return [(*bottoms[0][:2], *pooled_size(window_of(layer, bottoms[0]), bottoms[0]))], []


@layer_type("LRN")
def _lrn(layer: Message, bottoms: Shapes) -> Outcome:
    require(len(bottoms[0]) == 4 and layer.lrn_param.local_size % 2, "it needs 4 axes and an odd local_size")
    return bottoms, []
