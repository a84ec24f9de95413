"""Building a graph, with pairs of layers replaced by something quicker that gives the same result."""

from __future__ import annotations

from dataclasses import replace
from typing import Collection, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.graph import Graph, Node, loss_weights, node_of
from pysenti.engines.torch.layers.losses import SoftmaxLoss, normaliser
from pysenti.engines.torch.layers.normalisation import uses_stored_statistics
from pysenti.engines.torch.operation import Mode, cast
from pysenti.formats.layers.data import is_fed
from pysenti.formats.layers.losses import class_axis
from pysenti.formats.nets import ignored_label
from pysenti.formats.schema import enum_name
from pysenti.formats.shapes import ShapedLayer


def build_graph(shaped: Sequence[ShapedLayer], mode: Mode, outputs: Collection[str]) -> Graph:
    steps = [step for step in shaped if not is_fed(step.layer)]
    nodes: list[Node] = []
    for index, step in enumerate(steps):
        node = node_of(step, mode)
        if index and _feeds_only_next(steps[index - 1 :], outputs):
            before = steps[index - 1]
            if _has_fresh_top(before) and node.operation is torch.relu:
                node = replace(node, operation=torch.relu_)
            elif index > 1 and _is_frozen_normalisation(steps[index - 2 :], outputs, mode):
                nodes[-2:], node = [], _convolution_with_folded_scale(nodes[-2], nodes[-1], node, before)
            elif _scores_ignored_rows(before, step, mode):
                node = _loss_on_counted_rows(nodes.pop(), node, step, mode)
        nodes.append(node)
    return Graph(nodes, outputs)


def _feeds_only_next(steps: Sequence[ShapedLayer], outputs: Collection[str]) -> bool:
    first, second, *rest = (step.layer for step in steps)
    if len(first.top) != 1 or first.top[:] != second.bottom[:1] or loss_weights(steps[0]):
        return False
    name = first.top[0]
    return name in second.top or (name not in outputs and not any(name in layer.bottom for layer in rest))


def _has_fresh_top(step: ShapedLayer) -> bool:
    """Whether its top is new memory that its own backward pass does not need."""
    is_sum = step.layer.type == "Eltwise" and enum_name(step.layer.eltwise_param, "operation") == "SUM"
    return is_sum or step.layer.type in ("Convolution", "InnerProduct", "Scale")


def _is_frozen_normalisation(steps: Sequence[ShapedLayer], outputs: Collection[str], mode: Mode) -> bool:
    if [step.layer.type for step in steps[:3]] != ["Convolution", "BatchNorm", "Scale"]:
        return False
    convolution, normalisation, scale = steps[:3]
    return (
        _feeds_only_next(steps, outputs)
        and uses_stored_statistics(normalisation, mode)
        and list(map(len, convolution.params)) == [4] == [len(convolution.tops[0])]
        and scale.params == [normalisation.params[0]] * 2
        and scale.layer.scale_param.axis == 1
        and not (normalisation.layer.propagate_down or scale.layer.propagate_down)
    )


def _convolution_with_folded_scale(
    convolution: Node, normalisation: Node, scale: Node, step: ShapedLayer
) -> Node:
    """Rescaling the filters is far less work than rescaling the images, and has the same gradients."""
    eps = step.layer.batch_norm_param.eps

    def fold(weight: Tensor, *others: Tensor) -> list[Tensor]:
        means, variances, total, factor, shift = others
        share = torch.where(total == 0, 0, 1 / total)
        factor = factor * (variances * share + eps).rsqrt()
        return [weight * factor.view(-1, 1, 1, 1), shift - means * share * factor]

    layers = (*convolution.layers, *normalisation.layers, *scale.layers)
    return replace(convolution, layers=layers, fold=fold, tops=scale.tops, loss_weights=scale.loss_weights)


def _scores_ignored_rows(dense: ShapedLayer, loss: ShapedLayer, mode: Mode) -> bool:
    return (
        mode.device.type == "cpu"  # on a GPU, waiting to learn the number of rows stalls the queue
        and (dense.layer.type, loss.layer.type) == ("InnerProduct", "SoftmaxWithLoss")
        and ignored_label(loss.layer) is not None
        and class_axis(loss.layer, loss.bottoms[0]) == len(loss.bottoms[0]) - 1
        and not (
            dense.layer.inner_product_param.transpose
            or dense.layer.propagate_down
            or loss.layer.propagate_down
        )
    )


def _loss_on_counted_rows(dense: Node, loss: Node, step: ShapedLayer, mode: Mode) -> Node:
    """Two fifths of a batch of captions is padding, and scoring the vocabulary there is wasted."""
    ignored, divisor = step.layer.loss_param.ignore_label, normaliser(step, mode)

    def scored(values: Tensor, labels: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        labels = labels.flatten().long()
        # A few fixed sizes, because oneDNN prepares its kernels anew for each shape.
        count = -(-int((labels != ignored).sum()) // 64) * 64
        rows = torch.argsort(labels == ignored, stable=True)[:count]
        values = values.reshape(len(labels), -1).index_select(0, rows).to(mode.dtype)
        scores = functional.linear(values, weight.to(mode.dtype), cast(bias, mode.dtype))
        return SoftmaxLoss.apply(scores, labels[rows], ignored, divisor(labels))

    return replace(loss, layers=dense.layers, operation=scored, bottoms=(*dense.bottoms, loss.bottoms[1]))
