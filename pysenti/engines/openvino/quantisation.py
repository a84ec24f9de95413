"""Building a net so that its convolutions and fully connected layers multiply 8-bit values.

Each blob gets a copy in whole numbers, which passes through max pools and concatenations as it is.
Its scale, the value of one unit, goes into the weights that read it. OpenVINO drops whatever nothing reads.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Dict, Sequence

import numpy as np
from openvino import op
from openvino import opset13 as ops

from pysenti.engines.openvino.inference import Nodes, compiled, nodes_of
from pysenti.engines.openvino.layers import Node, by_channel, constant, translate
from pysenti.engines.torch.devices import largest_int8_weight
from pysenti.formats.network import Network
from pysenti.formats.schema import Message, enum_name
from pysenti.formats.shapes import ShapedLayer

HEADROOM = 1.1  # over the largest value in the examples: clipping costs far more than a coarser scale
ROWS_AT_ONCE = 256  # of a layer's weights, since VGG's fc6 alone is 400 MB

# For each blob: each channel's mean and scale, and whether the blob is signed.
Scales = Dict[str, np.ndarray]


@dataclass(frozen=True)
class Whole:
    """A blob in whole numbers."""

    node: Node
    means: np.ndarray  # by channel
    scales: np.ndarray  # likewise
    signed: bool


def calibrate(network: Network, examples: np.ndarray, smoothing: float = 0) -> Scales:
    """A blob's channels share one scale at a `smoothing` of 0, and at 1 each has its own range's.

    That moves the burden from the blob to the weights, as in SmoothQuant. It takes a hundred examples or so.
    """
    summaries = {}

    def measure(step: ShapedLayer, bottoms: list[Node], weights: list[np.ndarray]) -> list[Node]:
        tops = translate(step, bottoms, weights)
        for name, top, shape in zip(step.layer.top, tops, step.tops):
            if len(shape) in (2, 4):
                axes = np.array([0, *range(2, len(shape))])
                found = [reduce(top, axes) for reduce in (ops.reduce_min, ops.reduce_mean, ops.reduce_max)]
                summaries[_key(step.layer, name)] = summaries[name] = ops.concat(found, 0)
        return tops

    inputs, _ = nodes_of(network, measure)
    (name,) = inputs
    by_photo = compiled(inputs, summaries, "fp32")([{name: photo[None]} for photo in examples])
    return {
        key: _scales(np.stack([found[key].reshape(3, -1) for found in by_photo], 1), smoothing)
        for key in summaries
    }


def _scales(summary: np.ndarray, smoothing: float) -> np.ndarray:
    signed, reach = summary.min() < 0, np.abs(summary).max((0, 1))
    largest = max(reach.max(), 1e-20)
    reach = np.maximum(reach, np.median(reach) / 2 + largest / 1000)  # a quiet channel may yet be stirred
    scales = largest * (reach / largest) ** smoothing * (1 / 127 if signed else HEADROOM / 255)
    return np.array([summary[1].mean(0), scales, np.full(len(scales), signed)], np.float32)


def rounded_nodes(network: Network, scales: Scales) -> tuple[Nodes, Nodes]:
    """As `nodes_of`. A layer that reads a blob without scales stays in floating point."""
    wholes: dict[str, Whole] = {}

    def build(step: ShapedLayer, bottoms: list[Node], weights: list[np.ndarray]) -> list[Node]:
        layer = step.layer
        sources = [wholes[name] for name in layer.bottom if name in wholes]
        has_sources = bool(sources) and len(sources) == len(layer.bottom)
        if has_sources and _multiplies(layer):
            tops = translate(step, [sources[0].node], _rounded_weights(layer, weights, sources[0]))
        else:
            tops = translate(step, bottoms, weights)
        for name, top, shape in zip(layer.top, tops, step.tops):
            wholes.pop(name, None)
            if _key(layer, name) not in scales:
                continue
            means, units, signs = scales[_key(layer, name)]
            if has_sources and _only_moves(layer) and len({source.signed for source in sources}) == 1:
                (moved,) = translate(step, [source.node for source in sources], [])
                units = np.hstack([source.scales for source in sources])
                wholes[name] = Whole(moved, means, units, sources[0].signed)
            else:
                low, high = (-128, 127) if signs[0] else (0, 255)
                limits = [by_channel(units * limit, len(shape)) for limit in (low, high)]
                node = ops.fake_quantize(top, *limits, constant(low), constant(high), 256)
                wholes[name] = Whole(node, means, units, bool(signs[0]))
        return tops

    return nodes_of(network, build)


def _key(layer: Message, blob: str) -> str:
    """Layers work in place, so a blob has several values. The input of a part of a net takes the last."""
    return f"{layer.name} {blob}" if layer.bottom else blob


def _multiplies(layer: Message) -> bool:
    product = layer.inner_product_param
    return layer.type == "Convolution" or (
        layer.type == "InnerProduct" and product.axis == 1 and not product.transpose
    )


def _only_moves(layer: Message) -> bool:
    return (
        layer.type == "Dropout"
        or (layer.type == "Pooling" and enum_name(layer.pooling_param, "pool") == "MAX")
        or (layer.type == "Concat" and layer.concat_param.axis == layer.concat_param.concat_dim == 1)
    )


def _rounded_weights(layer: Message, weights: Sequence[np.ndarray], source: Whole) -> list[Node]:
    """Whole numbers times a scale for each output, and a bias that cancels the mean error of rounding."""
    weight, groups, largest = weights[0], layer.convolution_param.group, largest_int8_weight()
    numbers, scales = np.empty(weight.shape, np.int8), np.empty(len(weight), np.float32)
    bias = np.array(weights[1] if len(weights) > 1 else np.zeros(len(weight)), np.float32)
    units, means = (values.reshape(groups, -1) for values in (source.scales, source.means / source.scales))
    width = len(weight) // groups
    for group in range(groups):
        each = weight[0].size // units.shape[1]  # weights for one channel
        group_units, group_means = units[group].repeat(each), means[group].repeat(each)
        for start in range(group * width, (group + 1) * width, ROWS_AT_ONCE):
            rows = slice(start, min(start + ROWS_AT_ONCE, (group + 1) * width))
            scaled = weight[rows].reshape(-1, len(group_units)) * group_units
            scales[rows] = np.maximum(np.maximum(scaled.max(1), -scaled.min(1)), 1e-30) / largest
            scaled /= scales[rows, None]
            whole = np.rint(scaled)
            numbers[rows] = whole.reshape(-1, *weight.shape[1:])
            scaled -= whole
            bias[rows] += np.einsum("ij,j", scaled, group_means) * scales[rows]
    node = ops.convert(op.Constant(numbers, shared_memory=True), "f32")
    return [ops.multiply(node, constant(scales.reshape(-1, *[1] * (weight.ndim - 1)))), bias]
