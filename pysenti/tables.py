"""The one reader of tables that users save, and CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Collection, Iterable, Iterator, Mapping, Sequence

from pysenti.errors import PysentiError
from pysenti.text_files import MAX_LINE, read_lines

SEPARATORS = "\t,;|"
MAX_TITLE_LINES = 50
FORMULA = re.compile(r"'*\s*[=+@-]")
STRICT_DIALECTS = {
    separator: csv.reader([], delimiter=separator, skipinitialspace=True, strict=True).dialect
    for separator in SEPARATORS
}

csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))


@dataclass(frozen=True)
class Layout:
    separator: str
    positions: list[int | None]  # of the wanted columns
    header: list[str]  # empty if the table has none
    width: int
    lines_above: int


def read_table(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    *,
    optional: Collection[str] = (),
    free_text: str | None = None,
    headerless: str | None = None,
    encoding: str | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """Stream each row's line number and its cells, in the order of `columns`, less the space around them.

    `columns` maps each wanted name to its aliases, best first. An `optional` one that is absent gives "".
    If the column `free_text` is the file's last, separators in it need no quotes.
    A table with no header is read in the order of `columns` if its first cell matches the regular
    expression `headerless`.
    """
    lines = read_lines(path, encoding)
    top = list(islice(lines, MAX_TITLE_LINES))
    layout = _find_layout(path, [line for _, line in top], columns, optional, headerless)
    separator, positions, width = layout.separator, layout.positions, layout.width
    open_ended = free_text is not None and dict(zip(columns, positions))[free_text] == width - 1
    lines = chain(top[layout.lines_above :], lines)
    for number, line in lines:
        cells = _split_quoted(path, number, line, lines, separator) if '"' in line else line.split(separator)
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif len(cells) > width and "".join(cells[width:]).strip():
            if not open_ended:
                raise PysentiError(
                    f"{path}, line {number}: {len(cells)} cells where the table has {width} columns; "
                    f"put double quotes around a cell that has {separator!r} in it"
                )
            cells[width - 1] = separator.join(cells[width - 1 :])
        row = ["" if position is None else cells[position].strip() for position in positions]
        if any(row) and row != layout.header:  # joined files repeat their header
            yield number, [_unguarded(cell) for cell in row] if "'" in line else row


def find_columns(names: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[int | None]:
    """Where each wanted column is among `names`, whatever their case, spaces and punctuation."""
    plain = [_plain(name) for name in names]
    return [
        next((plain.index(alias) for alias in map(_plain, (name, *aliases)) if alias in plain), None)
        for name, aliases in columns.items()
    ]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find_layout(
    path: Path,
    top: list[str],
    columns: Mapping[str, Sequence[str]],
    optional: Collection[str],
    headerless: str | None,
) -> Layout:
    required = [name for name in columns if name not in optional]
    for index, line in enumerate(top):
        splits = {separator: _split(line, separator) for separator in SEPARATORS}
        for separator, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            positions = find_columns(cells, columns)
            if all(position is not None or name in optional for name, position in zip(columns, positions)):
                header = ["" if position is None else cells[position] for position in positions]
                width = max(place for place, cell in enumerate(cells, 1) if cell)
                return Layout(separator, positions, header, width, index + 1)
        for separator, cells in sorted(splits.items(), key=lambda split: len(split[1][0])):
            if headerless and len(cells) >= len(required) and re.fullmatch(headerless, cells[0]):
                return Layout(separator, list(range(len(columns))), [], len(columns), index)
    first = next((line.strip() for line in top if line.strip()), None)
    if first is None:
        raise PysentiError(f"{path}: the file is empty")
    raise PysentiError(f"{path}: no header names the columns {', '.join(required)}; it starts {first[:80]!r}")


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells] or [""]


def _split_quoted(
    path: Path, number: int, line: str, following: Iterator[tuple[int, str]], separator: str
) -> list[str]:
    """Split a row that may go on in the following lines."""
    size = 0

    def row_lines() -> Iterator[str]:
        nonlocal size
        yield line
        size = len(line)
        for _, more in following:
            size += len(more)
            if size > MAX_LINE:
                return
            yield more

    with suppress(csv.Error):
        return next(csv.reader(row_lines(), STRICT_DIALECTS[separator]))
    if size:
        raise PysentiError(
            f"{path}, line {number}: a cell opens with a double quote and does not end with one"
        )
    return _split(line, separator)  # such as: "Wow" is the word


def spreadsheet_safe(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula. `read_table` undoes it."""
    return f"'{text}" if FORMULA.match(text) else text


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """The rows as CSV. Text cells are made safe for spreadsheets; numbers stay numbers."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [spreadsheet_safe(re.sub(r"\r\n?", "\n", cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    return buffer.getvalue()
