"""Random starting weights with which CaffeNet and Inception learn from the first iterations on."""

from __future__ import annotations

from math import pi, prod, sqrt

import numpy as np

from pysenti.experiments.mvso.nets import BankNet
from pysenti.formats.blobs import Weights
from pysenti.formats.nets import find_layer
from pysenti.formats.shapes import infer_shapes

PIXEL_SPREAD = 128  # how far a photo's bytes reach from their mean
# Deviations, times the root of a filter's size. Convolutions keep the variance that a ReLU leaves.
FIRST_GAIN = sqrt(2) / PIXEL_SPREAD
GAINS = {"Convolution": sqrt(2 / (1 - 1 / pi)), "InnerProduct": 0.5}


def start_from_scratch(bank: BankNet, seed: int) -> Weights:
    """He et al.'s Gaussians, less each filter's mean, which makes all photos look alike to deep layers.

    It also sets the net's multipliers, since no layer is newer than another.
    """
    random, weights = np.random.default_rng(seed), {}
    for place, step in enumerate(step for step in infer_shapes(bank.body) if step.params):
        layer, (shape, bias_shape) = find_layer(bank.body, step.layer.name), step.params
        filters = random.standard_normal((shape[0], prod(shape[1:])), np.float32)
        filters *= (GAINS[layer.type] if place else FIRST_GAIN) / sqrt(filters.shape[1])
        layer.param[0].lr_mult, layer.param[1].lr_mult = 1, 2
        if place:
            filters -= filters.mean(axis=1, keepdims=True)
        else:  # it sees bytes, and learns as it would on values within 1
            layer.param[0].lr_mult, layer.param[0].decay_mult = PIXEL_SPREAD**-2, PIXEL_SPREAD**2
        weights[layer.name] = [filters.reshape(shape), np.zeros(bias_shape, np.float32)]
    return weights
