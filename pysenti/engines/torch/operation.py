"""What a layer becomes: a function of tensors, built once for given shapes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Sequence, Union

import torch

from pysenti.formats.schema import TRAIN, Message
from pysenti.formats.shapes import ShapedLayer

# It takes the bottoms and then the weights, and gives the tops. It reads no protobuf, so it can be compiled.
Operation = Callable[..., Union[torch.Tensor, Sequence[torch.Tensor]]]


@dataclass(frozen=True)
class Mode:
    training: bool
    device: torch.device
    dtype: torch.dtype


Builder = Callable[[ShapedLayer, Mode], Operation]
BUILDERS: dict[str, Builder] = {}


def builds(*types: str) -> Callable[[Builder], Builder]:
    """Make a function the builder of these types of layer."""

    def register(builder: Builder) -> Builder:
        BUILDERS.update(dict.fromkeys(types, builder))
        return builder

    return register


def cast(tensor: torch.Tensor | None, dtype: torch.dtype) -> torch.Tensor | None:
    return None if tensor is None else tensor.to(dtype)


def is_training(layer: Message, in_training_net: bool) -> bool:
    """A layer's own `phase` overrules its net's."""
    return layer.phase == TRAIN if layer.HasField("phase") else in_training_net
