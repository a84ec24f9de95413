"""A layer that reads and writes blobs by itself, forwards and backwards, as Caffe's do."""

from __future__ import annotations

from itertools import cycle, zip_longest
from typing import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from pysenti.base.errors import PysentiError
from pysenti.base.workers import Workers
from pysenti.engines.torch.feeding import feed
from pysenti.engines.torch.graph import Blobs, Node, loss_weights, node_of
from pysenti.engines.torch.operation import Mode
from pysenti.engines.torch.placement import Placement
from pysenti.formats.layers.data import FILE_TYPES, dummy_fillers
from pysenti.formats.shapes import ShapedLayer, reshaped
from pysenti.pycaffe.blob import Blob


class Layer:
    def __init__(
        self, step: ShapedLayer, bottoms: list[Blob], tops: list[Blob], blobs: list[Blob], training: bool
    ) -> None:
        self.step, self.bottoms, self.tops, self.blobs = step, bottoms, tops, blobs
        self.type, self._training = step.layer.type, training
        self.gets_gradient: Sequence[bool] = ()  # for each bottom, and then for each of its own blobs
        self.batches: Iterator[Blobs] | None = None
        self._node: Node | None = None  # kept, since an LSTM remembers its last state
        self._device: torch.device | None = None
        self._recorded: tuple[list[Tensor], list[Tensor]] = [], []  # the last pass's arguments and tops
        for top, weight in zip(tops, loss_weights(step)):
            top.diff[...] = weight
        if self.type == "DummyData":
            for top, filler in zip(tops, dummy_fillers(step.layer)):
                top.data[...] = filler.value

    def reshape(self) -> None:
        shapes = [bottom.shape for bottom in self.bottoms]
        if shapes != self.step.bottoms and all(map(all, shapes)):  # a Filter may leave no rows
            self.step, self._node = reshaped(self.step, shapes), None
            for top, shape in zip(self.tops, self.step.tops):
                top.reshape(*shape)

    def forward(self, placement: Placement) -> Tensor | float:
        """Returns its part of the loss."""
        if self.type == "Input":
            return 0.0
        fed = self.type in (*FILE_TYPES, "MemoryData")
        tops = self._next_batch(placement) if fed else self._compute(placement)
        # A script may keep its own values in a top that is filled with a constant.
        fillers = dummy_fillers(self.step.layer)
        for blob, top, filler in zip_longest(self.tops, tops[: len(self.tops)], fillers):
            if self.type != "DummyData" or (filler is not None and filler.type != "constant"):
                blob.values.store(top, placement.device)
        weighted = zip(tops, loss_weights(self.step))
        return sum(weight * top.detach().sum() for top, weight in weighted if weight)

    def backward(self, device: torch.device) -> None:
        """It replaces the diffs of its bottoms, and adds to those of its own blobs."""
        arguments, tops = self._recorded
        wanted = [index for index, argument in enumerate(arguments) if argument.requires_grad]
        given = [  # copies, since a layer that works in place overwrites them
            (top, blob.gradient.tensor(device).clone() if blob else torch.tensor(weight, device=device))
            for top, blob, weight in zip_longest(tops, self.tops[: len(tops)], loss_weights(self.step))
            if top is not None and top.requires_grad
        ]
        if not given:
            return
        outputs, diffs = zip(*given)
        inputs = [arguments[index] for index in wanted]
        gradients = torch.autograd.grad(outputs, inputs, diffs, retain_graph=True, allow_unused=True)
        for index, gradient in zip(wanted, gradients):
            if gradient is not None and index < len(self.bottoms):
                self.bottoms[index].gradient.store(gradient, device)
            elif gradient is not None:
                self.blobs[index - len(self.bottoms)].gradient.tensor(device).add_(gradient)

    def set_arrays(self, data: np.ndarray, labels: np.ndarray) -> None:
        """For MemoryData. As in Caffe, the arrays are not copied."""
        size, *item = self.step.tops[0]
        if list(data.shape[1:]) != item or labels.size != len(data) or len(data) % size or not len(data):
            raise PysentiError(
                f"layer '{self.step.layer.name}' takes whole batches of {self.step.tops[0]}, with a label "
                f"for each item, not {data.shape} and {labels.shape}"
            )
        arrays = dict(zip(self.step.layer.top, (data, labels.reshape(-1, 1, 1, 1))))
        self.batches = (
            {name: torch.tensor(array[start : start + size]).float() for name, array in arrays.items()}
            for start in cycle(range(0, len(data), size))
        )

    def _next_batch(self, placement: Placement) -> Sequence[Tensor]:
        if self.batches is None and self.type == "MemoryData":
            raise PysentiError(f"layer '{self.step.layer.name}' has no data; call set_input_arrays first")
        self.batches = self.batches or feed([self.step], placement, self._training, Workers())
        return [top.to(placement.device) for top in next(self.batches).values()]

    def _compute(self, placement: Placement) -> Sequence[Tensor]:
        self.reshape()
        device, layer = placement.device, self.step.layer
        if self._node is None or self._device != device:
            self._node, self._device = node_of(self.step, Mode(self._training, device, torch.float32)), device
        # `data` hides later writes from PyTorch's checks, as a script's writes to the arrays are hidden.
        arguments = [blob.values.tensor(device).data for blob in (*self.bottoms, *self.blobs)]
        count = len(self.bottoms)
        if any(self.gets_gradient):  # a later layer may overwrite a bottom in place
            arguments[:count] = map(torch.clone, arguments[:count])
        for argument, is_wanted in zip(arguments, self.gets_gradient):
            argument.requires_grad_(is_wanted)
        tops = self._node.run(dict(zip(layer.bottom, arguments)), {layer.name: arguments[count:]})
        if any(self.gets_gradient):
            self._recorded = arguments, list(tops)
        return tops
