"""A net's learnable blobs, in the order of a .solverstate's history."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence, TypeVar

from pysenti.formats.shapes import Shape, ShapedLayer

Item = TypeVar("Item")


@dataclass
class Learnable:
    shape: Shape
    users: list[tuple[str, int]] = field(default_factory=list)  # layer name and blob index; the owner first
    lr_mult: float = 1.0
    decay_mult: float = 1.0


def learnables(shaped: Sequence[ShapedLayer]) -> list[Learnable]:
    """A blob that layers share by name comes once, with the multipliers that any of them states."""
    blobs: dict[object, Learnable] = {}
    for position, step in enumerate(shaped):
        for index, shape in enumerate(step.params):
            spec = step.layer.param[index] if index < len(step.layer.param) else None
            blob = blobs.setdefault(spec.name if spec and spec.name else (position, index), Learnable(shape))
            blob.users.append((step.layer.name, index))
            if spec and spec.HasField("lr_mult"):
                blob.lr_mult = spec.lr_mult
            if spec and spec.HasField("decay_mult"):
                blob.decay_mult = spec.decay_mult
            if step.layer.type == "BatchNorm":
                blob.lr_mult = 0
    return list(blobs.values())


def owned(blobs: Sequence[Learnable], by_layer: Mapping[str, Sequence[Item]]) -> list[Item]:
    """Each blob's item, from its owner's."""
    return [by_layer[name][index] for name, index in (blob.users[0] for blob in blobs)]


def history_shapes(shaped: Sequence[ShapedLayer], solver_type: str) -> list[Shape]:
    return [blob.shape for blob in learnables(shaped)] * history_length(solver_type)


def history_length(solver_type: str) -> int:
    """Adam keeps all first moments, then all second. AdaDelta keeps squared gradients, then steps."""
    return 2 if solver_type in ("AdaDelta", "Adam") else 1
