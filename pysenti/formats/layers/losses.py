"""Losses and accuracy."""

from __future__ import annotations

from math import prod
from pathlib import Path
from typing import Any, Sequence

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shapes,
    axis_of,
    layer_type,
    require,
    settings,
)

settings("102:accuracy_param:AccuracyParameter", "1:top_k:uint32=1 2:axis:int32=1 3:ignore_label:int32")
settings(
    "101:loss_param:LossParameter",
    "1:ignore_label:int32 2:normalize:bool 3:normalization:Normalization=VALID",
)
settings("105:contrastive_loss_param:ContrastiveLossParameter", "1:margin:float=1 2:legacy_version:bool")
settings("114:hinge_loss_param:HingeLossParameter", "1:norm:HingeNorm=L1")
settings("116:infogain_loss_param:InfogainLossParameter", "1:source:string 2:axis:int32=1")

AXIS_SETTINGS = {
    "Accuracy": "accuracy_param",
    "InfogainLoss": "infogain_loss_param",
    "SoftmaxWithLoss": "softmax_param",
}
LABELLED_TYPES = (*AXIS_SETTINGS, "HingeLoss", "MultinomialLogisticLoss")  # their second bottom holds classes


def class_axis(layer: Message, scores: Sequence[int]) -> int:
    return axis_of(getattr(layer, AXIS_SETTINGS[layer.type]).axis, scores)


def class_count(layer: Message, scores: Sequence[int]) -> int:
    return scores[class_axis(layer, scores)] if layer.type in AXIS_SETTINGS else prod(scores[1:])


@layer_type("HingeLoss", "MultinomialLogisticLoss", "SoftmaxWithLoss", bottoms=2)
def _against_labels(layer: Message, bottoms: Shapes) -> Outcome:
    scores, labels = bottoms[:2]
    fits = scores and prod(scores) == class_count(layer, scores) * prod(labels)
    require(fits, f"scores {scores} do not fit labels {labels}")
    require(layer.type == "Accuracy" or scores[:1] == labels[:1], f"{bottoms} differ in their first axis")
    return [()], []


@layer_type("Accuracy", bottoms=2)
def _accuracy(layer: Message, bottoms: Shapes) -> Outcome:
    """A second top has the accuracy of each class."""
    _against_labels(layer, bottoms)
    classes = class_count(layer, bottoms[0])
    require(layer.accuracy_param.top_k <= classes, f"top_k is more than the {classes} classes")
    return [(), (classes,)] if len(layer.top) > 1 else [()], []


def infogain_matrix(layer: Message) -> Any:
    from pysenti.formats.blobs import read_blob  # which imports the schema, and so this module

    require(layer.infogain_loss_param.source, "it needs a third bottom or a source")
    return read_blob(Path(layer.infogain_loss_param.source), "matrix")


@layer_type("InfogainLoss", bottoms=2, most=3)
def _infogain(layer: Message, bottoms: Shapes) -> Outcome:
    """A second top has the probabilities."""
    _against_labels(layer, bottoms)
    classes, matrix = (
        class_count(layer, bottoms[0]),
        bottoms[2] if bottoms[2:] else infogain_matrix(layer).shape,
    )
    require(prod(matrix) == classes**2, f"its matrix is {matrix}, but there are {classes} classes")
    require(len(layer.top) < 2 or layer.loss_weight, "it needs one loss_weight a top")
    return [(), bottoms[0]] if len(layer.top) > 1 else [()], []


@layer_type("ContrastiveLoss", bottoms=3)
def _contrastive(layer: Message, bottoms: Shapes) -> Outcome:
    left, right, similar = ((*shape, 1, 1, 1, 1)[:4] for shape in bottoms)
    fits = (
        max(map(len, bottoms)) <= 4 and left == right == (*left[:2], 1, 1) and similar == (left[0], 1, 1, 1)
    )
    require(fits, f"it needs two batches of vectors and a flag for each pair, not {bottoms}")
    return [()], []


@layer_type("EuclideanLoss", "SigmoidCrossEntropyLoss", bottoms=2)
def _against_targets(layer: Message, bottoms: Shapes) -> Outcome:
    fits = bottoms[0][:1] == bottoms[1][:1] and prod(bottoms[0]) == prod(bottoms[1])
    require(fits, f"scores {bottoms[0]} do not fit targets {bottoms[1]}")
    return [()], []
