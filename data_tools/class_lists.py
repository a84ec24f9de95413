"""The lists that a classifier trains on: classes.txt, and train.txt, val.txt and test.txt in Caffe's form."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import write_text
from pysenti.base.progress import note
from pysenti.base.tables import (
    SEPARATORS,
    is_empty_row,
    is_header,
    note_title,
    read_table,
    splits_of,
    top_lines,
)
from pysenti.base.text_files import limited_labels, read_lines

COLUMN = {"class": ("class name", "classes", "label", "labels", "style", "styles", "term", "terms", "name")}


def class_name(text: str) -> str:
    """With single spaces, and with accents composed, since macOS stores them apart."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_classes(path: Path) -> tuple[str, ...]:
    """One name a line, or a table's `class` column."""
    names = limited_labels(map(class_name, _names(path)), path)
    repeated = [name for name, times in Counter(map(str.casefold, names)).items() if times > 1]
    if repeated:
        raise PysentiError(f"{path}: the class {repeated[0]!r} is there twice")
    if len(names) < 2:
        raise PysentiError(f"{path}: a list of classes needs two names or more, one a line")
    return tuple(names)


def _names(path: Path) -> Iterator[str]:
    top = [(number, line) for number, line in enumerate(top_lines(path), 1) if _has_a_name(line)]
    # Further down, a word such as "label" is a class.
    for place, (_, line) in enumerate(top[:2]):
        if is_header(line, COLUMN):
            if sum(map(bool, splits_of(line)[0][1])) == 1:
                for above in top[: place + 1]:
                    note_title(path, *above)
            return (name for _, (name,) in read_table(path, COLUMN))
    numbers = [number for number, _ in top[:3]]
    if len(numbers) == 3 and numbers[1] > numbers[0] + 1 and numbers[2] == numbers[1] + 1:
        raise PysentiError(
            f"{path}, line {numbers[0]}: {top[0][1].strip()[:80]!r} could be a title or the first class; "
            "delete that line, or the empty one below it"
        )
    return (_only_cell(path, number, line) for number, line in read_lines(path) if _has_a_name(line))


def _only_cell(path: Path, number: int, line: str) -> str:
    """Outside a table a name may have commas, as ImageNet's do."""
    name = line.strip().rstrip(SEPARATORS)
    if quoted := re.fullmatch('"([^"]*)"', name):
        return quoted[1]
    if path.suffix.lower() in (".csv", ".tsv") and set(name) & set(SEPARATORS):
        raise PysentiError(f"{path}, line {number}: several cells, and no header names the column class")
    return name


def _has_a_name(line: str) -> bool:
    return not is_empty_row(line) and not line.startswith(("# ", "sep="))


def write_class_lists(
    out: Path,
    classes: Sequence[str],
    labels: Mapping[str, Sequence[str]],
    splits: Mapping[str, Sequence[str]],
) -> str:
    """Section 3.1 of Shin et al.: train repeats a photo for each label; the others take photos with one.

    Returns a summary.
    """
    index = {name: number for number, name in enumerate(classes)}
    trained = {label for photo in splits["train"] for label in labels[photo]}
    if empty := [name for name in classes if name not in trained]:
        note(f"Empty classes, with no training photo: {len(empty)} of {len(classes)} ({some_of(empty, 20)})")
    write_text(out / "classes.txt", "".join(f"{name}\n" for name in classes))
    summary = []
    for split, members in splits.items():
        photos = [photo for photo in members if split == "train" or len(labels[photo]) == 1]
        rows = [f"{photo} {index[label]}\n" for photo in photos for label in labels[photo]]
        if not rows:
            note(f"{split}.txt is empty: there are too few photos with one label.")
        write_text(out / f"{split}.txt", "".join(rows))
        several = len(members) - len(photos)
        left_out = f" ({several:,} with several labels left out)" if several else ""
        summary.append(f"{split}: {len(photos):,} photos, {len(rows):,} rows{left_out}")
    return "\n".join(summary)
