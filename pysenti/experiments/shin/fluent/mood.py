"""The photo's sentiment and energy: ridge regressions on people's ratings, validated by group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

import numpy as np
from sklearn.linear_model import Ridge

from pysenti.base.errors import PysentiError
from pysenti.experiments.polarity.ratings import Rating
from pysenti.photos.splits import shuffled

FOLDS = 5
NO_FOLD = -1
EVERYDAY_WEIGHT = 0.15  # of all the everyday photos together, against all the rated ones
PENALTIES = (0.03, 0.1, 0.3, 1, 3, 10)  # times the number of features, each of which has a variance near 1
MIN_PHOTOS = 5  # of each polarity
TYPICAL = float(np.arctanh(0.5))  # so that a typical photo of either polarity gets a sentiment of +-0.5
Cuts = Sequence[float]  # a photo is negative up to the first rating, and positive from the second


@dataclass(frozen=True, eq=False)
class Line:
    weight: np.ndarray
    bias: float
    unseen: np.ndarray  # each photo's value from a fit that lacked its group

    def rescaled(self, zero: float, unit: float) -> Line:
        scale = TYPICAL / max(unit, 1e-6)
        return Line(self.weight * scale, (self.bias - zero) * scale, (self.unseen - zero) * scale)


def default_cuts(ratings: Sequence[Rating]) -> Cuts:
    """The middle fifth of the scale is neutral."""
    low, high = min(rating.valence for rating in ratings), max(rating.valence for rating in ratings)
    return low + 0.4 * (high - low), low + 0.6 * (high - low)


def polarities(ratings: Sequence[Rating], cuts: Cuts) -> np.ndarray:
    """1, -1, or 0 for a photo between the cuts."""
    valences = np.array([rating.valence for rating in ratings])
    return (valences >= cuts[1]).astype(int) - (valences <= cuts[0])


def check_enough(ratings: Sequence[Rating], cuts: Cuts) -> None:
    signs = polarities(ratings, cuts)
    negative, positive = np.sum(signs < 0), np.sum(signs > 0)
    if min(negative, positive) < MIN_PHOTOS:
        raise PysentiError(
            f"training needs {MIN_PHOTOS} photos of each polarity, and has {negative} rated {cuts[0]:g} or "
            f"less and {positive} rated {cuts[1]:g} or more"
        )
    if len({rating.group for rating in ratings}) < FOLDS:
        raise PysentiError(f"training needs {FOLDS} groups of photos or more, to validate on some of them")


def balanced_accuracy(signs: np.ndarray, values: np.ndarray) -> float | None:
    """The mean of the shares of positive and of negative photos whose value has their sign."""
    if not (np.any(signs > 0) and np.any(signs < 0)):
        return None
    return float(np.mean(values[signs > 0] >= 0) + np.mean(values[signs < 0] < 0)) / 2


def fit_sentiment(
    features: np.ndarray, ratings: Sequence[Rating], cuts: Cuts, seed: int, everyday: np.ndarray | None = None
) -> Line:
    """Zero lies midway between unseen photos of the two polarities, however unequal their numbers.

    `everyday` are features of unrated photos that are mostly pleasant. They pull their like gently towards
    the positive cut: in OASIS a running black dog is an attack, and in a family's album it is not.
    """
    everyday = features[:0] if everyday is None else everyday
    extra = np.ones(len(everyday))
    line = _fit(
        np.concatenate([features, everyday]),
        np.concatenate([[rating.valence for rating in ratings], cuts[1] * extra]),
        np.concatenate([_folds(ratings, seed), NO_FOLD * extra]),
        np.concatenate([np.ones(len(ratings)), EVERYDAY_WEIGHT * len(ratings) * extra / max(len(extra), 1)]),
    )
    signs = polarities(ratings, cuts)
    negative, positive = line.unseen[signs < 0].mean(), line.unseen[signs > 0].mean()
    return line.rescaled((positive + negative) / 2, max((positive - negative) / 2, line.unseen.std() / 2))


def fit_energy(features: np.ndarray, ratings: Sequence[Rating], seed: int) -> Line:
    """Zero for every photo if too few have an arousal."""
    rows = [row for row, rating in enumerate(ratings) if rating.arousal is not None]
    known = [ratings[row] for row in rows]
    if len({rating.group for rating in known}) < FOLDS or len({rating.arousal for rating in known}) < 2:
        return Line(np.zeros(features.shape[1]), 0.0, np.zeros(0))
    arousals = np.array([rating.arousal for rating in known])
    line = _fit(features[rows], arousals, _folds(known, seed), np.ones(len(known)))
    return line.rescaled(line.unseen.mean(), line.unseen.std())


def _folds(ratings: Sequence[Rating], seed: int) -> np.ndarray:
    order = {group: place for place, group in enumerate(shuffled({r.group for r in ratings}, seed))}
    return np.array([order[rating.group] % FOLDS for rating in ratings])


def _fit(features: np.ndarray, targets: np.ndarray, folds: np.ndarray, weights: np.ndarray) -> Line:
    """With the penalty that does best on unseen groups. Rows in no fold are always trained on."""
    penalties = np.array(PENALTIES) * features.shape[1]
    unseen = np.zeros((len(targets), len(penalties)))
    for fold in range(FOLDS):
        seen = folds != fold
        ridge = Ridge(penalties).fit(
            features[seen], np.tile(targets[seen, None], len(penalties)), weights[seen]
        )
        unseen[~seen] = ridge.predict(features[~seen])
    tested = folds != NO_FOLD
    best = np.square(unseen - targets[:, None])[tested].mean(axis=0).argmin()
    ridge = Ridge(penalties[best]).fit(features, targets, weights)
    return Line(ridge.coef_, float(ridge.intercept_), unseen[tested, best])
