"""A bank's five best ANPs, nouns and adjectives for each photo, cached and resumable as features are.

The scores themselves would take 14 GB for the report's English test set.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_matrix

from pysenti.base.batching import batches
from pysenti.base.files import fingerprint
from pysenti.detection.bank import BANK
from pysenti.detection.hierarchy import level_labels
from pysenti.encoders.cache import PHOTOS_PER_CHUNK, fill_chunks, plan_chunks, report_unreadable
from pysenti.encoders.cnn import Cnn
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine
from pysenti.experiments.accuracy import TOP, best_classes, top_k
from pysenti.experiments.mvso.clip import photo_features
from pysenti.models.folder import SCORE_BLOB, ModelFolder
from pysenti.models.heads import load_head


@dataclass(frozen=True, eq=False)
class Rankings:
    labels: np.ndarray  # levels x classes: each class itself, its noun and its adjective
    best: dict[str, np.ndarray]  # levels x TOP, for each readable photo

    def accuracy(self, pairs: Iterable[tuple[str, int]], level: int = 0) -> dict[str, float]:
        """Top-1 and top-5 over (photo, class) pairs, and how many of them could be scored."""
        cases = [(photo, label) for photo, label in pairs if photo in self.best]
        guesses = np.reshape([self.best[photo][level] for photo, _ in cases], (-1, TOP))
        return {**top_k(guesses, [self.labels[level, label] for _, label in cases]), "photos": len(cases)}


@dataclass(frozen=True, eq=False)
class _Ranker(Encoder):
    labels: np.ndarray

    @cached_property
    def identity(self) -> str:
        return fingerprint(super().identity, self.labels.tolist())

    def _forward(self, views: list[np.ndarray]) -> np.ndarray:
        return _best_by_level(super()._forward(views).reshape(len(views[0]), -1), self.labels)


def rank_photos(
    cnn: Cnn, classes: Sequence[str], language: str, photos: Sequence[str], engine: Engine, cache: Path
) -> Rankings:
    ranker = _Ranker([cnn], SCORE_BLOB, engine, _labels_by_level(classes, language))
    chunks = plan_chunks(ranker, photos, cache)
    fill_chunks(ranker, chunks)
    report_unreadable(chunks)
    best = {photo: row.astype(int) for chunk in chunks for photo, row in zip(*chunk.read())}
    return Rankings(ranker.labels, best)


def rank_features(
    model: ModelFolder, classes: Sequence[str], photos: Sequence[str], engine: Engine
) -> Rankings:
    """For a bank that is a head on features. Those are cached, so the ranks need not be."""
    rankings = Rankings(_labels_by_level(classes, str(model.language)), {})
    head = load_head(model, BANK, [SCORE_BLOB], engine)
    for batch in batches(photo_features(Encoder(model.cnns(), None, engine), photos), PHOTOS_PER_CHUNK):
        names, rows = zip(*batch)
        rankings.best.update(zip(names, _best_by_level(head(np.stack(rows))[SCORE_BLOB], rankings.labels)))
    return rankings


def _labels_by_level(classes: Sequence[str], language: str) -> np.ndarray:
    return np.vstack([np.arange(len(classes)), level_labels(classes, language)])


def _best_by_level(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A noun's score is the sum of its ANPs', and so is an adjective's."""
    members = (csr_matrix((np.ones(len(level)), (np.arange(len(level)), level))) for level in labels)
    return np.stack([best_classes(scores @ level) for level in members], axis=1)
