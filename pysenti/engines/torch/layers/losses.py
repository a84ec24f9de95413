"""Losses and accuracy. Their sums are always in fp32."""

from __future__ import annotations

from math import prod
from typing import Any, Callable

import torch
from torch import Tensor, distributed
from torch.nn import functional

from pysenti.engines.torch.operation import Mode, Operation, builds
from pysenti.formats.layers.losses import class_axis
from pysenti.formats.nets import ignored_label
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer

NO_LABEL = -(2**31)


def _ignored(step: ShapedLayer) -> int:
    label = ignored_label(step.layer)
    return NO_LABEL if label is None else label


def _as_rows(step: ShapedLayer) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
    axis = class_axis(step.layer, step.bottoms[0])
    classes = step.bottoms[0][axis]
    return lambda scores, labels: (
        scores.movedim(axis, -1).reshape(-1, classes).float(),
        labels.flatten().long(),
    )


def normaliser(step: ShapedLayer, mode: Mode) -> Callable[[Tensor], Tensor | int]:
    """From the labels to what the summed loss is divided by."""
    settings, scores, ignored = step.layer.loss_param, step.bottoms[0], _ignored(step)
    softmax = step.layer.type == "SoftmaxWithLoss"
    if settings.HasField("normalization"):
        kind = enum_name(settings, "normalization")
    else:
        by_valid = settings.normalize if settings.HasField("normalize") else softmax
        kind = "VALID" if by_valid else "BATCH_SIZE"
    if kind != "VALID" or ignored == NO_LABEL:
        batch = prod(scores[: class_axis(step.layer, scores)]) if softmax else scores[0]
        fixed = {"BATCH_SIZE": batch, "NONE": 1}.get(kind, prod(step.bottoms[1]))
        return lambda labels: fixed
    workers = distributed.get_world_size() if mode.training and distributed.is_initialized() else 1

    def count_valid(labels: Tensor) -> Tensor:
        count = (labels != ignored).sum()
        if workers > 1:  # the workers' batches are one batch, whose labels all weigh the same
            distributed.all_reduce(count)
        return count.clamp(min=1) / workers

    return count_valid


@builds("SoftmaxWithLoss")
def softmax_loss(step: ShapedLayer, mode: Mode) -> Operation:
    as_rows, divisor, ignored = _as_rows(step), normaliser(step, mode), _ignored(step)

    def loss(scores: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(
            *as_rows(scores, labels), ignore_index=ignored, reduction="sum"
        ) / divisor(labels)

    return loss


class SoftmaxLoss(torch.autograd.Function):
    """Caffe's own short form, in which the probabilities become the gradient. It spares large temporaries."""

    @staticmethod
    def forward(context: Any, scores: Tensor, labels: Tensor, ignored: int, divisor: Tensor | int) -> Tensor:
        counted = (labels != ignored)[:, None]
        labels, probabilities = labels[:, None] * counted, scores.softmax(1)
        own = probabilities.gather(1, labels).float()
        context.errors = probabilities.scatter_(1, labels, (own - 1).to(scores.dtype))
        context.shares = counted / divisor
        return -(own.clamp(min=torch.finfo(torch.float32).tiny).log() * context.shares).sum()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple:
        return context.errors * (context.shares * gradient).to(context.errors.dtype), None, None, None


@builds("SigmoidCrossEntropyLoss")
def sigmoid_loss(step: ShapedLayer, mode: Mode) -> Operation:
    divisor, ignored = normaliser(step, mode), _ignored(step)

    def loss(scores: Tensor, targets: Tensor) -> Tensor:
        targets = targets.reshape(scores.shape).float()
        each = functional.binary_cross_entropy_with_logits(scores.float(), targets, reduction="none")
        return (each * (targets != ignored)).sum() / divisor(targets)

    return loss


@builds("EuclideanLoss")
def euclidean_loss(step: ShapedLayer, mode: Mode) -> Operation:
    batch = step.bottoms[0][0]
    return lambda left, right: (left.float().flatten() - right.float().flatten()).square().sum() / (2 * batch)


@builds("Accuracy")
def accuracy(step: ShapedLayer, mode: Mode) -> Operation:
    as_rows, top, ignored = _as_rows(step), step.layer.accuracy_param.top_k, _ignored(step)

    def share_right(scores: Tensor, labels: Tensor) -> Tensor:
        scores, labels = as_rows(scores.detach(), labels)
        counted = labels != ignored
        labels = (labels * counted)[:, None]
        own = scores.gather(1, labels)
        later = torch.arange(scores.shape[1], device=scores.device) > labels  # Caffe gives ties to these
        ahead = ((scores > own) | ((scores == own) & later)).sum(1)
        return ((ahead < top) & counted).sum() / counted.sum().clamp(min=1)

    return share_right
