"""What a bank starts from: its weights and its mean."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import pi, prod, sqrt
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError, about, some_of
from pysenti.base.progress import note
from pysenti.encoders.backbones import BACKBONES
from pysenti.encoders.cnn import Cnn
from pysenti.experiments.fine_tuning import STORED_SIZE, stored_size_record
from pysenti.experiments.mvso.ilsvrc import MEAN_NAME, ilsvrc_mean, ilsvrc_weights
from pysenti.experiments.mvso.nets import BankNet
from pysenti.experiments.mvso.recipes import RECIPES
from pysenti.experiments.mvso.settings import ILSVRC, SCRATCH, BankSettings
from pysenti.formats.blobs import Weights, read_mean, read_weights
from pysenti.formats.nets import find_layer
from pysenti.formats.network import match_weights
from pysenti.formats.shapes import ShapedLayer, infer_shapes

PIXEL_SPREAD = 128  # how far a photo's bytes reach from their mean
# Deviations, times the root of a filter's size. Convolutions keep the variance that a ReLU leaves.
FIRST_GAIN = sqrt(2) / PIXEL_SPREAD
GAINS = {"Convolution": sqrt(2 / (1 - 1 / pi)), "InnerProduct": 0.5}


@dataclass(frozen=True, eq=False)
class Start:
    name: str  # as the tables give it
    weights: Weights
    mean: np.ndarray | None  # None for that of the training photos
    stored_size: dict[str, int] = field(default_factory=dict)


def backbone_start(cnn: Cnn, settings: BankSettings) -> Start:
    name = Path(settings.weights).name if settings.weights else BACKBONES[str(settings.backbone)].source
    given = settings.mean if settings.backbone in BACKBONES else None  # a user's own net already has it
    mean = _mean_image(Path(given)) if given else cnn.preprocessing.mean
    return Start(name, cnn.network.weights, mean, stored_size_record(cnn))


def report_start(bank: BankNet, architecture: str, heads: list[str], settings: BankSettings) -> Start:
    """`heads` are those that may be kept: all below them must come from the weights."""
    weights, given_mean = settings.weights, _mean_image(Path(settings.mean)) if settings.mean else None
    if weights == SCRATCH:
        return Start(SCRATCH, _from_scratch(bank, settings.seed), given_mean)
    path = None if weights in (None, ILSVRC) else Path(str(weights))
    if weights is None and architecture == "caffenet":
        note("The report starts from DeepSentiBank, which WEIGHTS=file gives. This run starts from ILSVRC's.")
    source = path or ilsvrc_weights(architecture)
    saved = read_weights(source)
    with about(source):
        copied = _trunk(bank, saved)
        _check_complete(bank, heads, copied)
    if given_mean is None and not RECIPES[settings.bank].true_mean:
        beside = source.with_name(MEAN_NAME)  # as in DeepSentiBank's folder
        given_mean = _mean_image(beside if beside.is_file() else ilsvrc_mean())
    return Start(path.name if path else "ILSVRC", copied, given_mean)


def _trunk(bank: BankNet, saved: Weights) -> Weights:
    """The last layers start fresh even if the file has some of their name: its classes are others."""
    shaped = [step for step in infer_shapes(bank.body) if step.layer.name not in bank.heads.values()]
    resized = {step.layer.name for step in shaped if _is_other_width(step, saved)}
    return match_weights(shaped, {name: blobs for name, blobs in saved.items() if name not in resized})


def _is_other_width(step: ShapedLayer, saved: Weights) -> bool:
    name = step.layer.name
    return name.endswith("/fc_expand") and name in saved and saved[name][-1].size != step.params[-1][0]


def _check_complete(bank: BankNet, heads: list[str], weights: Weights) -> None:
    needed = {
        step.layer.name: None for head in heads for step in infer_shapes(bank.deploy(head)) if step.params
    }
    fresh = [name for name in needed if name not in weights and name not in bank.heads.values()]
    if missing := [name for name in fresh if not name.startswith(("loss1/", "loss2/"))]:
        raise PysentiError(f"it has no weights for {some_of(missing)}, so it is not a {bank.net.name}'s")


def _mean_image(path: Path) -> np.ndarray:
    mean = read_mean(path)
    if mean.shape != (3, STORED_SIZE, STORED_SIZE):
        raise PysentiError(f"{path}: the mean is {mean.shape}, but photos are stored as {STORED_SIZE} square")
    return mean


def _from_scratch(bank: BankNet, seed: int) -> Weights:
    """He et al.'s Gaussians, less each filter's mean, which makes all photos look alike to deep layers.

    It also sets the net's multipliers, since no layer is newer than another.
    """
    random, weights = np.random.default_rng(seed), {}
    for place, step in enumerate(step for step in infer_shapes(bank.body) if step.params):
        layer, (shape, bias_shape) = find_layer(bank.net, step.layer.name), step.params
        filters = random.standard_normal((shape[0], prod(shape[1:])), np.float32)
        filters *= (GAINS[layer.type] if place else FIRST_GAIN) / sqrt(filters.shape[1])
        layer.param[0].lr_mult, layer.param[1].lr_mult = 1, 2
        if place:
            filters -= filters.mean(axis=1, keepdims=True)
        else:  # it sees bytes, and learns as it would on values within 1
            layer.param[0].lr_mult, layer.param[0].decay_mult = PIXEL_SPREAD**-2, PIXEL_SPREAD**2
        weights[layer.name] = [filters.reshape(shape), np.zeros(bias_shape, np.float32)]
    return weights
