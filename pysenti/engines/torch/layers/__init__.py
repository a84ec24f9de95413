"""The layers of `formats/layers` in PyTorch, in modules of the same names."""

from pysenti.engines.torch.layers import (
    activations,
    arrays,
    data,
    dense,
    losses,
    normalisation,
    recurrent,
    vision,
)
from pysenti.engines.torch.operation import BUILDERS

__all__ = [
    "BUILDERS",
    "activations",
    "arrays",
    "data",
    "dense",
    "losses",
    "normalisation",
    "recurrent",
    "vision",
]
