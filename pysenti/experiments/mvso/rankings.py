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

from pysenti.base.files import fingerprint
from pysenti.detection.hierarchy import level_labels
from pysenti.encoders.cache import fill_chunks, plan_chunks, report_unreadable
from pysenti.encoders.cnn import Cnn
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine
from pysenti.experiments.accuracy import TOP, best_classes, top_k
from pysenti.models.folder import SCORE_BLOB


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
        """A noun's score is the sum of its ANPs', and so is an adjective's."""
        scores = super()._forward(views).reshape(len(views[0]), -1)
        members = (
            csr_matrix((np.ones(len(labels)), (np.arange(len(labels)), labels))) for labels in self.labels
        )
        return np.stack([best_classes(scores @ level) for level in members], axis=1)


def rank_photos(
    cnn: Cnn, classes: Sequence[str], language: str, photos: Sequence[str], engine: Engine, cache: Path
) -> Rankings:
    labels = np.vstack([np.arange(len(classes)), level_labels(classes, language)])
    ranker = _Ranker([cnn], SCORE_BLOB, engine, labels)
    chunks = plan_chunks(ranker, photos, cache)
    fill_chunks(ranker, chunks)
    report_unreadable(chunks)
    return Rankings(labels, {photo: row for chunk in chunks for photo, row in zip(*chunk.read())})
