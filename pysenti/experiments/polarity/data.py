"""Rated photos as rows of CLIP's features, and their folds."""

from __future__ import annotations

from math import ceil, floor
from typing import Sequence

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from pysenti.base.errors import PysentiError
from pysenti.encoders.backbones import backbone_cnn
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine
from pysenti.experiments.polarity.ratings import Rating
from pysenti.experiments.polarity.regression import RatedRows
from pysenti.photos.copies import copy_groups
from pysenti.photos.splits import shuffled


def scale_of(values: Sequence[float]) -> tuple[float, float]:
    """The whole numbers around the ratings: 1 and 7 for means from 1.1 to 6.5."""
    return floor(min(values)), ceil(max(values))


def rated_rows(
    ratings: Sequence[Rating], engine: Engine, scale: tuple[float, float] | None = None, weight: float = 1
) -> tuple[list[Rating], RatedRows]:
    """The ratings whose photos can be read, and their rows. `scale` is that of the valences."""
    rows = dict(Encoder([backbone_cnn("clip")], None, engine).readable([rating.path for rating in ratings]))
    readable, features = [ratings[index] for index in rows], list(rows.values())
    if not readable:
        raise PysentiError("none of the rated photos can be read")
    valences = np.array([rating.valence for rating in readable])
    arousals = np.array([rating.arousal for rating in readable], float)
    scale = scale or scale_of(valences.tolist())
    if len(known := arousals[~np.isnan(arousals)]):
        fits_scale = scale[0] <= known.min() and known.max() <= scale[1]
        arousals = _centred(arousals, scale if fits_scale else scale_of(known.tolist()))
    return readable, RatedRows(
        np.stack(features), _centred(valences, scale), arousals, np.full(len(readable), weight)
    )


def drawn_folds(ratings: Sequence[Rating], count: int, seed: int) -> np.ndarray:
    """A fold for each photo. Photos of one group, and copies of one photo, share theirs."""
    _, first, inverse = np.unique(
        [rating.group for rating in ratings], return_index=True, return_inverse=True
    )
    photos = np.tile(np.arange(len(ratings)), 2)
    partners = np.concatenate([first[inverse], copy_groups([rating.path for rating in ratings])])
    links = coo_matrix((np.ones(len(photos)), (photos, partners)), shape=(len(ratings),) * 2)
    total, groups = connected_components(links, directed=False)
    if total < count:
        raise PysentiError(f"{count} folds need as many groups of photos, and there are {total}")
    return (np.argsort(shuffled(range(total), seed)) % count)[groups]


def _centred(values: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    low, high = scale
    return (2 * values - low - high) / ((high - low) or 1)
