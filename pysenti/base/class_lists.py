"""Lists of class names, as people write them."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Iterator, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.base.tables import (
    SEPARATORS,
    is_empty_row,
    is_header,
    is_total_row,
    note_title,
    note_total,
    read_table,
    splits_of,
    top_lines,
)
from pysenti.base.text_files import limited_labels, read_json, read_lines

COLUMN = {
    "class": (
        "class name",
        "classes",
        "label",
        "labels",
        "style",
        "styles",
        "term",
        "terms",
        "anp",
        "anps",
        "concept",
        "category",
        "name",
    )
}
MOST_TITLE_LINES = 4
LONGEST_ROW = 2000  # characters: looking for figures takes quadratic time
TITLE_WORDS = re.compile(
    r"(?i)\b(class(es| names?)|labels?|styles|categories|names|terms|concepts|anps"
    r"|list|photos|images|dataset)\b"
)
FIGURES_AFTER = re.compile(rf'(?:[{SEPARATORS}][ "]*[-+\N{{MINUS SIGN}}]?\d[\d.eE+%-]*[ "]*)+$')


def class_name(text: str) -> str:
    """With single spaces, and with accents composed, since macOS stores them apart."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_class_names(path: Path) -> list[str]:
    """One name a line, or a table's `class` column, or its first where the others hold figures.

    A .json file is a list of names, as DeepSentiBank's classes.json is.
    """
    if path.suffix.lower() != ".json":
        return limited_labels(map(class_name, _names(path)), path)
    names = read_json(path)
    if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
        raise PysentiError(f'{path}: not a list of names, such as ["old house", "happy dog"]')
    return limited_labels(map(class_name, names), path)


def read_classes(path: Path) -> tuple[str, ...]:
    """Two or more different names."""
    names = read_class_names(path)
    repeated = [name for name, times in Counter(map(str.casefold, names)).items() if times > 1]
    if repeated:
        raise PysentiError(f"{path}: the class {repeated[0]!r} is there twice")
    if len(names) < 2:
        raise PysentiError(f"{path}: a list of classes needs two names or more, one a line")
    return tuple(names)


def without_title(labels: Sequence[str], count: int, path: Path) -> list[str]:
    """A net's labels, less a title or a total that makes them more than its `count` classes."""
    labels = list(labels)
    if len(labels) > count and is_total_row(labels[-1]):
        note(f"{path}: {labels.pop()[:80]!r} is taken as a total, and left out")
    above = len(labels) - count
    if 0 < above <= MOST_TITLE_LINES and _is_like_a_title(labels[0], labels[above:]):
        note(f"{path}: {' '.join(labels[:above])[:80]!r} is taken as a heading, and left out")
        return labels[above:]
    return labels


def _is_like_a_title(first: str, names: Sequence[str]) -> bool:
    if first.endswith(":") or first.startswith("# "):
        return True
    if TITLE_WORDS.search(first) and not any(map(TITLE_WORDS.search, names)):
        return True
    surplus_words = len(first.split()) - max((len(name.split()) for name in names), default=0)
    alone_has_a_capital = not any(name[:1].isupper() for name in names)
    return first[:1].isupper() and (surplus_words > 1 or (alone_has_a_capital and " " in first))


def _names(path: Path) -> Iterator[str]:
    top = [(number, line) for number, line in enumerate(top_lines(path), 1) if _has_a_name(line)]
    numbers = [0, *(number for number, _ in top)]
    for place, (number, line) in enumerate(top[: MOST_TITLE_LINES + 1]):
        is_alone = sum(map(bool, splits_of(line)[0][1])) == 1
        # Further down, a word such as "label" is a class, unless an empty line parts it from a title.
        is_below_a_title = number > numbers[place] + 1 and place < len(top) - 2 and top[0][1][0].isupper()
        if is_header(line, COLUMN) and (place < 2 or not is_alone or is_below_a_title):
            for above in top[: place + 1] if is_alone else ():
                note_title(path, *above)
            return (name for _, (name,) in read_table(path, COLUMN))
    gaps = [place for place in range(1, len(top)) if numbers[place + 1] > numbers[place] + 1]
    names = [line.strip().strip(f'{SEPARATORS}"') for _, line in top]
    stands_apart = (
        len(gaps) == 1
        and gaps[0] <= min(MOST_TITLE_LINES, len(top) - 2)
        and (gaps[0] == 1 or " " in names[0])
    )
    is_a_row = all(len(line) < LONGEST_ROW and FIGURES_AFTER.search(line.strip()) for _, line in top)
    if len(top) > 2 and not is_a_row and (stands_apart or _is_like_a_title(names[0], names[1:])):
        raise PysentiError(
            f"{path}, line {top[0][0]}: {names[0][:80]!r} could be a title or the first class; "
            "delete a title, or put a line that says 'class' above the first class"
        )
    return _lines(path)


def _lines(path: Path) -> Iterator[str]:
    total = None
    for number, line in read_lines(path):
        if _has_a_name(line):
            if total:  # only the last line is a total
                yield _only_cell(path, *total)
            if not (total := (number, line) if is_total_row(line) else None):
                yield _only_cell(path, number, line)
    if total:
        note_total(path, *total)


def _only_cell(path: Path, number: int, line: str) -> str:
    """Outside a table a name may have commas, as ImageNet's do."""
    name = line.strip().rstrip(SEPARATORS)
    is_table = path.suffix.lower() in (".csv", ".tsv")
    if (is_table or "\t" in name) and len(name) < LONGEST_ROW:
        name = FIGURES_AFTER.sub("", name)
    if quoted := re.fullmatch('"([^"]*)"', name):
        return quoted[1]
    if is_table and set(name) & set(SEPARATORS):
        raise PysentiError(f"{path}, line {number}: several cells, and no header names the column class")
    return name


def _has_a_name(line: str) -> bool:
    return not is_empty_row(line) and not line.startswith(("# ", "sep="))
