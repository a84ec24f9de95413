"""CLIP's attention pool with a thirtieth of its multiplications.

Caffe's layers must make a key and a value for every token. With one query, it is the same to take the query
back through the keys' weights, and to weigh the tokens before the values' weights see them.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np
from openvino import opset13 as ops

from pysenti.engines.openvino.layers import Node, by_channel, constant, reshape
from pysenti.formats.blobs import Weights
from pysenti.formats.network import Network
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer, infer_shapes

# The layers from `keys` to `attended` in clip_resnet50.prototxt, each with the places of those that it reads.
PATTERN = [
    *(("Convolution", []), ("Convolution", []), ("InnerProduct", [])),
    *(("Scale", [0, 2]), ("Reshape", [3]), ("Pooling", [4]), ("Power", [5]), ("Softmax", [6])),
    *(("Tile", [7]), ("Reshape", [1]), ("Eltwise", [9, 8]), ("Reduction", [10])),
]


def is_attention(steps: Sequence[ShapedLayer]) -> bool:
    if [step.layer.type for step in steps] != [kind for kind, _ in PATTERN]:
        return False
    names = [step.layer.top[0] for step in steps]
    wiring = [[names.index(name) for name in step.layer.bottom if name in names] for step in steps]
    keys, values, _, scale, by_head, mean, power, softmax, _, _, product, total = steps
    if wiring != [places for _, places in PATTERN] or len(by_head.tops[0]) != 4:
        return False
    rows, heads, width, tokens = by_head.tops[0]
    return (
        keys.layer.bottom == values.layer.bottom
        and keys.bottoms[0] == keys.tops[0] == values.tops[0] == (rows, heads * width, tokens, 1)
        and list(keys.params) == list(values.params) == [(heads * width,) * 2 + (1, 1), (heads * width,)]
        and (scale.layer.scale_param.axis, len(scale.params)) == (0, 0)
        and (enum_name(mean.layer.pooling_param, "pool"), mean.tops[0]) == ("AVE", (rows, heads, 1, tokens))
        and (mean.layer.pooling_param.kernel_h, mean.layer.pooling_param.kernel_w) == (width, 1)
        and (power.layer.power_param.power, softmax.layer.softmax_param.axis) == (1, 3)
        and enum_name(product.layer.eltwise_param, "operation") == "PROD"
        and (enum_name(total.layer.reduction_param, "operation"), total.layer.reduction_param.coeff)
        == ("SUM", 1)
        and total.tops[0] == (rows, heads, width)
    )


def source(network: Network) -> str | None:
    """The grid that the net's attention pool reads, if it has one: the bottom of the mean token."""
    shaped = infer_shapes(network.net)
    makers = {top: step.layer for step in shaped for top in step.layer.top}
    for start in range(len(shaped)):
        if is_attention(steps := shaped[start : start + len(PATTERN)]):
            return next(iter(makers[steps[2].layer.bottom[0]].bottom), None)
    return None


def attended(steps: Sequence[ShapedLayer], blobs: dict[str, Node], weights: Weights) -> Node:
    """The last step's top. The keys' bias adds the same to every token, so the softmax drops it."""
    keys, values, query, _, by_head, _, power, *_ = steps
    rows, heads, width, count = by_head.tops[0]
    (key_weight, _), (value_weight, value_bias) = (weights[step.layer.name] for step in (keys, values))
    tokens = reshape(blobs[keys.layer.bottom[0]], (rows, -1, count))

    def by_heads(vectors: Node, matrices: np.ndarray) -> Node:
        filters = constant(matrices[..., None, None])
        return ops.group_convolution(
            reshape(vectors, (rows, -1, 1, 1)), filters, (1, 1), (0, 0), (0, 0), (1, 1)
        )

    sought = by_heads(blobs[query.layer.top[0]], key_weight.reshape(heads, width, -1).swapaxes(1, 2))
    matches = ops.matmul(reshape(sought, (rows, heads, -1)), tokens, False, False)
    shares = ops.softmax(ops.multiply(matches, constant(power.layer.power_param.scale / width)), 2)
    mixed = by_heads(ops.matmul(shares, tokens, False, True), value_weight.reshape(heads, width, -1))
    return reshape(ops.add(mixed, by_channel(value_bias, 4)), steps[-1].tops[0])
