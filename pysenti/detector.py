"""Photos to labels, from any classifier's model folder."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Iterator

import numpy as np

from pysenti.cnn import Encoder
from pysenti.engines import Engine, choose_engine
from pysenti.errors import PysentiError, about
from pysenti.images import Photo
from pysenti.model_folder import ModelFolder
from pysenti.photo_lists import find_photos
from pysenti.text_files import read_list

SCORE_BLOB = "prob"


class Detector:
    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        model.require_kind("classifier")
        self.model, self.engine = model, engine
        self.labels = read_list(model.file("labels.txt"))
        cnn = model.cnns()[0]
        with about(model.path):
            outputs = cnn.shape(SCORE_BLOB)[0]
        if outputs != len(self.labels):
            raise PysentiError(
                f"{model.path / 'labels.txt'}: {len(self.labels)} labels for {outputs} outputs"
            )
        self.encoder = Encoder([cnn], SCORE_BLOB, engine)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        engine: str | None = None,
        gpu: str | int | None = None,
        precision: str = "auto",
    ) -> Detector:
        return cls(ModelFolder.open(model), choose_engine(engine, gpu, precision))

    def detect(self, photos: Photo | Iterable[Photo], top: int = 5) -> list[dict]:
        """A result for each photo, with the keys of `pysenti detect --json`.

        Photos are paths, folders, list files or RGB arrays. An unreadable one gives `image` and `error`.
        """
        return list(self.stream(find_photos(photos), top))

    def stream(self, photos: Iterable[Photo], top: int = 5) -> Iterator[dict]:
        """As `detect`, a batch at a time, for paths of photos and arrays."""
        if top < 1:
            raise PysentiError(f"top must be 1 or more, not {top}")
        return self.encoder.results(photos, lambda rows: [self._describe(row.ravel(), top) for row in rows])

    def _describe(self, scores: np.ndarray, top: int) -> dict:
        best = np.argsort(-scores, kind="stable")[:top]
        return {
            "labels": [
                {"label": self.labels[index], "score": round(float(scores[index]), 6)} for index in best
            ]
        }
