"""Layers that slide over images."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.layers import winograd
from pysenti.engines.torch.operation import Mode, Operation, builds, cast
from pysenti.engines.torch.placement import channels_last
from pysenti.formats.layers.definition import Shape
from pysenti.formats.layers.vision import Window, pooled_size, pyramid_windows, window_of
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer

Pool = Callable[[Tensor], Tensor]


@builds("Convolution", "Deconvolution")
def convolution(step: ShapedLayer, mode: Mode) -> Operation:
    window, groups = window_of(step.layer, step.bottoms[0]), step.layer.convolution_param.group
    axes, count, suits_winograd = len(window.kernel), len(step.bottoms), winograd.suits(step, mode)
    kernel = getattr(functional, f"conv{'_transpose' * (step.layer.type == 'Deconvolution')}{axes}d")
    options = {"stride": window.stride, "padding": window.pad, "dilation": window.dilation, "groups": groups}

    def convolve(images: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if images.ndim != axes + 2:  # every axis before the channels counts as the batch
            result = convolve(images.reshape(-1, *images.shape[-axes - 1 :]), weight, bias)
            return result.reshape(*images.shape[: -axes - 1], *result.shape[1:])
        if suits_winograd and not torch.onnx.is_in_onnx_export():
            return winograd.convolve(images, weight, bias, window.pad, groups)
        return kernel(
            channels_last(images.to(mode.dtype)), weight.to(mode.dtype), cast(bias, mode.dtype), **options
        )

    if count == 1:
        return convolve
    return lambda *tensors: [convolve(images, *tensors[count:]) for images in tensors[:count]]


@builds("Im2col")
def im2col(step: ShapedLayer, mode: Mode) -> Operation:
    window, top = window_of(step.layer, step.bottoms[0]), step.tops[0]
    arguments = (window.kernel, window.dilation, window.pad, window.stride)
    return lambda images: functional.unfold(images, *arguments).reshape(-1, *top[1:])


@builds("Pooling")
def pooling(step: ShapedLayer, mode: Mode) -> Operation:
    window, method = window_of(step.layer, step.bottoms[0]), enum_name(step.layer.pooling_param, "pool")
    if len(step.tops) == 2:
        return _max_pool_with_positions(window, step.bottoms[0])
    return POOLS[method](window, step.bottoms[0], mode)


@builds("SPP")
def spp(step: ShapedLayer, mode: Mode) -> Operation:
    build, bottom = POOLS[enum_name(step.layer.spp_param, "pool")], step.bottoms[0]
    pools = [build(window, bottom, mode) for window in pyramid_windows(step.layer, bottom)]
    if len(pools) == 1:
        return pools[0]
    return lambda images: torch.cat([pool(images).flatten(1) for pool in pools], 1)


def _margins(window: Window, bottom: Shape) -> tuple[int, ...]:
    """For `functional.pad`: what makes the windows cover an image exactly, with none overhanging."""
    axes = zip(bottom[2:], pooled_size(window, bottom), window.kernel, window.stride, window.pad)
    rows, columns = (
        (pad, max(0, (count - 1) * stride + kernel - size - pad)) for size, count, kernel, stride, pad in axes
    )
    return (*columns, *rows)


def _max_pool(window: Window, bottom: Shape, mode: Mode) -> Pool:
    kernel, stride, margins = window.kernel, window.stride, _margins(window, bottom)
    if all(2 * pad <= size for pad, size in zip(window.pad, kernel)):  # PyTorch refuses a wider pad
        return lambda images: functional.max_pool2d(
            images, kernel, stride, window.pad, ceil_mode=window.rounds_up
        )
    return lambda images: functional.max_pool2d(
        functional.pad(images, margins, value=-torch.inf), kernel, stride
    )


def _max_pool_with_positions(window: Window, bottom: Shape) -> Operation:
    margins = _margins(window, bottom)

    def pool(images: Tensor) -> list[Tensor]:
        padded = functional.pad(images, margins, value=-torch.inf)
        maxima, places = functional.max_pool2d(padded, window.kernel, window.stride, return_indices=True)
        rows, columns = places // padded.shape[3] - window.pad[0], places % padded.shape[3] - window.pad[1]
        return [maxima, (rows * bottom[3] + columns).float()]

    return pool


def _average_pool(window: Window, bottom: Shape, mode: Mode) -> Pool:
    """PyTorch's own padding has wrong gradients on CUDA (pytorch#188344), as has its `ceil_mode` once
    compiled (pytorch#198119). So the image is padded first, and overhanging windows are rescaled.
    """
    margins = _margins(window, bottom)
    axes = zip(bottom[2:], pooled_size(window, bottom), window.kernel, window.stride, window.pad)
    rows, columns = (
        kernel / (size + 2 * pad - stride * torch.arange(count)).clamp(max=kernel)
        for size, count, kernel, stride, pad in axes
    )
    factors = (rows[:, None] * columns).to(mode.device) if max(rows[-1], columns[-1]) > 1 else None

    def pool(images: Tensor) -> Tensor:
        padded = functional.pad(images, margins) if any(margins) else images
        means = functional.avg_pool2d(padded, window.kernel, window.stride)
        return means if factors is None else means * factors.to(means.dtype)

    return pool


def _stochastic_pool(window: Window, bottom: Shape, mode: Mode) -> Pool:
    """Training draws a value with a chance in proportion to it. Testing takes the mean of that draw."""
    margins = _margins(window, bottom)

    def pool(images: Tensor) -> Tensor:
        rows = functional.pad(images.float(), margins).unfold(2, window.kernel[0], window.stride[0])
        values = rows.unfold(3, window.kernel[1], window.stride[1]).flatten(4)
        if not mode.training:
            return values.square().sum(4) / (values.sum(4) + torch.finfo(torch.float32).tiny)
        sums = values.detach().cumsum(4)
        passed = sums[..., :-1] < sums[..., -1:] * torch.rand_like(sums[..., -1:])
        return values.gather(4, passed.sum(4, keepdim=True))[..., 0]

    return pool


POOLS = {"MAX": _max_pool, "AVE": _average_pool, "STOCHASTIC": _stochastic_pool}


@builds("LRN")
def lrn(step: ShapedLayer, mode: Mode) -> Operation:
    """With channels last, the sums over neighbouring channels are one product with a band matrix."""
    settings = step.layer.lrn_param
    size, alpha, beta, k = settings.local_size, settings.alpha, settings.beta, settings.k
    if enum_name(settings, "norm_region") == "WITHIN_CHANNEL":  # for which Caffe ignores k
        average = _average_pool(Window((size, size), (1, 1), (size // 2, size // 2)), step.bottoms[0], mode)
        return lambda images: images * (1 + alpha * average(images.float().square())) ** -beta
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
