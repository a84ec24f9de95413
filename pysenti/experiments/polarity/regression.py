"""The layers of prototxt/feelings.prototxt, as ridge regressions on CLIP's features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Ridge

from pysenti.formats.blobs import Weights

# Chosen by cross-validation on OASIS and Twitter. Features have length 1, so these suit other data too.
VALENCE_PENALTY, AROUSAL_PENALTY = 0.9, 0.5
GAIN = 1.7  # so that ratings at the ends of their scale come near to 1
GATE_SLOPE, GATE_MIDDLE = 12.0, 0.3  # in the units of a valence's size
USUAL_STRENGTH, AROUSAL_TO_STRENGTH = 0.48, 0.6  # the size of valence that an arousal stands for
MIN_AROUSALS = 20


@dataclass(frozen=True, eq=False)
class RatedRows:
    """One entry a photo. Ratings run from -1 to 1, and an unknown arousal is NaN."""

    features: np.ndarray
    valences: np.ndarray
    arousals: np.ndarray
    weights: np.ndarray

    def where(self, chosen: np.ndarray) -> RatedRows:
        return RatedRows(*(column[chosen] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[RatedRows]) -> RatedRows:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))


def fit_feelings(rows: RatedRows) -> Weights:
    """The layers `valence` and `strength`, and `intensity` if enough photos have an arousal."""
    valence = _ridge(rows, rows.valences, VALENCE_PENALTY)
    strength, layers = _ridge(rows, np.abs(rows.valences), VALENCE_PENALTY), {}
    aroused = rows.where(~np.isnan(rows.arousals))
    if len(aroused.arousals) >= MIN_AROUSALS:
        arousal = _ridge(aroused, aroused.arousals, AROUSAL_PENALTY)
        layers["intensity"] = GAIN * arousal
        # People rate what they feel strongly about as arousing, so this is a second estimate of the strength.
        strength = (strength + _plus(AROUSAL_TO_STRENGTH * arousal, USUAL_STRENGTH)) / 2
    layers.update(valence=GAIN * valence, strength=GATE_SLOPE * _plus(strength, -GATE_MIDDLE))
    return {name: [line[None, :-1], line[-1:]] for name, line in layers.items()}


def predict(layers: Weights, features: np.ndarray) -> dict[str, np.ndarray]:
    """The net's `sentiment` and `arousal`, without an engine for each fold."""
    values = {name: features @ weight[0] + bias for name, (weight, bias) in layers.items()}
    return {
        "sentiment": np.tanh(values["valence"] * expit(values["strength"])),
        "arousal": np.tanh(values.get("intensity", np.full(len(features), np.nan))),
    }


def cross_validate(rows: RatedRows, folds: np.ndarray) -> dict[str, np.ndarray]:
    """Each photo's sentiment and arousal, from a fit that lacked its fold."""
    unseen = {"sentiment": np.zeros(len(folds)), "arousal": np.zeros(len(folds))}
    for fold in np.unique(folds):
        tested = folds == fold
        for name, values in predict(fit_feelings(rows.where(~tested)), rows.features[tested]).items():
            unseen[name][tested] = values
    return unseen


def _ridge(rows: RatedRows, targets: np.ndarray, penalty: float) -> np.ndarray:
    """The weights, and then the bias."""
    fitted = Ridge(penalty).fit(rows.features, targets, rows.weights)
    return np.append(fitted.coef_, fitted.intercept_).astype(np.float32)


def _plus(line: np.ndarray, constant: float) -> np.ndarray:
    return np.append(line[:-1], line[-1] + constant).astype(np.float32)
