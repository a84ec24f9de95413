"""Layers that slide over images."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.layers import winograd
from pysenti.engines.torch.operation import Mode, Operation, builds, cast
from pysenti.engines.torch.placement import channels_last
from pysenti.formats.layers.vision import window_of
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer


@builds("Convolution")
def convolution(step: ShapedLayer, mode: Mode) -> Operation:
    window, groups = window_of(step.layer, step.bottoms[0]), step.layer.convolution_param.group
    suits_winograd = winograd.suits(step, mode)

    def convolve(images: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if suits_winograd and not torch.onnx.is_in_onnx_export():
            return winograd.convolve(images, weight, bias, window.pad, groups)
        arguments = (window.stride, window.pad, window.dilation, groups)
        images = channels_last(images.to(mode.dtype))
        return functional.conv2d(images, weight.to(mode.dtype), cast(bias, mode.dtype), *arguments)

    return convolve


@builds("Im2col")
def im2col(step: ShapedLayer, mode: Mode) -> Operation:
    window, top = window_of(step.layer, step.bottoms[0]), step.tops[0]
    arguments = (window.kernel, window.dilation, window.pad, window.stride)
    return lambda images: functional.unfold(images, *arguments).reshape(top)


@builds("Pooling")
def pooling(step: ShapedLayer, mode: Mode) -> Operation:
    window, (height, width) = window_of(step.layer, step.bottoms[0]), step.tops[0][2:]
    takes_max = enum_name(step.layer.pooling_param, "pool") == "MAX"
    pool: Any = functional.max_pool2d if takes_max else functional.avg_pool2d
    if all(2 * pad <= kernel for pad, kernel in zip(window.pad, window.kernel)):
        return lambda images: pool(images, window.kernel, window.stride, window.pad, ceil_mode=True)

    def pool_with_wide_pad(images: Tensor) -> Tensor:
        """PyTorch's pools refuse a pad above half the kernel."""
        sides = (window.pad[1],) * 2 + (window.pad[0],) * 2
        padded = functional.pad(images, sides, value=-torch.inf if takes_max else 0)
        return pool(padded, window.kernel, window.stride, ceil_mode=True)[:, :, :height, :width]

    return pool_with_wide_pad


@builds("LRN")
def lrn(step: ShapedLayer, mode: Mode) -> Operation:
    """With channels last, the sums over neighbouring channels are one product with a band matrix."""
    settings = step.layer.lrn_param
    size, alpha, beta, k = settings.local_size, settings.alpha, settings.beta, settings.k
    channels = torch.arange(step.bottoms[0][1])
    band = ((channels[:, None] - channels).abs() <= size // 2).to(mode.device, mode.dtype)

    def normalise(images: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # runtimes have a quicker kernel of their own
            attributes = {"size": size, "alpha": alpha, "beta": beta, "bias": k}
            return torch.onnx.ops.symbolic(
                "LRN", [images], attributes, dtype=images.dtype, shape=images.shape
            )
        pixels = images.to(mode.dtype).permute(0, 2, 3, 1)
        rows = _Lrn.apply(pixels.reshape(-1, pixels.shape[3]), band, alpha / size, beta, k)
        return rows.view(pixels.shape).permute(0, 3, 1, 2)

    return normalise


class _Lrn(torch.autograd.Function):
    """y = x * (k + alpha * sum(x^2)) ^ -beta, with Caffe's own short form of the gradient."""

    @staticmethod
    def forward(context: Any, rows: Tensor, band: Tensor, alpha: float, beta: float, k: float) -> Tensor:
        scale = (rows * rows).mm(band).mul_(alpha).add_(k)
        if beta == 0.75:  # every net's value; square roots are several times quicker than pow
            root = scale.rsqrt()
            factor = root.sqrt().mul_(root)
        else:
            factor = scale.pow(-beta)
        context.save_for_backward(rows, band, scale, factor)
        context.coefficient = -2 * alpha * beta
        return rows * factor

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple:
        rows, band, scale, factor = context.saved_tensors
        direct = gradient * factor
        through_sums = (direct * rows).div_(scale).mm(band)
        return direct.addcmul_(rows, through_sums, value=context.coefficient), None, None, None, None
