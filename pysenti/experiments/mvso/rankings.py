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

from pysenti.analysis.detector import SCORE_BLOB
from pysenti.base.files import fingerprint
from pysenti.detection.hierarchy import level_labels
from pysenti.encoders.cache import fill_chunks, plan_chunks, report_unreadable
from pysenti.encoders.encoder import Cnn, Encoder
from pysenti.engines import Engine

TOP = 5


@dataclass(frozen=True, eq=False)
class Rankings:
    labels: np.ndarray  # levels x classes: each class itself, its noun and its adjective
    best: dict[str, np.ndarray]  # levels x TOP, for each readable photo

    def accuracy(self, pairs: Iterable[tuple[str, int]], level: int = 0) -> dict[str, float]:
        """Top-1 and top-5 over (photo, class) pairs, and how many of them could be scored."""
        rows = [
            self.best[photo][level] == self.labels[level, label]
            for photo, label in pairs
            if photo in self.best
        ]
        hits = np.reshape(rows, (-1, TOP))
        shares = {f"top{k}": float(hits[:, :k].sum() / max(len(hits), 1)) for k in (1, TOP)}
        return {**shares, "photos": len(hits)}


@dataclass(frozen=True, eq=False)
class _Ranker(Encoder):
    labels: np.ndarray

    @cached_property
    def identity(self) -> str:
        return fingerprint(super().identity, self.labels.tolist())

    def _forward(self, views: list[np.ndarray]) -> np.ndarray:
        """A noun's score is the sum of its ANPs', and so is an adjective's. -1 pads a short level."""
        scores = super()._forward(views).reshape(len(views[0]), -1)
        best = np.full((len(scores), len(self.labels), TOP), -1)
        for level, labels in enumerate(self.labels):
            members = csr_matrix((np.ones(len(labels)), (np.arange(len(labels)), labels)))
            order = np.argsort(-(scores @ members), axis=1, kind="stable")[:, :TOP]
            best[:, level, : order.shape[1]] = order
        return best


def rank_photos(
    cnn: Cnn, classes: Sequence[str], language: str, photos: Sequence[str], engine: Engine, cache: Path
) -> Rankings:
    labels = np.vstack([np.arange(len(classes)), level_labels(classes, language)])
    ranker = _Ranker([cnn], SCORE_BLOB, engine, labels)
    chunks = plan_chunks(ranker, photos, cache)
    fill_chunks(ranker, chunks)
    report_unreadable(chunks)
    return Rankings(labels, {photo: row for chunk in chunks for photo, row in zip(*chunk.read())})
