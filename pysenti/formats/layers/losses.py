"""Losses and accuracy."""

from __future__ import annotations

from math import prod
from typing import Sequence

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


def class_axis(layer: Message, scores: Sequence[int]) -> int:
    return axis_of((layer.accuracy_param if layer.type == "Accuracy" else layer.softmax_param).axis, scores)


@layer_type("Accuracy", "SoftmaxWithLoss", bottoms=2)
def _against_labels(layer: Message, bottoms: Shapes) -> Outcome:
    classes = bottoms[0][class_axis(layer, bottoms[0])]
    require(
        prod(bottoms[0]) == classes * prod(bottoms[1]), f"scores {bottoms[0]} do not fit labels {bottoms[1]}"
    )
    require(
        layer.type == "Accuracy" or bottoms[0][0] == bottoms[1][0], f"{bottoms} differ in their first axis"
    )
    require(layer.accuracy_param.top_k <= classes, f"top_k is more than the {classes} classes")
    return [()], []


@layer_type("EuclideanLoss", "SigmoidCrossEntropyLoss", bottoms=2)
def _against_targets(layer: Message, bottoms: Shapes) -> Outcome:
    fits = bottoms[0][:1] == bottoms[1][:1] and prod(bottoms[0]) == prod(bottoms[1])
    require(fits, f"scores {bottoms[0]} do not fit targets {bottoms[1]}")
    return [()], []
