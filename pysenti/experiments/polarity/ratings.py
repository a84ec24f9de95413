"""People's ratings of photos: a table of image, valence and, if known, arousal and group."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Iterator, Sequence

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.base.tables import finite_number, read_table, splits_of, top_lines
from pysenti.photos.lists import labelled_photos
from pysenti.photos.names import IMAGE_ALIASES, PHOTO_NAME, PhotoFinder
from pysenti.photos.splits import shuffled

COLUMNS = {
    "image": ["photo", "file", "filename", "path", "image_name", "name", "theme", *IMAGE_ALIASES],
    "valence": ["valence_mean", "sentiment", "polarity", "rating", "score", "label"],
    "arousal": ["arousal_mean", "energy"],
    "group": ["album", "series"],
    "fold": [],
    "agreeing": [],  # how many of the raters gave the valence, as in our layout of Twitter's labels
}
OPTIONAL = ("arousal", "group", "fold", "agreeing")
# amt_result.csv of You et al.: the photo, its raters, and how many called it negative and positive.
VOTES = {"rated photo": (), "all votes": (), "votes against": (), "votes for": ()}
WORD_RATINGS = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}
MIN_GROUPS = 10


@dataclass(frozen=True)
class Rating:
    path: str  # absolute
    group: str  # photos that are alike, and so stay on one side of every split
    valence: float
    arousal: float | None
    fold: str = ""


def read_ratings(table: Path, images: Path, encoding: str | None = None) -> list[Rating]:
    """One for each photo that is there. Several rows for a photo are averaged."""
    finder, missing = PhotoFinder(images), []
    rows: dict[str, list[Rating]] = {}
    for line, name, rating in _rows(table, images, encoding):
        path = finder.find(name) if name else None
        if path:
            rows.setdefault(path, []).append(replace(rating, path=path))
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


def _rows(table: Path, images: Path, encoding: str | None) -> Iterator[tuple[int, str, Rating]]:
    """Each row's line, its photo's name, and its rating with no path."""
    top = [line.strip() for line in top_lines(table, encoding) if re.match(PHOTO_NAME, line)]
    if top and all(re.fullmatch(rf"{PHOTO_NAME} +\d+", line) for line in top):
        for line, (path, label) in enumerate(labelled_photos(table, images), 1):
            yield line, os.path.relpath(path, images), Rating("", "", label, None)
    elif top and all(_is_votes(splits_of(line)[0][1]) for line in top):
        for line, (name, *cells) in read_table(table, VOTES, headerless=PHOTO_NAME, encoding=encoding):
            raters, negative, positive = (_number(cell, "count", f"{table}, line {line}") for cell in cells)
            yield line, name, Rating("", "", (positive - negative) / (raters or 1), None)
    else:
        yield from _table_rows(table, encoding)


def _is_votes(cells: Sequence[str]) -> bool:
    counts = [int(cell) for cell in cells[1:] if cell.isdecimal()]
    return len(cells) == 4 and len(counts) == 3 and counts[0] == counts[1] + counts[2]


def _table_rows(table: Path, encoding: str | None) -> Iterator[tuple[int, str, Rating]]:
    rows = list(read_table(table, COLUMNS, optional=OPTIONAL, headerless=PHOTO_NAME, encoding=encoding))
    raters = max((finite_number(cells[-1]) or 0 for _, cells in rows), default=0)
    for line, (name, valence, arousal, group, fold, agreeing) in rows:
        where = f"{table}, line {line}"
        value = _number(valence, "valence", where)
        if agreeing and raters and valence.lower() in WORD_RATINGS:
            value *= max(2 * _number(agreeing, "number agreeing", where) / raters - 1, 0)
        yield (
            line,
            name,
            Rating("", group, value, _number(arousal, "arousal", where) if arousal else None, fold),
        )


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
