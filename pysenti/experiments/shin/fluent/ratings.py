"""People's ratings of photos: a table of image, valence and, if known, arousal and group."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Sequence

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.base.tables import finite_number, read_table
from pysenti.photos.finding import IMAGE_ALIASES, PHOTO_NAME
from pysenti.photos.names import PhotoFinder
from pysenti.photos.splits import shuffled

COLUMNS = {
    "image": ["photo", "file", "filename", "path", "image_name", "name", "theme", *IMAGE_ALIASES],
    "valence": ["valence_mean", "sentiment", "polarity", "rating", "score", "label"],
    "arousal": ["arousal_mean", "energy"],
    "group": ["album", "series"],
}
WORD_RATINGS = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}
MIN_GROUPS = 10


@dataclass(frozen=True)
class Rating:
    path: str  # absolute
    group: str  # photos that are alike, and so stay on one side of every split
    valence: float
    arousal: float | None


def read_ratings(table: Path, images: Path, encoding: str | None = None) -> list[Rating]:
    """One for each photo that is there. Several rows for a photo are averaged."""
    finder, missing = PhotoFinder(images), []
    rows: dict[str, list[Rating]] = {}
    cells = read_table(
        table, COLUMNS, optional=("arousal", "group"), headerless=PHOTO_NAME, encoding=encoding
    )
    for line, (name, valence, arousal, group) in cells:
        where = f"{table}, line {line}"
        values = _number(valence, "valence", where), _number(arousal, "arousal", where) if arousal else None
        path = finder.find(name) if name else None
        if path:
            rows.setdefault(path, []).append(Rating(path, group, *values))
        else:
            missing.append(name or f"(no name on line {line})")
    if not rows:
        raise PysentiError(f"{table}: none of its photos is under {images}")
    if missing:
        note(f"Skipped {len(missing):,} rows whose photos are not under {images}: {some_of(missing)}")
    return _grouped([_averaged(same) for same in rows.values()])


def held_out_groups(ratings: Sequence[Rating], share: float, seed: int) -> set[str]:
    groups = shuffled({rating.group for rating in ratings}, seed)
    return set(groups[: round(share * len(groups))])


def _number(cell: str, column: str, where: str) -> float:
    if (value := WORD_RATINGS.get(cell.lower(), finite_number(cell))) is None:
        raise PysentiError(f"{where}: the {column} is {cell!r}, not a number, positive, neutral or negative")
    return value


def _averaged(same: Sequence[Rating]) -> Rating:
    arousals = [rating.arousal for rating in same if rating.arousal is not None]
    return replace(
        same[0],
        valence=sum(rating.valence for rating in same) / len(same),
        arousal=sum(arousals) / len(arousals) if arousals else None,
    )


def _grouped(ratings: list[Rating]) -> list[Rating]:
    """With no group given, "Lake 3" and "Lake 7" are one. Names such as "photo 1" say nothing of the kind."""
    themes = [re.sub(r" +\d+$", "", PurePath(rating.path).stem) for rating in ratings]
    if len(set(themes)) < MIN_GROUPS:
        themes = [PurePath(rating.path).name for rating in ratings]
    return [replace(rating, group=rating.group or theme) for rating, theme in zip(ratings, themes)]
