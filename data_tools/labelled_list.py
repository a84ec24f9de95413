"""Lists of photos with class numbers: Caffe's `path label` lines, or an `image,label` table."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterator

from pysenti.base.errors import PysentiError
from pysenti.base.tables import (
    MAX_TITLE_LINES,
    SEPARATORS,
    find_columns,
    is_empty_row,
    peek_lines,
    read_table,
    whole_number,
)
from pysenti.photos.finding import IMAGE_ALIASES, PHOTO_NAME, SUFFIX, list_lines

COLUMNS = {"image": IMAGE_ALIASES, "label": ("label id", "class id", "class", "target")}
# A line of Caffe's list has spaces after a photo's name or before a number, and no separator in those places.
LIST_LINE = re.compile(rf'(?!.*{SUFFIX}"? *[{SEPARATORS}])(.*{SUFFIX} .+|[^\t]*[^\s{SEPARATORS}] +-?\d+)')
SEVERAL_LABELS = re.compile(rf"{SUFFIX}\s+\d+[\s,]+\d[\d\s,]*$")


def read_labelled_list(path: Path, root: Path | None = None) -> list[tuple[str, int]]:
    """(photo, label) pairs in the file's order. Relative paths start at `root`, or else the list's folder."""
    folder = os.fspath(root or path.parent)
    pairs = []
    for number, (name, label) in _rows(path, folder):
        if not name:
            raise PysentiError(f"{path}, line {number}: a label with no photo")
        if (index := whole_number(label)) is None:
            found = f"the label {label!r}" if label else "no label"
            raise PysentiError(f"{path}, line {number}: {name} has {found}; it needs a class number, from 0")
        pairs.append((os.path.join(folder, name.replace("\\", "/")), index))
    if not pairs:
        raise PysentiError(f"{path}: lists no photos")
    return pairs


def _rows(path: Path, folder: str) -> Iterator[tuple[int, list[str]]]:
    top, lines = peek_lines(path)
    if _is_table(top):
        yield from read_table(path, COLUMNS, headerless=PHOTO_NAME)
        return
    lines = list_lines(path, lines, lambda line: os.path.isfile(os.path.join(folder, _cells(line)[0])))
    for number, line in lines:
        if SEVERAL_LABELS.search(line):
            raise PysentiError(f"{path}, line {number}: several labels; repeat the photo on a line for each")
        if not (number <= MAX_TITLE_LINES and find_columns(line.split(), COLUMNS) == [0, 1]):
            yield number, _cells(line)


def _is_table(top: list[str]) -> bool:
    top = [line.strip() for line in top if not is_empty_row(line) and not line.startswith("# ")]
    rows = [line for line in top if re.search(SUFFIX, line)] or top
    return 2 * sum(bool(LIST_LINE.fullmatch(line)) for line in rows) < max(len(rows), 1)


def _cells(line: str) -> list[str]:
    name, label = [*line.rsplit(maxsplit=1), ""][:2]
    return [name.strip('"'), label]
