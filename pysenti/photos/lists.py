"""Lists of photos: a path on each line, Caffe's `path label` lines, or a table."""

from __future__ import annotations

import os
import re
from itertools import chain, islice
from pathlib import Path
from typing import Callable, Iterable, Iterator

from pysenti.base.errors import PysentiError
from pysenti.base.tables import (
    MAX_TITLE_LINES,
    SEPARATORS,
    find_columns,
    is_empty_row,
    is_header,
    note_title,
    peek_lines,
    read_table,
    top_lines,
    whole_number,
)
from pysenti.base.text_files import read_lines
from pysenti.photos.names import IMAGE_ALIASES, PHOTO_NAME, SUFFIX, locate

LIST_COLUMNS = {"image": IMAGE_ALIASES}
LABEL_COLUMNS = {"image": IMAGE_ALIASES, "label": ("label id", "class id", "class", "target")}
# Caffe's lists add a label to the name, and a spreadsheet adds cells.
NAME_FIRST = re.compile(rf'"?({PHOTO_NAME})"?(?:\s+-?\d+|\s*[{SEPARATORS}].*)?')
# A line of Caffe's list has spaces after a photo's name or before a number, and no separator in those places.
CAFFE_LINE = re.compile(rf'(?!.*{SUFFIX}"? *[{SEPARATORS}])(.*{SUFFIX} .+|[^\t]*[^\s{SEPARATORS}] +-?\d+)')
SEVERAL_LABELS = re.compile(rf"{SUFFIX}\s+\d+[\s,]+\d[\d\s,]*$")


def is_table(path: Path) -> bool:
    return bool({".csv", ".tsv"} & set(map(str.lower, path.suffixes[-2:]))) or any(
        is_header(line, LIST_COLUMNS) for line in top_lines(path)
    )


def read_photo_list(path: Path) -> Iterator[str]:
    """The names in a table's `image` column, or in a list of one a line."""
    if is_table(path):
        return (name for _, (name,) in read_table(path, LIST_COLUMNS, headerless=PHOTO_NAME, ragged=True))
    lines = _list_lines(path, read_lines(path), lambda line: os.path.exists(locate(line, path.parent, "")))
    return (match[1] if (match := NAME_FIRST.fullmatch(line)) else line for _, line in lines)


def labelled_photos(path: Path, root: str | Path, classes: int | None = None) -> Iterator[tuple[str, int]]:
    """Each row's photo and class number. Relative paths start at `root`."""
    for number, (name, label) in _labelled_rows(path, root):
        if not name:
            raise PysentiError(f"{path}, line {number}: a label with no photo")
        if (index := whole_number(label)) is None or (classes and index >= classes):
            found = f"the label {label!r}" if label else "no label"
            wanted = f"a class number, from 0{f' to {classes - 1}' if classes else ''}"
            raise PysentiError(f"{path}, line {number}: {name} has {found}; it needs {wanted}")
        has_one_spelling = name.isascii() and "\\" not in name  # which saves a look at the disk
        yield os.path.join(root, name) if has_one_spelling else locate(name, root), index


def _labelled_rows(path: Path, root: str | Path) -> Iterator[tuple[int, list[str]]]:
    top, lines = peek_lines(path)
    top = [line.strip() for line in top if not is_empty_row(line) and not line.startswith("# ")]
    rows = [line for line in top if re.search(SUFFIX, line)] or top
    if 2 * sum(bool(CAFFE_LINE.fullmatch(line)) for line in rows) < len(rows):
        yield from read_table(path, LABEL_COLUMNS, headerless=PHOTO_NAME)
        return
    for number, line in _list_lines(path, lines, lambda line: os.path.isfile(locate(_cells(line)[0], root))):
        if SEVERAL_LABELS.search(line):
            raise PysentiError(f"{path}, line {number}: several labels; repeat the photo on a line for each")
        if not (number <= MAX_TITLE_LINES and find_columns(line.split(), LABEL_COLUMNS) == [0, 1]):
            yield number, _cells(line)


def _cells(line: str) -> list[str]:
    name, label = [*line.rsplit(maxsplit=1), ""][:2]
    return [name.strip('"'), label]


def _list_lines(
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
