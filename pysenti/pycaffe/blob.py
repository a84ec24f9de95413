"""Blobs, whose values a script sees as arrays and the layers as tensors."""

from __future__ import annotations

from math import prod
from typing import Any, Sequence

import numpy as np
import torch
from torch import Tensor


class Memory:
    """As in Caffe, values go to a GPU only after a script has had them, and come back only when it asks.

    On a CPU the array and the tensor are the same memory.
    """

    def __init__(self, shape: Sequence[int]) -> None:
        self._array = np.zeros(shape, np.float32)
        self._tensor: Tensor | None = None  # if there is one, it has the latest values
        self._device = torch.device("cpu")  # as it was asked for: a tensor calls "mps" "mps:0"

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    def array(self) -> np.ndarray:
        if self._tensor is not None and not self._tensor.is_cpu:
            torch.from_numpy(self._array).copy_(self._tensor)
        self._tensor = None  # the script may write to the array
        return self._array

    def tensor(self, device: torch.device) -> Tensor:
        if self._tensor is None or self._device != device:
            self._tensor, self._device = torch.from_numpy(self.array()).to(device), device
        return self._tensor

    def store(self, values: Tensor, device: torch.device) -> None:
        if self.shape != values.shape:
            self._array, self._tensor = np.empty(values.shape, np.float32), None
        if device.type == "cpu":
            self.tensor(device).copy_(values.detach())
        else:
            self._tensor, self._device = values.detach().clone(memory_format=torch.contiguous_format), device

    def reshape(self, shape: tuple[int, ...]) -> None:
        """Like Caffe, it keeps the first values unless it has to grow."""
        if shape != self.shape:
            values = self.array().reshape(-1)[: prod(shape)]
            self._array = values.reshape(shape) if values.size == prod(shape) else np.zeros(shape, np.float32)


def _legacy_axis(axis: int) -> Any:
    return property(lambda blob: (*blob.shape, 1, 1, 1, 1)[axis])


class Blob:
    def __init__(self, shape: Sequence[int]) -> None:
        self.values, self._gradient = Memory(shape), Memory(shape)

    @property
    def gradient(self) -> Memory:
        self._gradient.reshape(self.shape)
        return self._gradient

    data = property(lambda blob: blob.values.array())
    diff = property(lambda blob: blob.gradient.array())
    shape = property(lambda blob: blob.values.shape)
    count = property(lambda blob: prod(blob.shape))
    num, channels, height, width = map(_legacy_axis, range(4))

    def reshape(self, *shape: int) -> None:
        self.values.reshape(tuple(map(int, shape)))
