"""From what users name (photos, folders and list files) to photos."""

from __future__ import annotations

import os
import re
import unicodedata
from itertools import chain, islice
from pathlib import Path
from typing import Callable, Iterable, Iterator

from pysenti.base.errors import PysentiError
from pysenti.base.tables import (
    MAX_TITLE_LINES,
    SEPARATORS,
    is_empty_row,
    is_header,
    note_title,
    peek_lines,
    read_table,
)
from pysenti.photos.decoding import Photo
from pysenti.photos.folders import PHOTO_SUFFIXES, photos_under

# Regular expressions.
SUFFIX = f"(?i:{'|'.join(map(re.escape, PHOTO_SUFFIXES))})"
PHOTO_NAME = f".+{SUFFIX}"
# What people call the column that names the photo, best first.
IMAGE_ALIASES = (
    *("image name", "file name", "image path", "file path", "path", "file", "photo", "picture", "img"),
    *("image file", "photo id", "image id"),
)
CAPTION_ALIASES = ("captions", "comment", "text", "sentence", "description")
LIST_COLUMNS = {"image": IMAGE_ALIASES, "rest": ()}
# Caffe's lists add a label, and a spreadsheet adds cells.
LIST_LINE = re.compile(rf'"?({PHOTO_NAME})"?(?:\s+-?\d+|\s*[{SEPARATORS}].*)?')


def find_photos(sources: Photo | Iterable[Photo]) -> list[Photo]:
    """Arrays pass through. A path that does not exist stays, to be reported as an unreadable photo."""
    is_single = isinstance(sources, (str, os.PathLike)) or getattr(sources, "ndim", 4) < 4
    photos: list[Photo] = []
    for source in [sources] if is_single else sources:  # type: ignore[union-attr]
        photos += photo_paths([source]) if isinstance(source, (str, os.PathLike)) else [source]  # type: ignore[list-item]
    return photos


def photo_paths(paths: Iterable[str | os.PathLike]) -> list[str]:
    photos = []
    for path in paths:
        found = list(_expand(os.fspath(path)))
        if not found:
            raise PysentiError(f"{path}: no photos in it")
        photos += found
    return photos


def _expand(path: str) -> Iterable[str]:
    if os.path.isdir(path):
        return photos_under(path)
    suffix = Path(path).suffix.lower() if os.path.exists(path) else ""
    if suffix in (".csv", ".tsv", ".txt", ".lst", ".list"):
        return (_locate(name, path) for name in dict.fromkeys(read_photo_list(Path(path))))
    return [path]


def read_photo_list(path: Path) -> Iterator[str]:
    """The names in a table's `image` column, or in a list of one a line."""
    top, lines = peek_lines(path)
    if path.suffix.lower() in (".csv", ".tsv") or any(
        is_header(line, LIST_COLUMNS, ["rest"]) for line in top
    ):
        rows = read_table(path, LIST_COLUMNS, optional=["rest"], free_text="rest", headerless=PHOTO_NAME)
        return (name for _, (name, _) in rows if name)
    lines = list_lines(path, lines, lambda line: os.path.exists(_locate(line, str(path))))
    return (match[1] if (match := LIST_LINE.fullmatch(line)) else line for _, line in lines)


def list_lines(
    path: Path, lines: Iterable[tuple[int, str]], names_a_file: Callable[[str], bool]
) -> Iterator[tuple[int, str]]:
    """The numbered lines of a list of photos, less space, empty rows, comments and a title."""
    rows = (
        (number, line.strip())
        for number, line in lines
        if not is_empty_row(line) and (not line.lstrip().startswith("# ") or names_a_file(line.strip()))
    )
    top = list(islice(rows, MAX_TITLE_LINES))
    first_photo = next((place for place, (_, line) in enumerate(top) if re.search(SUFFIX, line)), 0)
    for number, line in top[:first_photo]:
        if names_a_file(line):
            yield number, line
        else:
            note_title(path, number, line)
    yield from chain(top[first_photo:], rows)


def _locate(name: str, list_path: str) -> str:
    """A name is relative to its list or, if nothing is there, to the working directory.

    A list from Windows has backslashes, and macOS stores accents apart.
    """
    folder = os.path.dirname(list_path)
    if os.path.exists(beside_list := os.path.join(folder, name)):
        return beside_list
    slashed = name.replace("\\", "/")
    spellings = (name, slashed, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    places = (
        os.path.join(start, spelling) for spelling in dict.fromkeys(spellings) for start in (folder, "")
    )
    return next(filter(os.path.exists, places), beside_list)
