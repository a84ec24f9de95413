"""Layers that shift and scale."""

from __future__ import annotations

from math import prod
from typing import Callable

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.operation import Mode, Operation, builds, is_training
from pysenti.formats.layers.normalisation import broadcast_shape
from pysenti.formats.shapes import ShapedLayer


def uses_stored_statistics(step: ShapedLayer, mode: Mode) -> bool:
    settings = step.layer.batch_norm_param
    return (
        settings.use_global_stats
        if settings.HasField("use_global_stats")
        else not is_training(step.layer, mode.training)
    )


@builds("BatchNorm")
def batch_norm(step: ShapedLayer, mode: Mode) -> Operation:
    """Caffe stores decayed sums of the means and variances, and the sum of their weights."""
    settings = step.layer.batch_norm_param
    decay, eps = settings.moving_average_fraction, settings.eps

    def with_stored_statistics(values: Tensor, means: Tensor, variances: Tensor, total: Tensor) -> Tensor:
        share = torch.where(total == 0, 0, 1 / total)
        return functional.batch_norm(values, means * share, variances * share, eps=eps)

    def with_batch_statistics(values: Tensor, means: Tensor, variances: Tensor, total: Tensor) -> Tensor:
        mean, variance = torch.zeros_like(means), torch.zeros_like(variances)
        if values.numel() == len(means):  # PyTorch refuses one value a channel, which Caffe makes 0
            mean, normalised = values.detach().flatten(), values * 0
        else:
            normalised = functional.batch_norm(values, mean, variance, training=True, momentum=1.0, eps=eps)
        means.mul_(decay).add_(mean)
        variances.mul_(decay).add_(variance)
        total.mul_(decay).add_(1)
        return normalised

    normalise = with_stored_statistics if uses_stored_statistics(step, mode) else with_batch_statistics
    if len(step.bottoms[0]) == 1:
        return lambda values, *statistics: normalise(values[:, None], *statistics)[:, 0]
    return normalise


def _aligned(step: ShapedLayer) -> Callable[[Tensor, Tensor], Tensor]:
    """Gives a Scale's or a Bias's operand the type of the values, and trailing axes to broadcast over."""
    axis, shape = broadcast_shape(step.layer, step.bottoms)
    index = (..., *[None] * (len(step.bottoms[0]) - axis - len(shape)))
    return lambda operand, values: operand.to(values.dtype)[index]


@builds("Scale")
def scale(step: ShapedLayer, mode: Mode) -> Operation:
    aligned = _aligned(step)

    def rescale(values: Tensor, factor: Tensor, shift: Tensor | None = None) -> Tensor:
        if shift is None:
            return values * aligned(factor, values)
        return torch.addcmul(aligned(shift, values), values, aligned(factor, values))

    return rescale


@builds("Bias")
def bias(step: ShapedLayer, mode: Mode) -> Operation:
    aligned = _aligned(step)
    return lambda values, shift: values + aligned(shift, values)


@builds("MVN")
def mvn(step: ShapedLayer, mode: Mode) -> Operation:
    settings, top = step.layer.mvn_param, step.tops[0]
    width = prod(top[1:] if settings.across_channels else top[2:])
    scales, eps = settings.normalize_variance, settings.eps

    def standardise(values: Tensor) -> Tensor:
        rows = values.float().reshape(-1, width)
        rows = rows - rows.mean(1, keepdim=True)
        if scales:
            variance = rows.square().mean(1, keepdim=True)
            spread = variance.detach().sqrt() + eps
            if rows.requires_grad:  # Caffe's gradient, which is finite for a constant row
                spread = spread + (variance - variance.detach()) / (2 * spread)
            rows = rows / spread
        return rows.reshape(-1, *top[1:])

    return standardise
