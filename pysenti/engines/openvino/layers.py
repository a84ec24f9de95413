"""The common layers of deployed nets as OpenVINO's operations. A net with any other runs on PyTorch."""

from __future__ import annotations

from functools import reduce
from math import prod
from typing import Any, Callable

import numpy as np
from openvino import op
from openvino import opset13 as ops

from pysenti.formats.layers.arrays import crop_slices, slice_sizes, split_axis
from pysenti.formats.layers.normalisation import broadcast_shape
from pysenti.formats.layers.vision import window_of
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer

Node = Any  # an operation or one of its outputs


def constant(values: Any) -> Node:
    return op.Constant(
        np.require(values, np.float32, ["C", "A", "W", "E"]), shared_memory=bool(np.ndim(values))
    )


def reshape(values: Node, shape: Any) -> Node:
    return ops.reshape(values, np.array(shape, np.int64), False)


def by_channel(values: np.ndarray, axes: int) -> Node:
    return constant(values.reshape(1, -1, *[1] * (axes - 2)))


def _node(weight: Node | np.ndarray) -> Node:
    return constant(weight) if isinstance(weight, np.ndarray) else weight


def _convolution(step: ShapedLayer, images: Node, weight: Node, bias: np.ndarray | None = None) -> Node:
    window, groups = window_of(step.layer, step.bottoms[0]), step.layer.convolution_param.group
    settings = (window.stride, window.pad, window.pad, window.dilation)
    if groups == 1:
        sums = ops.convolution(images, _node(weight), *settings)
    else:
        sums = ops.group_convolution(
            images, reshape(_node(weight), (groups, -1, *step.params[0][1:])), *settings
        )
    return sums if bias is None else ops.add(sums, by_channel(bias, 4))


def _inner_product(step: ShapedLayer, values: Node, weight: Node, bias: np.ndarray | None = None) -> Node:
    rows = reshape(values, (prod(step.tops[0][:-1]), -1))
    sums = ops.matmul(rows, _node(weight), False, not step.layer.inner_product_param.transpose)
    return reshape(sums if bias is None else ops.add(sums, by_channel(bias, 2)), step.tops[0])


def _embed(step: ShapedLayer, indices: Node, weight: np.ndarray, bias: np.ndarray | None = None) -> Node:
    vectors = ops.gather(constant(weight), ops.convert(indices, "i32"), 0)
    return vectors if bias is None else ops.add(vectors, constant(bias))


def _pooling(step: ShapedLayer, images: Node) -> Node:
    window = window_of(step.layer, step.bottoms[0])
    axes = zip(step.bottoms[0][2:], step.tops[0][2:], window.kernel, window.stride, window.pad)
    past_edge = np.array(
        [(count - 1) * stride + kernel - size - pad for size, count, kernel, stride, pad in axes]
    )
    if enum_name(step.layer.pooling_param, "pool") == "MAX":
        return ops.max_pool(
            images, window.stride, (1, 1), window.pad, past_edge.clip(0).tolist(), window.kernel
        ).output(0)
    # Caffe's mean counts the pad, but not what a last window overhangs beyond that.
    pads = np.array([0, 0, *window.pad])
    padded = ops.pad(images, pads, pads, "constant") if pads.any() else images
    return ops.avg_pool(
        padded, window.stride, (0, 0), (past_edge - window.pad).clip(0).tolist(), window.kernel, True
    )


def _lrn(step: ShapedLayer, images: Node) -> Node:
    settings = step.layer.lrn_param
    return ops.lrn(images, np.array([1]), settings.alpha, settings.beta, settings.k, settings.local_size)


def _relu(step: ShapedLayer, values: Node) -> Node:
    slope = step.layer.relu_param.negative_slope
    return ops.prelu(values, constant([slope])) if slope else ops.relu(values)


def _power(step: ShapedLayer, values: Node) -> Node:
    settings = step.layer.power_param
    base = ops.add(ops.multiply(values, constant(settings.scale)), constant(settings.shift))
    return base if settings.power == 1 else ops.power(base, constant(settings.power))


def _batch_norm(
    step: ShapedLayer, values: Node, means: np.ndarray, variances: np.ndarray, total: np.ndarray
) -> Node:
    share, axes = 1 / total[0] if total[0] else 0, len(step.tops[0])
    factor = (variances * share + step.layer.batch_norm_param.eps) ** -0.5
    return ops.add(ops.multiply(values, by_channel(factor, axes)), by_channel(-means * share * factor, axes))


def _scale_or_bias(step: ShapedLayer, values: Node, *operands: Node) -> Node:
    axis, shape = broadcast_shape(step.layer, step.bottoms)
    aligned = (*[1] * axis, *shape, *[1] * (len(step.tops[0]) - axis - len(shape)))
    for combine, operand in zip([ops.multiply] * (step.layer.type == "Scale") + [ops.add], operands):
        values = combine(values, reshape(_node(operand), aligned))
    return values


def _mvn(step: ShapedLayer, values: Node) -> Node:
    settings = step.layer.mvn_param
    rows = reshape(values, (-1, prod(step.tops[0][1 if settings.across_channels else 2 :])))
    standard = ops.mvn(rows, np.array([1]), settings.normalize_variance, settings.eps, "outside_sqrt")
    return reshape(standard, step.tops[0])


def _eltwise(step: ShapedLayer, *parts: Node) -> Node:
    settings = step.layer.eltwise_param
    weighted = [ops.multiply(part, constant(weight)) for part, weight in zip(parts, settings.coeff)]
    combine = {"SUM": ops.add, "PROD": ops.multiply, "MAX": ops.maximum}[enum_name(settings, "operation")]
    return reduce(combine, weighted or parts)


def _reduction(step: ShapedLayer, values: Node) -> Node:
    settings, kept = step.layer.reduction_param, len(step.tops[0])
    kind = enum_name(settings, "operation")
    terms = ops.abs(values) if kind == "ASUM" else ops.multiply(values, values) if kind == "SUMSQ" else values
    factor = settings.coeff / (prod(step.bottoms[0][kept:]) if kind == "MEAN" else 1)
    return ops.multiply(ops.reduce_sum(terms, np.arange(kept, len(step.bottoms[0]))), constant(factor))


def _slice(step: ShapedLayer, values: Node) -> list[Node]:
    axis, sizes = split_axis(step.layer, step.bottoms[0]), slice_sizes(step.layer, step.bottoms[0])
    return ops.variadic_split(values, axis, np.array(sizes)).outputs()


def _crop(step: ShapedLayer, values: Node, reference: Node) -> Node:
    starts = np.array([part.start or 0 for part in crop_slices(step.layer, *step.bottoms)])
    return ops.slice(values, starts, starts + step.tops[0], np.ones_like(starts))


def _lstm_step(step: ShapedLayer, inputs: Node, continues: Node, *rest: Node) -> list[Node]:
    """Eq. 3 of Shin et al., for one word. Its gates are ordered i, f, o, g."""
    *static, hidden, cell = rest[: len(step.bottoms) - 2]
    input_weight, bias, *weights = rest[len(step.bottoms) - 2 :]
    batch = step.tops[0][1]
    hidden, cell = (
        ops.multiply(reshape(state, (batch, -1)), reshape(continues, (batch, 1))) for state in (hidden, cell)
    )
    products = [
        ops.matmul(reshape(values, (batch, -1)), constant(weight), False, True)
        for values, weight in zip([inputs, *static, hidden], [input_weight, *weights])
    ]
    *gates, candidate = ops.split(reduce(ops.add, [*products, by_channel(bias, 2)]), 1, 4).outputs()
    admit, forget, emit = map(ops.sigmoid, gates)
    cell = ops.add(ops.multiply(forget, cell), ops.multiply(admit, ops.tanh(candidate)))
    hidden = ops.multiply(emit, ops.tanh(cell))
    return [reshape(state, step.tops[0]) for state in (hidden, hidden, cell)]


# Each takes the layer, its bottoms and then its weights, and gives a top or a list of tops.
TRANSLATIONS: dict[str, Any] = {
    "BatchNorm": _batch_norm,
    "Bias": _scale_or_bias,
    "Concat": lambda step, *parts: ops.concat(list(parts), split_axis(step.layer, step.bottoms[0])),
    "Convolution": _convolution,
    "Crop": _crop,
    "Dropout": lambda step, values: values,
    "Eltwise": _eltwise,
    "Embed": _embed,
    "Flatten": lambda step, values: reshape(values, step.tops[0]),
    "InnerProduct": _inner_product,
    "Input": lambda step, *inputs: list(inputs),
    "LRN": _lrn,
    "LSTM": _lstm_step,
    "MVN": _mvn,
    "Pooling": _pooling,
    "Power": _power,
    "ReLU": _relu,
    "Reduction": _reduction,
    "Reshape": lambda step, values: reshape(values, step.tops[0]),
    "Scale": _scale_or_bias,
    "Sigmoid": lambda step, values: ops.sigmoid(values),
    "Slice": _slice,
    "Softmax": lambda step, scores: ops.softmax(scores, step.layer.softmax_param.axis),
    "Split": lambda step, values: [values] * len(step.tops),
    "TanH": lambda step, values: ops.tanh(values),
    "Threshold": lambda step, values: ops.convert(
        ops.greater(values, constant(step.layer.threshold_param.threshold)), "f32"
    ),
    "Tile": lambda step, values: ops.tile(values, np.floor_divide(step.tops[0], step.bottoms[0])),
}


def is_translated(step: ShapedLayer) -> bool:
    layer = step.layer
    usual: dict[str, Callable[[], bool]] = {
        "BatchNorm": lambda: (
            layer.batch_norm_param.use_global_stats or not layer.batch_norm_param.HasField("use_global_stats")
        ),
        "Convolution": lambda: [len(shape) for shape in (*step.bottoms, step.params[0])] == [4, 4],
        "LRN": lambda: enum_name(layer.lrn_param, "norm_region") == "ACROSS_CHANNELS",
        "LSTM": lambda: step.tops[0][0] == 1,
        "Pooling": lambda: enum_name(layer.pooling_param, "pool") in ("MAX", "AVE") and len(step.tops) == 1,
    }
    is_plain = layer.type in TRANSLATIONS and not (layer.HasField("phase") or step.unimplemented)
    return is_plain and usual.get(layer.type, lambda: True)()


def translate(step: ShapedLayer, bottoms: list[Node], weights: list[Node]) -> list[Node]:
    tops = TRANSLATIONS[step.layer.type](step, *bottoms, *weights)
    return tops if isinstance(tops, list) else [tops]
