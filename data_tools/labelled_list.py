"""Lists of photos with class numbers: Caffe's `path label` lines, or an `image,label` table."""

from __future__ import annotations

import os
import re
from itertools import chain, islice
from pathlib import Path
from typing import Iterator

from pysenti.errors import PysentiError
from pysenti.photo_lists import IMAGE_ALIASES, PHOTO_NAME, PHOTO_SUFFIXES
from pysenti.tables import MAX_TITLE_LINES, SEPARATORS, find_columns, read_table
from pysenti.text_files import read_lines

COLUMNS = {"image": IMAGE_ALIASES, "label": ("label id", "class id", "class", "target")}
CLASS_NUMBER = re.compile(r"(\d{1,9})(?:[.,]00?)?")  # 3.0 is 3, but 3.000 may be three thousand
SUFFIX = f"(?i:{'|'.join(map(re.escape, PHOTO_SUFFIXES))})"
# A line of Caffe's list has spaces after a photo's name or before a number, and no separator in those places.
LIST_LINE = re.compile(rf'(?!.*{SUFFIX}"? *[{SEPARATORS}])(.*{SUFFIX} .+|[^\t]*[^\s{SEPARATORS}] +-?\d+)')
SEVERAL_LABELS = re.compile(rf"{SUFFIX}\s+\d+[\s,]+\d[\d\s,]*$")


def read_labelled_list(path: Path, root: Path | None = None) -> list[tuple[str, int]]:
    """(photo, label) pairs in the file's order. Relative paths start at `root`, or else the list's folder."""
    folder = os.fspath(root or path.parent)
    pairs = []
    for number, (name, label) in _rows(path):
        if not name:
            raise PysentiError(f"{path}, line {number}: a label with no photo")
        if not (digits := CLASS_NUMBER.fullmatch(label)):
            found = f"the label {label!r}" if label else "no label"
            raise PysentiError(f"{path}, line {number}: {name} has {found}; it needs a class number, from 0")
        pairs.append((os.path.join(folder, name.replace("\\", "/")), int(digits[1])))
    if not pairs:
        raise PysentiError(f"{path}: lists no photos")
    return pairs


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    stripped = ((number, line.strip()) for number, line in read_lines(path))
    lines = ((number, line) for number, line in stripped if line and not line.startswith("# "))
    top = list(islice(lines, MAX_TITLE_LINES))
    if 2 * sum(bool(LIST_LINE.fullmatch(line)) for _, line in top) < max(len(top), 1):
        yield from read_table(path, COLUMNS, headerless=PHOTO_NAME)
        return
    if find_columns(top[0][1].split(), COLUMNS) == [0, 1]:
        del top[0]
    for number, line in chain(top, lines):
        if SEVERAL_LABELS.search(line):
            raise PysentiError(f"{path}, line {number}: several labels; repeat the photo on a line for each")
        name, label = [*line.rsplit(maxsplit=1), ""][:2]
        yield number, [name.strip('"'), label]
