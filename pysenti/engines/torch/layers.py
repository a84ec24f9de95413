"""The table of layer types, and those that are a line or two of PyTorch."""

from __future__ import annotations

from functools import reduce
from math import prod

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch import losses, normalisation, recurrent, vision
from pysenti.engines.torch.operation import Builder, Mode, Operation, cast
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer, axis_of, crop_slices, slice_sizes, split_axis


def inner_product(step: ShapedLayer, mode: Mode) -> Operation:
    settings = step.layer.inner_product_param
    axis, transposed = axis_of(settings.axis, step.bottoms[0]), settings.transpose

    def multiply(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        weight = (weight.t() if transposed else weight).to(mode.dtype)
        return functional.linear(values.to(mode.dtype).flatten(axis), weight, cast(bias, mode.dtype))

    return multiply


def embed(step: ShapedLayer, mode: Mode) -> Operation:
    def look_up(indices: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        vectors = functional.embedding(indices.long(), weight)
        return vectors if bias is None else vectors + bias

    return look_up


def relu(step: ShapedLayer, mode: Mode) -> Operation:
    slope = step.layer.relu_param.negative_slope
    return (lambda values: functional.leaky_relu(values, slope)) if slope else torch.relu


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


def power(step: ShapedLayer, mode: Mode) -> Operation:
    settings = step.layer.power_param
    exponent, scale, shift = settings.power, settings.scale, settings.shift
    return lambda values: (values * scale + shift) ** exponent


def threshold(step: ShapedLayer, mode: Mode) -> Operation:
    limit = step.layer.threshold_param.threshold
    return lambda values: (values > limit).float()


def softmax(step: ShapedLayer, mode: Mode) -> Operation:
    axis = step.layer.softmax_param.axis
    return lambda scores: scores.float().softmax(axis)


def eltwise(step: ShapedLayer, mode: Mode) -> Operation:
    settings = step.layer.eltwise_param
    kind, weights = enum_name(settings, "operation"), list(settings.coeff)
    if kind == "SUM" and weights:
        return lambda *parts: reduce(torch.add, [part * weight for part, weight in zip(parts, weights)])
    if kind == "MAX":  # on a tie, Caffe takes the second of the first two, and after that the earlier
        return lambda first, second, *rest: reduce(_first_if_not_less, [second, first, *rest])
    combine = torch.add if kind == "SUM" else torch.mul
    return lambda *parts: reduce(combine, parts)


def _first_if_not_less(first: Tensor, second: Tensor) -> Tensor:
    return torch.where(first >= second, first, second)


def reduction(step: ShapedLayer, mode: Mode) -> Operation:
    settings, axis = step.layer.reduction_param, len(step.tops[0])
    kind, axes = enum_name(settings, "operation"), tuple(range(axis, len(step.bottoms[0])))
    term = {"ASUM": torch.abs, "SUMSQ": torch.square}.get(kind, lambda values: values)
    factor = settings.coeff / (prod(step.bottoms[0][axis:]) if kind == "MEAN" else 1)
    return lambda values: term(values.float()).sum(axes) * factor


def reshape(step: ShapedLayer, mode: Mode) -> Operation:
    shape = (-1, *step.tops[0][1:]) if step.tops[0] else ()  # an exported net takes any batch
    return lambda values: values.reshape(shape)


def concat(step: ShapedLayer, mode: Mode) -> Operation:
    axis = split_axis(step.layer, step.bottoms[0])
    return lambda *parts: torch.cat(parts, axis)


def slice_(step: ShapedLayer, mode: Mode) -> Operation:
    sizes, axis = slice_sizes(step.layer, step.bottoms[0]), split_axis(step.layer, step.bottoms[0])
    return lambda values: values.split(sizes, axis)


def split(step: ShapedLayer, mode: Mode) -> Operation:
    count = len(step.tops)
    return lambda values: [values] * count


def tile(step: ShapedLayer, mode: Mode) -> Operation:
    repeats = [top // bottom for top, bottom in zip(step.tops[0], step.bottoms[0])]
    return lambda values: values.repeat(repeats)


def crop(step: ShapedLayer, mode: Mode) -> Operation:
    kept = crop_slices(step.layer, *step.bottoms)
    return lambda values, reference: values[kept]


BUILDERS: dict[str, Builder] = {
    "Accuracy": losses.accuracy,
    "BatchNorm": normalisation.batch_norm,
    "Bias": normalisation.bias,
    "Concat": concat,
    "Convolution": vision.convolution,
    "Crop": crop,
    "Dropout": dropout,
    "Eltwise": eltwise,
    "Embed": embed,
    "EuclideanLoss": losses.euclidean_loss,
    "Flatten": reshape,
    "Im2col": vision.im2col,
    "InnerProduct": inner_product,
    "LRN": vision.lrn,
    "LSTM": recurrent.lstm,
    "MVN": normalisation.mvn,
    "Pooling": vision.pooling,
    "Power": power,
    "ReLU": relu,
    "Reduction": reduction,
    "Reshape": reshape,
    "Scale": normalisation.scale,
    "Sigmoid": lambda step, mode: torch.sigmoid,
    "SigmoidCrossEntropyLoss": losses.sigmoid_loss,
    "Silence": lambda step, mode: lambda *ignored: [],
    "Slice": slice_,
    "Softmax": softmax,
    "SoftmaxWithLoss": losses.softmax_loss,
    "Split": split,
    "TanH": lambda step, mode: torch.tanh,
    "Threshold": threshold,
    "Tile": tile,
}
