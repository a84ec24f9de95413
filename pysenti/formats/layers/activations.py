"""Layers whose top has the shape of their one bottom, and that mostly treat each value alone."""

from __future__ import annotations

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shapes,
    axis_of,
    layer_type,
    require,
    settings,
)

settings("108:dropout_param:DropoutParameter", "1:dropout_ratio:float=0.5")
settings("122:power_param:PowerParameter", "1:power:float=1 2:scale:float=1 3:shift:float")
settings("123:relu_param:ReLUParameter", "1:negative_slope:float 2:engine:Kernels")
settings("125:softmax_param:SoftmaxParameter", "1:engine:Kernels 2:axis:int32=1")
settings("128:threshold_param:ThresholdParameter", "1:threshold:float")


@layer_type("Power", "ReLU", "Sigmoid", "TanH", "Threshold", in_place=True)
def _elementwise(layer: Message, bottoms: Shapes) -> Outcome:
    return bottoms, []


@layer_type("Dropout", in_place=True)
def _dropout(layer: Message, bottoms: Shapes) -> Outcome:
    require(0 <= layer.dropout_param.dropout_ratio < 1, "dropout_ratio must be from 0 to below 1")
    return bottoms, []


@layer_type("Softmax", in_place=True)
def _softmax(layer: Message, bottoms: Shapes) -> Outcome:
    axis_of(layer.softmax_param.axis, bottoms[0])
    return bottoms, []
