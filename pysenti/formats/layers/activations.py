"""Layers whose top has the shape of their one bottom, and that mostly treat each value alone."""

from __future__ import annotations

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shapes,
    Weight,
    axis_of,
    layer_type,
    require,
    settings,
)

settings("108:dropout_param:DropoutParameter", "1:dropout_ratio:float=0.5")
settings("122:power_param:PowerParameter", "1:power:float=1 2:scale:float=1 3:shift:float")
settings("123:relu_param:ReLUParameter", "1:negative_slope:float 2:engine:Kernels")
settings("125:softmax_param:SoftmaxParameter", "1:engine:Kernels 2:axis:int32=1")
settings("111:exp_param:ExpParameter", "1:base:float=-1 2:scale:float=1 3:shift:float")
settings("124:sigmoid_param:SigmoidParameter", "1:engine:Kernels")
settings("127:tanh_param:TanHParameter", "1:engine:Kernels")
settings("131:prelu_param:PReLUParameter", "1:filler:FillerParameter 2:channel_shared:bool")
settings("134:log_param:LogParameter", "1:base:float=-1 2:scale:float=1 3:shift:float")
settings("140:elu_param:ELUParameter", "1:alpha:float=1")
settings("147:swish_param:SwishParameter", "1:beta:float=1")
settings("148:clip_param:ClipParameter", "1:min:float 2:max:float")
settings("128:threshold_param:ThresholdParameter", "1:threshold:float")


@layer_type("BNLL", "ELU", "Power", "ReLU", "Sigmoid", "Swish", "TanH", "Threshold", in_place=True)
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


layer_type("AbsVal")(_elementwise)  # Caffe refuses this one in place


@layer_type("Clip", in_place=True)
def _clip(layer: Message, bottoms: Shapes) -> Outcome:
    require(all(map(layer.clip_param.HasField, ("min", "max"))), "it needs a min and a max")
    return bottoms, []


@layer_type("Exp", "Log", in_place=True)
def _with_base(layer: Message, bottoms: Shapes) -> Outcome:
    base = (layer.exp_param if layer.type == "Exp" else layer.log_param).base
    require(base == -1 or base > 0, "its base must be above 0, or -1 for e")
    require(base != 1 or layer.type == "Exp", "its base cannot be 1")
    return bottoms, []


@layer_type("PReLU", in_place=True)
def _prelu(layer: Message, bottoms: Shapes) -> Outcome:
    param, channels = layer.prelu_param, bottoms[0][axis_of(1, bottoms[0])]
    filler = param.filler if param.HasField("filler") else 0.25
    return bottoms, [Weight(() if param.channel_shared else (channels,), filler)]
