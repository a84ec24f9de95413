"""Layers whose top has the shape of their one bottom, and that mostly treat each value alone."""

from __future__ import annotations

from math import log

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.operation import Mode, Operation, builds
from pysenti.formats.shapes import ShapedLayer


@builds("ReLU")
def relu(step: ShapedLayer, mode: Mode) -> Operation:
    slope = step.layer.relu_param.negative_slope
    return (lambda values: functional.leaky_relu(values, slope)) if slope else torch.relu


@builds("Sigmoid")
def sigmoid(step: ShapedLayer, mode: Mode) -> Operation:
    return torch.sigmoid


@builds("TanH")
def tanh(step: ShapedLayer, mode: Mode) -> Operation:
    return torch.tanh


@builds("Dropout")
def dropout(step: ShapedLayer, mode: Mode) -> Operation:
    ratio = step.layer.dropout_param.dropout_ratio
    if not (mode.training and ratio and mode.device.type == "cpu"):
        return lambda values: functional.dropout(values, ratio, mode.training)

    def drop(values: Tensor) -> Tensor:
        """On a CPU each random draw is slow, so one of 64 bits serves four values."""
        draws = (
            torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        )
        kept = draws[: values.numel()].view(values.shape) >= int(ratio * 2**16) - 2**15
        return values * kept.to(values.dtype) * (1 / (1 - ratio))

    return drop


@builds("Power")
def power(step: ShapedLayer, mode: Mode) -> Operation:
    settings = step.layer.power_param
    exponent, scale, shift = settings.power, settings.scale, settings.shift
    return lambda values: (values * scale + shift) ** exponent


@builds("Threshold")
def threshold(step: ShapedLayer, mode: Mode) -> Operation:
    limit = step.layer.threshold_param.threshold
    return lambda values: (values > limit).float()


@builds("Softmax")
def softmax(step: ShapedLayer, mode: Mode) -> Operation:
    axis = step.layer.softmax_param.axis
    return lambda scores: scores.float().softmax(axis)


@builds("AbsVal")
def absolute_value(step: ShapedLayer, mode: Mode) -> Operation:
    return torch.abs


@builds("BNLL")
def bnll(step: ShapedLayer, mode: Mode) -> Operation:
    return functional.softplus


@builds("Clip")
def clip(step: ShapedLayer, mode: Mode) -> Operation:
    low, high = step.layer.clip_param.min, step.layer.clip_param.max
    return lambda values: values.clamp(low, high)


@builds("ELU")
def elu(step: ShapedLayer, mode: Mode) -> Operation:
    alpha = step.layer.elu_param.alpha
    return lambda values: functional.elu(values, alpha)


@builds("Exp", "Log")
def with_base(step: ShapedLayer, mode: Mode) -> Operation:
    param = step.layer.exp_param if step.layer.type == "Exp" else step.layer.log_param
    log_base, scale, shift = 1 if param.base == -1 else log(param.base), param.scale, param.shift
    if step.layer.type == "Exp":
        return lambda values: ((values.float() * scale + shift) * log_base).exp()
    return lambda values: (values.float() * scale + shift).log() / log_base


@builds("PReLU")
def prelu(step: ShapedLayer, mode: Mode) -> Operation:
    return lambda values, slopes: functional.prelu(values, slopes.to(values.dtype).reshape(-1))


@builds("Swish")
def swish(step: ShapedLayer, mode: Mode) -> Operation:
    beta = step.layer.swish_param.beta
    return lambda values: values * torch.sigmoid(values * beta)
