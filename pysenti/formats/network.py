"""A net together with its weights, matched by layer name as Caffe does."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.formats.blobs import Weights
from pysenti.formats.nets import cut
from pysenti.formats.params import learnables
from pysenti.formats.schema import Message, copied
from pysenti.formats.shapes import ShapedLayer, infer_shapes


@dataclass(frozen=True, eq=False)
class Network:
    """A resolved net that fits together, with weights of the right shape for every layer."""

    net: Message
    weights: Weights

    @classmethod
    def checked(cls, net: Message, weights: Weights, weights_path: Path) -> Network:
        return cls(net, complete_weights(infer_shapes(net), weights, weights_path))

    def between(self, inputs: Mapping[str, Sequence[int]], outputs: Sequence[str]) -> Network:
        net = cut(self.net, inputs, outputs)
        shaped = infer_shapes(net)
        return replace(self, net=net, weights=match_weights(shaped, self.weights))

    def checksum(self, method: Callable[[], Any] = hashlib.sha256) -> str:
        """Equal for two networks that compute the same thing, whatever they are called or however trained."""
        digest = method()
        for layer in map(copied, self.net.layer):
            layer.ClearField("param")
            digest.update(layer.SerializeToString(deterministic=True))
            for array in self.weights.get(layer.name, []):
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def complete_weights(shaped: Sequence[ShapedLayer], weights: Weights, path: Path) -> Weights:
    with about(path):
        matched = match_weights(shaped, weights)
        missing = [step.layer.name for step in shaped if step.params and step.layer.name not in matched]
        if missing:
            raise PysentiError(f"it has no weights for {', '.join(missing)}")
    return matched


def match_weights(shaped: Sequence[ShapedLayer], weights: Weights) -> Weights:
    """The weights that these layers take, in their shapes. A match with another shape is an error."""
    matched, weights = {}, _with_shared_blobs(shaped, weights)
    for step in shaped:
        name = step.layer.name
        if step.params and name in weights:
            saved = [array.shape for array in weights[name]]
            if list(map(_without_padding, saved)) != list(map(_without_padding, step.params)):
                raise PysentiError(
                    f"layer '{name}' has weights of shape {saved}, but the net needs {step.params}. "
                    "A layer that was resized on purpose needs a new name"
                )
            matched[name] = [array.reshape(shape) for array, shape in zip(weights[name], step.params)]
    return matched


def _with_shared_blobs(shaped: Sequence[ShapedLayer], weights: Weights) -> Weights:
    """An HDF5 file has a shared blob only with its owner. Other layers get it if it completes them."""
    saved = {
        (name, index): array for name in weights for index, array in enumerate(weights[name]) if array.size
    }
    for owner, *others in (blob.users for blob in learnables(shaped)):
        if owner in saved:
            saved.update({user: saved[owner] for user in others if user not in saved})
    completed = dict(weights)
    for step in shaped:
        slots = [(step.layer.name, index) for index in range(len(step.params))]
        if (
            len(slots) >= len(weights.get(step.layer.name, ()))
            and slots
            and all(slot in saved for slot in slots)
        ):
            completed[step.layer.name] = [saved[slot] for slot in slots]
    return completed


def _without_padding(shape: Sequence[int]) -> list[int]:
    """Old files pad every shape to four axes with leading ones."""
    return list(dropwhile(lambda size: size == 1, shape))
