"""A captioner's and a detector's results in one, beside the columns of the user's table."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Sequence

import numpy as np

from pysenti.analysis import detections
from pysenti.analysis.caption_cache import cached_captions
from pysenti.analysis.detector import Detector
from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint
from pysenti.base.progress import note
from pysenti.captioning.captioner import Captioner
from pysenti.detection.model_choice import ModelPaths
from pysenti.detection.scores import EMOTIONS
from pysenti.models.folder import ModelFolder
from pysenti.photos.decoding import Photo
from pysenti.photos.finding import PhotoRow

CAPTION_COLUMNS = ("caption", "factual", "term", "noun", "confidence")


@dataclass(frozen=True, eq=False)
class Describer:
    captioner: Captioner
    detector: Detector
    top: int

    @classmethod
    def load(cls, model: ModelPaths = None, top: int = 5, **settings: Any) -> Describer:
        """A captioner among the models replaces the shipped one, and any others replace the shipped bank.

        `settings` are those of `Detector.load`.
        """
        if top < 1:
            raise PysentiError(f"top must be 1 or more, not {top}")
        paths = [Path(path) for path in ([model] if isinstance(model, (str, os.PathLike)) else model or ())]
        captioners = list(filter(_is_captioner, paths))
        if len(captioners) > 1:
            raise PysentiError(f"{captioners[0]} and {captioners[1]} are both captioners; name one")
        detector = Detector.load([path for path in paths if path not in captioners], **settings)
        device = {name: settings[name] for name in ("engine", "gpu", "precision") if name in settings}
        return cls(Captioner.load(captioners[0] if captioners else None, **device), detector, top)

    @property
    def columns(self) -> list[str]:
        """Of a flat result."""
        image, *detected = detections.columns(self.detector, self.top)
        return [image, *CAPTION_COLUMNS, *detected]

    def fingerprint(self) -> str:
        """Of all that decides a result, the photo aside."""
        captioner = self.captioner
        return fingerprint(
            captioner.fingerprint(), captioner.engine.numerics, self.detector.fingerprint(self.top)
        )

    def stream(self, photos: Iterable[Photo]) -> Iterator[dict]:
        """A result for each photo, with the keys of `pysenti describe --json`."""
        if self._shares_encoder:
            return self.detector.encoder.results(photos, self._describe, self._load_heads)
        first, second = tee(photos)
        captions = self.captioner.encoder.results(first, self._captions, self.captioner.load_heads)
        return map(_merged, captions, self.detector.stream(second, self.top))

    @cached_property
    def _captions(self) -> Callable[[np.ndarray], list[dict]]:
        return cached_captions(self.captioner)

    @cached_property
    def _shares_encoder(self) -> bool:
        return self.captioner.encoder.quick_identity == self.detector.encoder.quick_identity

    def _load_heads(self) -> None:
        self.captioner.load_heads()
        self.detector.load_heads()

    def _describe(self, rows: np.ndarray) -> list[dict]:
        return list(map(_merged, self._captions(rows), self.detector.describe(rows, self.top)))


def _is_captioner(path: Path) -> bool:
    return (path / "model.json").is_file() and ModelFolder.open(path).kind == "captioner"


def _merged(captioned: dict, detected: dict) -> dict:
    """`polarity` is the photo's, which only the detector knows, and not the term's."""
    failed = next((result for result in (captioned, detected) if "error" in result), None)
    return failed or {**{key: value for key, value in captioned.items() if key != "polarity"}, **detected}


def as_text(result: dict) -> str:
    return "\n".join(f"{result['caption']}\t{line}" for line in detections.as_text(result).split("\n"))


@dataclass(frozen=True)
class OwnColumns:
    """The photos of the user's tables, and their other cells."""

    photos: list[Photo]
    names: dict[str, str]  # from a column's name in the table to that in the results
    rows: list[tuple]

    def cells(self, index: int) -> dict[str, Any]:
        row = self.rows[index]
        return dict(zip(self.names.values(), (*row, *[None] * (len(self.names) - len(row)))))

    def joined(self, columns: Sequence[str]) -> list[str]:
        """The columns of the results, with the user's after `image`."""
        return [columns[0], *self.names.values(), *columns[1:]]


def split_rows(photo_rows: Iterable[PhotoRow], taken: Sequence[str]) -> OwnColumns:
    """A column whose name the results use, such as `caption`, becomes `input_caption`."""
    photos, rows = [], []
    seen: dict[str, None] = {}
    for photo, cells in photo_rows:
        seen.update(dict.fromkeys(cells))
        photos.append(photo)
        rows.append(tuple(map(cells.get, seen)))
    ours = {*taken, *detections.NESTED, *detections.FEELINGS, *EMOTIONS}
    names: dict[str, str] = {}
    for name in seen:
        free = name
        while free in ours or (free != name and (free in seen or free in names.values())):
            free = f"input_{free}"
        names[name] = free
        if free != name:
            note(f"The table's column '{name}' is called '{free}' in the results")
    return OwnColumns(photos, names, rows)
