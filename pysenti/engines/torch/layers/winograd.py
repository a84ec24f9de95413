"""Winograd's convolution: a 4 x 4 tile of a 3 x 3 filter's output from 36 multiplications, not 144.

It runs in fp32 on x86-64, for the layers where benchmarks/winograd.py shows that it pays. Its rounding error
stays near 1e-6.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.operation import Mode
from pysenti.formats.layers.vision import window_of
from pysenti.formats.shapes import ShapedLayer

# Where polynomials are evaluated, with infinity. These round least, and more would round too much.
POINTS = (0, 1, -1, 0.5, -2, 2, -0.5)
TILES_AT_ONCE = 512  # enough to repay reading the filters, and few enough for the processor's cache
# With fewer channels in a group, or fewer pixels in a batch, the transforms cost more than they save.
MIN_CHANNELS_TO_TRAIN, MIN_CHANNELS, MIN_PIXELS_A_CHANNEL = 64, 96, 6


def suits(step: ShapedLayer, mode: Mode) -> bool:
    if step.layer.type != "Convolution" or not len(step.tops[0]) == len(step.params[0]) == 4:
        return False
    window, (batch, _, height, width) = window_of(step.layer, step.bottoms[0]), step.tops[0]
    channels = sorted((step.params[0][0] // step.layer.convolution_param.group, step.params[0][1]))
    return (
        (mode.device.type, mode.dtype) == ("cpu", torch.float32)
        and torch.backends.cpu.get_cpu_capability() in (("AVX2", "AVX512") if mode.training else ("AVX2",))
        and torch.backends.mkl.is_available()  # which multiplies batches of small matrices quickly
        and window.kernel in ((3, 3), (5, 5))
        and window.stride == window.dilation == (1, 1)
        and channels[0] >= (MIN_CHANNELS_TO_TRAIN if mode.training else MIN_CHANNELS)
        and batch * height * width >= MIN_PIXELS_A_CHANNEL * channels[1]
    )


def convolve(
    images: Tensor, weight: Tensor, bias: Tensor | None, pad: tuple[int, ...], groups: int
) -> Tensor:
    """As conv2d, with a stride of 1 and a square kernel of 5 or less."""
    kernel, depth = weight.shape[2], weight.shape[1]
    height, width = (side + 2 * margin - kernel + 1 for side, margin in zip(images.shape[2:], pad))
    tile = _best_tile(kernel, height, width)
    span, rows, columns = tile + kernel - 1, -(-height // tile), -(-width // tile)
    of_patch, of_filter, to_tile = map(torch.from_numpy, _transforms(kernel, tile))
    filters = _OnBothAxes.apply(weight.permute(2, 3, 0, 1), of_filter).view(span**2 * groups, -1, depth).mT
    margins = (0, 0, pad[1], pad[1] + -width % tile, pad[0], pad[0] + -height % tile)

    def of_some(pixels: Tensor) -> Tensor:
        patches = _Patches.apply(functional.pad(pixels, margins).unflatten(3, (groups, depth)), span, tile)
        products = _OnBothAxes.apply(patches, of_patch).view(len(filters), -1, depth).bmm(filters)
        tiles = _OnBothAxes.apply(products.view(span, span, groups, len(pixels), rows, columns, -1), to_tile)
        whole = tiles.permute(3, 4, 0, 5, 1, 2, 6).reshape(len(pixels), rows * tile, columns * tile, -1)
        return whole[:, :height, :width].permute(0, 3, 1, 2)

    parts = min(len(images), max(1, len(images) * rows * columns // TILES_AT_ONCE))
    result = torch.cat([of_some(some) for some in images.permute(0, 2, 3, 1).chunk(parts)])
    return result if bias is None else result.add_(bias.view(-1, 1, 1))  # no view, for a ReLU in place


def _best_tile(kernel: int, height: int, width: int) -> int:
    def multiplications(tile: int) -> int:
        return -(-height // tile) * -(-width // tile) * (tile + kernel - 1) ** 2

    return min(range(4, len(POINTS) + 3 - kernel), key=multiplications)


@lru_cache(maxsize=None)
def _transforms(kernel: int, tile: int) -> tuple[np.ndarray, ...]:
    """Toom and Cook's product of polynomials, transposed: for a patch, for a filter, and back to a tile."""
    span = tile + kernel - 1

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[: span - 1], terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(evaluation(span)).T, evaluation(kernel), evaluation(tile).T
    return tuple(np.ascontiguousarray(matrix, np.float32) for matrix in matrices)


class _OnBothAxes(torch.autograd.Function):
    """A small matrix along each of the first two axes. Autograd's own gradient would need a copy."""

    @staticmethod
    def forward(context: Any, values: Tensor, matrix: Tensor) -> Tensor:
        context.matrix, result = matrix, values.contiguous().flatten(2)
        for _ in range(2):
            result = matrix.expand(result.shape[1], -1, -1).bmm(result.transpose(0, 1))
        return result.unflatten(2, values.shape[2:])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple:
        return _OnBothAxes.apply(gradient, context.matrix.T), None


class _Patches(torch.autograd.Function):
    """The overlapping patches of pixels whose channels are in groups. `unfold`'s own gradient is slow."""

    @staticmethod
    def forward(context: Any, pixels: Tensor, span: int, tile: int) -> Tensor:
        context.shape, context.tile = pixels.shape, tile
        return _patches_of(pixels, span, tile).contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple:
        total, tile = gradient.new_zeros(context.shape), context.tile
        patches = _patches_of(total, len(gradient), tile)
        for part in product((slice(tile), slice(tile, None)), repeat=2):  # within a part, none overlap
            patches[part].add_(gradient[part])
        return total, None, None


def _patches_of(pixels: Tensor, span: int, tile: int) -> Tensor:
    return pixels.unfold(1, span, tile).unfold(2, span, tile).permute(5, 6, 3, 0, 1, 2, 4)
