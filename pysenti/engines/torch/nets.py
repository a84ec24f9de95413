"""A net that feeds itself, as training, testing and timing need."""

from __future__ import annotations

from typing import Callable, Iterator

import torch
from torch import Tensor

from pysenti.base.workers import Workers
from pysenti.engines.torch.feeding import feed
from pysenti.engines.torch.fusion import build_graph
from pysenti.engines.torch.graph import Blobs, Params, loss_weights
from pysenti.engines.torch.operation import Mode
from pysenti.engines.torch.placement import Placement
from pysenti.formats.nets import output_names
from pysenti.formats.schema import Message
from pysenti.formats.shapes import infer_shapes

# Their loops, files, fillers or changing shapes break a compiled graph.
UNCOMPILED_TYPES = {"DummyData", "Filter", "HDF5Output", "LSTM", "RNN"}


class FedNet:
    def __init__(
        self, net: Message, params: Params, placement: Placement, training: bool, workers: Workers
    ) -> None:
        shaped = infer_shapes(net)
        self.params = params
        self.is_recurrent = any(layer.type in UNCOMPILED_TYPES for layer in net.layer)
        self.outputs = output_names(net)
        self.graph: Callable[[Blobs, Params], tuple[Blobs, Tensor | float]] = build_graph(
            shaped, Mode(training, placement.device, placement.dtype), self.outputs
        )
        self.batches = feed(shaped, placement, training, workers)
        self._loss_weights = {
            name: weight for step in shaped for name, weight in zip(step.layer.top, loss_weights(step))
        }

    def forward(self) -> tuple[Blobs, Tensor]:
        """The next batch's outputs and loss."""
        blobs, loss = self.graph(next(self.batches), self.params)
        return {name: blobs[name].detach().float() for name in self.outputs}, torch.as_tensor(loss)

    def describe(self, outputs: Blobs) -> Iterator[str]:
        """Each value of each output, in the words of Caffe's log."""
        for name, blob in outputs.items():
            weight = self._loss_weights.get(name)
            for value in blob.flatten().tolist():
                yield f"{name} = {value:g}" + (f" (* {weight:g} = {weight * value:g} loss)" if weight else "")


def mean_of(passes: list[tuple[Blobs, Tensor]]) -> tuple[Blobs, float]:
    outputs = {name: torch.stack([blobs[name] for blobs, _ in passes]).mean(0) for name in passes[0][0]}
    return outputs, torch.stack([loss for _, loss in passes]).mean().item()
