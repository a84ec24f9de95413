"""Photos to labels: a classifier's classes, or the terms and the sentiment that a fluent captioner sees."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Iterator

import numpy as np

from pysenti.captioning.captioner import Captioner
from pysenti.cnn import Encoder
from pysenti.engines import Engine, choose_engine
from pysenti.errors import PysentiError, about
from pysenti.fluent.model import require_fluent
from pysenti.fluent.words import terms
from pysenti.images import Photo
from pysenti.model_folder import ModelFolder
from pysenti.photo_lists import find_photos
from pysenti.text_files import read_list

SCORE_BLOB = "prob"


class Detector:
    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        self.model, self.engine = model, engine
        self._captioner = None
        if model.settings.get("kind") == "captioner":
            require_fluent(model)
            self._captioner = Captioner(model, engine)
            self.labels, self.encoder = list(terms()), self._captioner.encoder
        else:
            self.labels, self.encoder = _open_classifier(model, engine)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        engine: str | None = None,
        gpu: str | int | None = None,
        precision: str = "auto",
    ) -> Detector:
        """Open a model folder, or the shipped model."""
        return cls(ModelFolder.open(model), choose_engine(engine, gpu, precision))

    @property
    def knows_sentiment(self) -> bool:
        return self._captioner is not None

    def detect(self, photos: Photo | Iterable[Photo], top: int = 5) -> list[dict]:
        """A result for each photo, with the keys of `pysenti detect --json`.

        Photos are paths, folders, list files or RGB arrays. An unreadable one gives `image` and `error`.
        """
        return list(self.stream(find_photos(photos), top))

    def stream(self, photos: Iterable[Photo], top: int = 5) -> Iterator[dict]:
        """As `detect`, a batch at a time, for paths of photos and arrays."""
        if top < 1:
            raise PysentiError(f"top must be 1 or more, not {top}")
        return self.encoder.results(photos, lambda rows: self._describe(rows, top))

    def _describe(self, rows: np.ndarray, top: int) -> list[dict]:
        if self._captioner:
            return [
                {"labels": _labels(ranked[:top]), "sentiment": round(sentiment, 4)}
                for sentiment, ranked in self._captioner.feelings(rows)
            ]
        return [{"labels": _labels(self._best_classes(row.ravel(), top))} for row in rows]

    def _best_classes(self, scores: np.ndarray, top: int) -> list[tuple[str, float]]:
        return [(self.labels[index], scores[index]) for index in np.argsort(-scores, kind="stable")[:top]]


def _open_classifier(model: ModelFolder, engine: Engine) -> tuple[list[str], Encoder]:
    model.require_kind("classifier")
    labels, cnn = read_list(model.file("labels.txt")), model.cnns()[0]
    with about(model.path):
        outputs = cnn.shape(SCORE_BLOB)[0]
    if outputs != len(labels):
        raise PysentiError(f"{model.path / 'labels.txt'}: {len(labels)} labels for {outputs} outputs")
    return labels, Encoder([cnn], SCORE_BLOB, engine)


def _labels(scored: Iterable[tuple[str, float]]) -> list[dict]:
    return [{"label": label, "score": round(float(score), 6)} for label, score in scored]
