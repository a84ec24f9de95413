"""A net that feeds itself, as training, testing and timing need."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Callable, Iterator, Mapping

import torch
from torch import Tensor

from pysenti.base.errors import about
from pysenti.base.workers import Workers
from pysenti.engines.torch.feeding import feed
from pysenti.engines.torch.fusion import build_graph
from pysenti.engines.torch.graph import Blobs, Params, loss_weights
from pysenti.engines.torch.operation import Mode
from pysenti.engines.torch.placement import Placement, to_array
from pysenti.formats.blobs import Weights
from pysenti.formats.layers.data import is_fed
from pysenti.formats.nets import output_names
from pysenti.formats.schema import Message
from pysenti.formats.shapes import infer_shapes, reshaped

# Their loops, files, fillers or changing shapes break a compiled graph.
UNCOMPILED_TYPES = {"DummyData", "Filter", "HDF5Output", "LSTM", "RNN"}


class Runnable(ABC):
    """What a solver needs of a net."""

    loss_weights: Mapping[str, float]

    @abstractmethod
    def forward(self) -> tuple[Blobs, Tensor]:
        """The next batch's outputs and loss."""

    @abstractmethod
    def backward(self, loss: Tensor) -> None:
        """Add its gradients to those of the weights."""

    @abstractmethod
    def weights(self) -> Weights: ...

    def describe(self, outputs: Blobs) -> Iterator[str]:
        """Each value of each output, in the words of Caffe's log."""
        for name, blob in outputs.items():
            weight = self.loss_weights.get(name)
            for value in blob.flatten().tolist():
                yield f"{name} = {value:g}" + (f" (* {weight:g} = {weight * value:g} loss)" if weight else "")


class FedNet(Runnable):
    def __init__(
        self, net: Message, params: Params, placement: Placement, training: bool, workers: Workers
    ) -> None:
        self._shaped = shaped = infer_shapes(net)
        self._mode = Mode(training, placement.device, placement.dtype)
        self.params, self.outputs = params, output_names(net)
        self.is_recurrent = any(layer.type in UNCOMPILED_TYPES for layer in net.layer)
        self.graph: Callable[[Blobs, Params], tuple[Blobs, Tensor | float]] = build_graph(
            shaped, self._mode, self.outputs
        )
        self.batches = feed(shaped, placement, training, workers)
        self.loss_weights = {
            name: weight for step in shaped for name, weight in zip(step.layer.top, loss_weights(step))
        }
        self._fed_shapes = {
            name: shape
            for step in shaped
            if is_fed(step.layer)
            for name, shape in zip(step.layer.top, step.tops)
        }

    def run(self, inputs: Blobs) -> tuple[Blobs, Tensor | float]:
        """In batches of one, each photo may have a size of its own."""
        shapes = {name: tuple(blob.shape) for name, blob in inputs.items()}
        if shapes == self._fed_shapes:
            return self.graph(inputs, self.params)
        steps = []
        with about(f"with data of the shapes {list(shapes.values())}"):
            for step in (step for step in self._shaped if not is_fed(step.layer)):
                steps.append(reshaped(step, [shapes[name] for name in step.layer.bottom]))
                shapes.update(zip(step.layer.top, steps[-1].tops))
        return build_graph(steps, self._mode, self.outputs)(inputs, self.params)

    def forward(self) -> tuple[Blobs, Tensor]:
        blobs, loss = self.run(next(self.batches))
        return {name: blobs[name].detach().float() for name in self.outputs}, torch.as_tensor(loss)

    def backward(self, loss: Tensor) -> None:
        if loss.requires_grad:
            loss.backward()

    def weights(self) -> Weights:
        return {name: [to_array(tensor) for tensor in tensors] for name, tensors in self.params.items()}


def mean_of(passes: list[tuple[Blobs, Tensor]]) -> tuple[Blobs, float]:
    outputs = {name: torch.stack([blobs[name] for blobs, _ in passes]).mean(0) for name in passes[0][0]}
    return outputs, torch.stack([loss for _, loss in passes]).mean().item()
