"""A net as a list of operations on named tensors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Collection, Dict, List, Mapping, Sequence

from torch import Tensor

from pysenti.base.errors import PysentiError
from pysenti.engines.torch.layers import BUILDERS
from pysenti.engines.torch.operation import Mode, Operation, is_training
from pysenti.formats.shapes import ShapedLayer, check_implemented

Blobs = Dict[str, Tensor]
Params = Mapping[str, List[Tensor]]  # by layer name


@dataclass(frozen=True)
class Node:
    layers: tuple[str, ...]  # those whose weights it takes; several if they are fused
    operation: Operation
    bottoms: tuple[str, ...]
    tops: tuple[str, ...]
    loss_weights: tuple[float, ...] = ()
    blocked: tuple[int, ...] = ()  # bottoms that get no gradient
    step: ShapedLayer | None = None  # the layer whose operation it is
    fold: Callable[..., Sequence[Tensor]] | None = None  # from the fused layers' weights to the operation's

    def weights(self, params: Params) -> Sequence[Tensor]:
        stored = [weight for layer in self.layers for weight in params.get(layer, ())]
        return self.fold(*stored) if self.fold else stored

    def run(self, blobs: Blobs, params: Params) -> Sequence[Tensor]:
        bottoms = [
            blobs[name].detach() if index in self.blocked else blobs[name]
            for index, name in enumerate(self.bottoms)
        ]
        try:
            tops = self.operation(*bottoms, *self.weights(params))
        except (IndexError, RuntimeError) as error:  # from labels that the net itself has computed
            if "out of bounds" not in str(error) and "index out of range" not in str(error):
                raise
            raise PysentiError(f"layer '{self.layers[0]}' got a label or index out of range") from None
        return [tops] if isinstance(tops, Tensor) else tops


def node_of(step: ShapedLayer, mode: Mode) -> Node:
    layer = step.layer
    blocked = tuple(index for index, passes in enumerate(layer.propagate_down) if not passes)
    check_implemented(step)
    operation = BUILDERS[layer.type](step, replace(mode, training=is_training(layer, mode.training)))
    return Node(
        (layer.name,), operation, tuple(layer.bottom), tuple(layer.top), loss_weights(step), blocked, step
    )


def loss_weights(step: ShapedLayer) -> tuple[float, ...]:
    return tuple(step.layer.loss_weight) or ((1.0,) if step.layer.type.endswith("Loss") else ())


class Graph:
    def __init__(self, nodes: Sequence[Node], outputs: Collection[str]) -> None:
        self.nodes = nodes
        last_use = {name: index for index, node in enumerate(nodes) for name in (*node.bottoms, *node.tops)}
        self.spent = [
            [name for name, last in last_use.items() if last == index and name not in outputs]
            for index in range(len(nodes))
        ]

    def __call__(self, inputs: Blobs, params: Params) -> tuple[Blobs, Tensor | float]:
        """The outputs and the weighted sum of the losses. Other blobs are let go after their last use."""
        blobs = dict(inputs)
        loss: Tensor | float = 0.0
        for node, spent in zip(self.nodes, self.spent):
            tops = node.run(blobs, params)
            blobs.update(zip(node.tops, tops))
            for top, weight in zip(tops, node.loss_weights):
                if weight:
                    loss = loss + weight * top.float().sum()
            for name in spent:
                del blobs[name]
        return blobs, loss
