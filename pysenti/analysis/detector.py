"""Photos to labels: classifiers' classes, or the terms and the sentiment that a fluent captioner sees."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.base.files import files_fingerprint, fingerprint
from pysenti.base.progress import note
from pysenti.captioning.captioner import Captioner
from pysenti.captioning.fluent.model import require_fluent
from pysenti.captioning.fluent.words import terms
from pysenti.detection.feelings import SCORE_FILES, AnpValues, expected_files, feelings, find_values
from pysenti.detection.model_choice import Model, ModelPaths, distinct_names, open_models
from pysenti.encoders.encoder import Cnn, Encoder
from pysenti.engines import Engine, choose_engine
from pysenti.models.folder import SCORE_BLOB, ModelFolder
from pysenti.photos.decoding import Photo
from pysenti.photos.finding import find_photos


@dataclass(frozen=True, eq=False)
class Bank:
    """One classifier, with what is known of its classes."""

    name: str
    language: str | None
    cnn: Cnn
    labels: list[str]
    values: dict[str, AnpValues]  # by a result's key

    @classmethod
    def open(cls, model: Model, name: str = "", scores: Path | None = None) -> Bank:
        if isinstance(model, ModelFolder):
            model.require_kind("classifier")
        labels, cnn = model.labels(), model.cnns()[0]
        with about(model.path):
            outputs = prod(cnn.shape(SCORE_BLOB))
        if outputs != len(labels):
            raise PysentiError(f"{model.labels_file}: {len(labels)} labels for {outputs} outputs")
        values = find_values(scores or model.path, model.language, labels) if model.language else {}
        return cls(name, model.language, cnn, labels, values)

    def best(self, scores: np.ndarray, top: int) -> list[dict]:
        # Only the leaders are sorted: a bank has thousands of classes.
        rank = max(len(scores) - top, 0)
        leaders = np.flatnonzero(~(scores < np.partition(scores, rank)[rank]))
        ranked = leaders[np.argsort(-scores[leaders], kind="stable")[:top]]
        return _labels((self.labels[index], scores[index]) for index in ranked)

    def means(self, scores: np.ndarray) -> dict[str, np.ndarray | None]:
        return {key: values.mean(scores) for key, values in self.values.items()}


class Detector:
    def __init__(self, models: Sequence[Model], engine: Engine, scores: Path | None = None) -> None:
        self.models, self.engine = models, engine
        self.banks: list[Bank] = []
        self._captioner = None
        if folder := _lone_captioner(models):
            require_fluent(folder)
            self._captioner = Captioner(folder, engine)
            self.labels, self.encoder = list(terms()), self._captioner.encoder
        else:
            self.banks = [Bank.open(*named, scores) for named in zip(models, distinct_names(models))]
            self.labels = [label for bank in self.banks for label in bank.labels]
            self.encoder = Encoder([bank.cnn for bank in self.banks], SCORE_BLOB, engine)
        self._check_values(scores)

    @classmethod
    def load(
        cls,
        model: ModelPaths = None,
        engine: str | None = None,
        gpu: str | int | None = None,
        precision: str = "auto",
        languages: str | Iterable[str] = (),
        scores: str | Path | None = None,
    ) -> Detector:
        """Open the shipped model, or one or more folders: ours, or of released MVSO or DeepSentiBank files.

        `languages` picks among their banks. `scores` is a folder with MVSO's score files.
        """
        models = open_models(model, languages)
        chosen = choose_engine(engine, gpu, precision, "captions" if _lone_captioner(models) else "classes")
        return cls(models, chosen, Path(scores) if scores else None)

    @property
    def feeling_keys(self) -> list[str]:
        """Those of `sentiment` and `emotions` that results have."""
        if self._captioner:
            return ["sentiment"]
        return [key for key in SCORE_FILES if any(key in bank.values for bank in self.banks)]

    def fingerprint(self, top: int) -> str:
        """Of all that decides a result, the photo aside."""
        scores = (files_fingerprint([values.path]) for bank in self.banks for values in bank.values.values())
        return fingerprint(
            *(model.fingerprint() for model in self.models), self.engine.numerics, top, *scores
        )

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
        ends = np.cumsum([len(bank.labels) for bank in self.banks])[:-1]
        return [self._result(np.split(row.ravel(), ends), top) for row in rows]

    def _result(self, scores: Sequence[np.ndarray], top: int) -> dict:
        """From each bank's scores for one photo."""
        means = [bank.means(row) for bank, row in zip(self.banks, scores)]
        if len(self.banks) == 1:
            return {"labels": self.banks[0].best(scores[0], top), **feelings(means)}
        labels = [
            {**label, "language": bank.language, "bank": bank.name}
            for bank, row in zip(self.banks, scores)
            for label in bank.best(row, top)
        ]
        banks = {bank.name: feelings([mean]) for bank, mean in zip(self.banks, means)}
        return {"labels": labels, **feelings(means), "banks": banks}

    def _check_values(self, scores: Path | None) -> None:
        """Score files that were asked for must be used, and a mean over few ANPs must not pass unsaid."""
        languages = [bank.language for bank in self.banks if bank.language]
        if scores and not languages:
            raise PysentiError(f"{scores}: score files go with ANP banks, and no model here has a language")
        if scores and not self.feeling_keys:
            raise PysentiError(f"{scores}: it has no {expected_files(languages[0])}")
        for bank in self.banks:
            known = min((len(values.classes) for values in bank.values.values()), default=0)
            if self.feeling_keys and known < len(bank.labels):
                note(f"{bank.name}: score files have values for {known:,} of its {len(bank.labels):,} labels")


def _lone_captioner(models: Sequence[Model]) -> ModelFolder | None:
    only = models[0] if len(models) == 1 else None
    return only if isinstance(only, ModelFolder) and only.kind == "captioner" else None


def _labels(scored: Iterable[tuple[str, float]]) -> list[dict]:
    return [{"label": label, "score": round(float(score), 6)} for label, score in scored]
