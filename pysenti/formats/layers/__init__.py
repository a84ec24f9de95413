"""Caffe's layers, a module for each family. `engines/torch/layers` has their arithmetic."""

from pysenti.formats.layers import activations, arrays, data, dense, losses, normalisation, recurrent, vision
from pysenti.formats.layers.definition import LAYER_TYPES, SETTINGS

__all__ = [
    "LAYER_TYPES",
    "SETTINGS",
    "activations",
    "arrays",
    "data",
    "dense",
    "losses",
    "normalisation",
    "recurrent",
    "vision",
]
