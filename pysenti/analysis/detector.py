"""Photos to labels and feelings, from any number of detector banks or from a captioner's terms."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import contents_fingerprint, fingerprint
from pysenti.base.progress import note
from pysenti.captioning.captioner import Captioner
from pysenti.captioning.fluent.model import require_fluent
from pysenti.detection.bank import BANK, Bank
from pysenti.detection.feelings import RESULT_KEYS, expected_files, feelings
from pysenti.detection.model_choice import Model, ModelPaths, distinct_names, open_models
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine, choose_engine
from pysenti.models.folder import SCORE_BLOB, ModelFolder
from pysenti.models.heads import Head
from pysenti.photos.decoding import Photo
from pysenti.photos.finding import find_photos


class Detector:
    def __init__(self, models: Sequence[Model], engine: Engine, scores: Path | None = None) -> None:
        self.models = models
        self.banks: list[Bank] = []
        self._captioner = None
        if folder := _lone_captioner(models):
            require_fluent(folder)
            self._captioner = Captioner(folder, engine)
            self.labels, self.encoder = self._captioner.fluent.terms(), self._captioner.encoder
        else:
            self.banks = [Bank.open(*named, scores) for named in zip(models, distinct_names(models))]
            self.labels = [label for bank in self.banks for label in bank.labels]
            has_head = any(model.kind == BANK for model in models)
            self.encoder, self._columns = Encoder.shared_by(
                [bank.cnn for bank in self.banks], None if has_head else SCORE_BLOB, engine
            )
        self.engine = self.encoder.engine  # whose precision has been fitted to the nets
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
        labels: str | Path | None = None,
        keep_all: bool = False,
    ) -> Detector:
        """Open the shipped bank, or one or more folders: ours, or of released MVSO or DeepSentiBank files.

        `languages` picks among their banks. `scores` is a folder with MVSO's score files. `labels` is a file
        of words to make a bank from, in the one language of `languages`; `keep_all` turns its guard off.
        """
        if labels and model:
            raise PysentiError("labels make a bank of their own, so give either those or a model")
        if labels:
            from pysenti.detection.word_bank import cached_word_bank

            language = languages if isinstance(languages, str) else ",".join(languages)
            models: Sequence[Model] = [cached_word_bank(Path(labels), language, keep_all)]
        else:
            models = open_models(model, languages)
        chosen = choose_engine(engine, gpu, precision, "captions" if _lone_captioner(models) else "classes")
        return cls(models, chosen, Path(scores) if scores else None)

    @property
    def feeling_keys(self) -> list[str]:
        """Those of `sentiment`, `polarity`, `arousal` and `emotions` that results have."""
        keys = {"sentiment"} if self._captioner else {key for bank in self.banks for key in bank.feeling_keys}
        return [key for key in RESULT_KEYS if key in keys or (key == "polarity" and "arousal" in keys)]

    def fingerprint(self, top: int) -> str:
        """Of all that decides a result, the photo aside."""
        models = [(model.fingerprint(), model.language) for model in self.models]
        scores = contents_fingerprint(values.path for bank in self.banks for values in bank.values.values())
        return fingerprint(models, self.engine.numerics, top, scores)

    def detect(self, photos: Photo | Iterable[Photo], top: int = 5) -> list[dict]:
        """A result for each photo, with the keys of `pysenti detect --json`.

        Photos are paths, folders, list files or images. An unreadable one gives `image` and `error`.
        """
        return list(self.stream(find_photos(photos), top))

    def stream(self, photos: Iterable[Photo], top: int = 5) -> Iterator[dict]:
        """As `detect`, a batch at a time, for paths of photos and images in memory."""
        if top < 1:
            raise PysentiError(f"top must be 1 or more, not {top}")
        return self.encoder.results(photos, lambda rows: self.describe(rows, top), self.load_heads)

    def load_heads(self) -> None:
        _ = self._heads

    def describe(self, rows: np.ndarray, top: int = 5) -> list[dict]:
        """A result for each of the encoder's rows."""
        if self._captioner:
            return [
                {
                    "labels": [{"label": term, "score": round(share, 6)} for term, share in ranked[:top]],
                    "sentiment": round(sentiment, 4),
                }
                for sentiment, ranked in self._captioner.feelings(rows)
            ]
        flat, computed = rows.reshape(len(rows), -1), {}
        for head, columns in zip(self._heads, self._columns):
            if head not in computed:
                computed[head] = head(flat[:, columns])
        return [
            self._result(
                [{key: blob[row] for key, blob in computed[head].items()} for head in self._heads], top
            )
            for row in range(len(rows))
        ]

    @cached_property
    def _heads(self) -> list[Head]:
        """One for each bank. The languages of one model share theirs."""
        keys = [(*bank.model.files, *bank.feeling_keys) for bank in self.banks]
        loaded = {key: bank.load(self.engine) for key, bank in dict(zip(keys, self.banks)).items()}
        return [loaded[key] for key in keys]

    def _result(self, blobs: Sequence[dict[str, np.ndarray]], top: int) -> dict:
        """From each bank's blobs for one photo."""
        felt = [bank.feelings(own) for bank, own in zip(self.banks, blobs)]
        best = [bank.best(own[SCORE_BLOB], top) for bank, own in zip(self.banks, blobs)]
        if len(self.banks) == 1:
            return {"labels": best[0], **feelings(felt)}
        labels = [
            {**label, "language": bank.language, "bank": bank.name}
            for bank, own in zip(self.banks, best)
            for label in own
        ]
        banks = {bank.name: feelings([own]) for bank, own in zip(self.banks, felt)}
        return {"labels": labels, **feelings(felt), "banks": banks}

    def _check_values(self, scores: Path | None) -> None:
        """Score files that were asked for must be used, and a mean over few ANPs must not pass unsaid."""
        languages = [bank.language for bank in self.banks if bank.language]
        has_values = any(bank.values for bank in self.banks)
        if scores and not languages:
            raise PysentiError(f"{scores}: score files go with ANP banks, and no model here has a language")
        if scores and not has_values:
            raise PysentiError(f"{scores}: it has no {expected_files(languages[0])}")
        for bank in self.banks if has_values else ():
            known = min((len(values.classes) for values in bank.values.values()), default=0)
            if known < len(bank.labels) and "arousal" not in bank.feeling_keys:
                note(f"{bank.name}: score files have values for {known:,} of its {len(bank.labels):,} labels")


def _lone_captioner(models: Sequence[Model]) -> ModelFolder | None:
    only = models[0] if len(models) == 1 else None
    return only if isinstance(only, ModelFolder) and only.kind == "captioner" else None
