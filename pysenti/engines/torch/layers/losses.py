"""Losses and accuracy. Their sums are always in fp32."""

from __future__ import annotations

from math import log, prod
from typing import Any, Callable

import torch
from torch import Tensor, distributed
from torch.nn import functional

from pysenti.engines.torch.operation import Mode, Operation, builds
from pysenti.formats.layers.losses import class_axis, infogain_matrix
from pysenti.formats.nets import ignored_label
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer

NO_LABEL = -(2**31)
LEAST_PROBABILITY = 1e-20  # in the infogain and multinomial losses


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
    softmax = step.layer.type != "SigmoidCrossEntropyLoss"
    if settings.HasField("normalization"):
        kind = enum_name(settings, "normalization")
    else:
        by_valid = settings.normalize if settings.HasField("normalize") else softmax
        kind = "VALID" if by_valid else "BATCH_SIZE"
    if kind != "VALID" or ignored == NO_LABEL:
        batch = prod(scores[: class_axis(step.layer, scores)]) if softmax else scores[0]
        labels_each = prod(step.bottoms[1]) // batch if kind == "BATCH_SIZE" else 1
        return lambda labels: 1 if kind == "NONE" else max(1, labels.numel() // labels_each)
    workers = distributed.get_world_size() if mode.training and distributed.is_initialized() else 1

    def count_valid(labels: Tensor) -> Tensor:
        count = (labels != ignored).sum()
        if workers > 1:  # the workers' batches are one batch, whose labels all weigh the same
            distributed.all_reduce(count)
        return count.clamp(min=1) / workers

    return count_valid


def _capped(losses: Tensor, least_probability: float) -> Tensor:
    """Caffe limits the loss that it reports, but not its gradient."""
    return losses.detach().clamp(max=-log(least_probability)) + (losses - losses.detach())


@builds("SoftmaxWithLoss")
def softmax_loss(step: ShapedLayer, mode: Mode) -> Operation:
    as_rows, divisor, ignored = _as_rows(step), normaliser(step, mode), _ignored(step)

    def loss(scores: Tensor, labels: Tensor) -> Tensor:
        each = functional.cross_entropy(*as_rows(scores, labels), ignore_index=ignored, reduction="none")
        return _capped(each, torch.finfo(torch.float32).tiny).sum() / divisor(labels)

    return loss


@builds("InfogainLoss")
def infogain_loss(step: ShapedLayer, mode: Mode) -> Operation:
    as_rows, divisor, ignored = _as_rows(step), normaliser(step, mode), _ignored(step)
    axis, gives_probabilities = class_axis(step.layer, step.bottoms[0]), len(step.tops) == 2
    stored = [] if step.bottoms[2:] else [torch.tensor(infogain_matrix(step.layer), device=mode.device)]

    def loss(scores: Tensor, labels: Tensor, *given: Tensor) -> list[Tensor]:
        rows, labels = as_rows(scores, labels)
        counted, matrix = labels != ignored, (given or stored)[0].detach().reshape(rows.shape[1], -1)
        gains = matrix[labels * counted] * counted[:, None]
        total = (gains * _capped(-rows.log_softmax(1), LEAST_PROBABILITY)).sum() / divisor(labels)
        return [total, scores.detach().float().softmax(axis)] if gives_probabilities else [total]

    return loss


@builds("MultinomialLogisticLoss")
def multinomial_loss(step: ShapedLayer, mode: Mode) -> Operation:
    def loss(probabilities: Tensor, labels: Tensor) -> Tensor:
        own = probabilities.float().reshape(len(labels), -1).gather(1, labels.reshape(-1, 1).long())
        return -(own + (LEAST_PROBABILITY - own.detach()).clamp(min=0)).log().mean()

    return loss


@builds("HingeLoss")
def hinge_loss(step: ShapedLayer, mode: Mode) -> Operation:
    exponent = step.layer.hinge_loss_param.norm  # L1 is 1, and L2 is 2

    def loss(scores: Tensor, labels: Tensor) -> Tensor:
        scores = scores.float().reshape(len(labels), -1)
        signs = torch.ones_like(scores).scatter_(1, labels.reshape(-1, 1).long(), -1)
        return (1 + signs * scores).relu().pow(exponent).sum() / len(labels)

    return loss


@builds("ContrastiveLoss")
def contrastive_loss(step: ShapedLayer, mode: Mode) -> Operation:
    margin, is_legacy = (
        step.layer.contrastive_loss_param.margin,
        step.layer.contrastive_loss_param.legacy_version,
    )

    def loss(left: Tensor, right: Tensor, similar: Tensor) -> Tensor:
        squared = (left.float().flatten() - right.float().flatten()).view(len(left), -1).square().sum(1)
        root = squared.detach().sqrt()
        distance = root + (squared - squared.detach()) / (2 * (root + 1e-4))  # Caffe's gradient, finite at 0
        apart = (margin - squared).relu() if is_legacy else (margin - distance).relu().square()
        return torch.where(similar.flatten().long() != 0, squared, apart).mean() / 2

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
        targets = targets.detach().reshape(scores.shape).float()
        each = functional.binary_cross_entropy_with_logits(scores.float(), targets, reduction="none")
        return (each * (targets.long() != ignored)).sum() / divisor(targets.long())

    return loss


@builds("EuclideanLoss")
def euclidean_loss(step: ShapedLayer, mode: Mode) -> Operation:
    return lambda left, right: (
        (left.float().flatten() - right.float().flatten()).square().sum() / (2 * len(left))
    )


@builds("Accuracy")
def accuracy(step: ShapedLayer, mode: Mode) -> Operation:
    as_rows, top, ignored = _as_rows(step), step.layer.accuracy_param.top_k, _ignored(step)
    by_class = len(step.tops) == 2

    def share_right(scores: Tensor, labels: Tensor) -> list[Tensor]:
        scores, labels = as_rows(scores.detach(), labels)
        counted = labels != ignored
        labels = (labels * counted)[:, None]
        own = scores.gather(1, labels)
        later = torch.arange(scores.shape[1], device=scores.device) > labels  # Caffe gives ties to these
        ahead = ((scores > own) | ((scores == own) & later)).sum(1)
        right = (ahead < top) & counted
        overall = right.sum() / counted.sum().clamp(min=1)
        if not by_class:
            return [overall]
        hits, totals = (
            scores.new_zeros(scores.shape[1]).index_add_(0, labels[:, 0], flags.float())
            for flags in (right, counted)
        )
        return [overall, hits / totals.clamp(min=1)]

    return share_right
