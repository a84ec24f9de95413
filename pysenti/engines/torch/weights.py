"""A net's weights as tensors."""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor

from pysenti.engines.torch.fillers import filled
from pysenti.engines.torch.placement import Placement, channels_last
from pysenti.formats.blobs import Weights
from pysenti.formats.params import learnables
from pysenti.formats.shapes import ShapedLayer, check_implemented

MULTIPLYING_TYPES = {"Convolution", "Deconvolution", "InnerProduct", "LSTM"}


def make_params(
    shaped: Sequence[ShapedLayer], weights: Weights, placement: Placement, learning: bool
) -> dict[str, list[Tensor]]:
    """Saved weights where there are some, and fillers elsewhere. Layers that share a blob get one tensor."""
    steps = {step.layer.name: step for step in shaped if step.params}
    for step in shaped:
        check_implemented(step)
    slots = {}
    for blob in learnables(shaped):
        saved = [weights[name][index] for name, index in blob.users if name in weights]
        owner, index = blob.users[0]
        if saved:
            only_multiplied = not learning and all(
                steps[name].layer.type in MULTIPLYING_TYPES for name, _ in blob.users
            )
            tensor = placement.tensor(saved[-1], placement.dtype if only_multiplied else torch.float32)
        else:
            tensor = channels_last(filled(steps[owner].fillers[index], blob.shape).to(placement.device))
        slots.update(dict.fromkeys(blob.users, tensor.requires_grad_(learning and blob.lr_mult != 0)))
    return {
        step.layer.name: [slots[step.layer.name, index] for index in range(len(step.params))]
        for step in shaped
        if step.params
    }
