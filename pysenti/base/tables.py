"""The one reader of tables that users save, and CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Collection, Iterable, Iterator, Mapping, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.base.text_files import MAX_LINE, read_lines

SEPARATORS = "\t,;|"
MAX_TITLE_LINES = 50
FENCE = "```"  # around a table that was copied from Markdown
WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]00?)?")  # 3.0 is 3, but 3.000 may be three thousand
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
    top, lines = peek_lines(path, encoding)
    layout = _find_layout(path, top, columns, optional, headerless)
    separator, positions, width = layout.separator, layout.positions, layout.width
    open_ended = free_text is not None and dict(zip(columns, positions))[free_text] == width - 1
    lines = islice(lines, layout.lines_above, None)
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
        # Joined files repeat their header.
        if any(row) and row != layout.header and not line.startswith(FENCE):
            yield number, [_unguarded(cell) for cell in row] if "'" in line else row


def peek_lines(path: Path, encoding: str | None = None) -> tuple[list[str], Iterator[tuple[int, str]]]:
    """The lines among which a header or the first row is looked for, and a stream of all the lines."""
    lines = read_lines(path, encoding)
    top = list(islice(lines, MAX_TITLE_LINES))
    return [line for _, line in top], chain(top, lines)


def top_lines(path: Path, encoding: str | None = None) -> list[str]:
    return peek_lines(path, encoding)[0]


def splits_of(line: str) -> list[tuple[str, list[str]]]:
    """Each separator and the cells that it gives, the most cells first."""
    splits = ((separator, _split(line, separator)) for separator in SEPARATORS)
    return sorted(splits, key=lambda split: -len(split[1]))


def is_header(line: str, columns: Mapping[str, Sequence[str]], optional: Collection[str] = ()) -> bool:
    return any(_names_all(cells, columns, optional) for _, cells in splits_of(line))


def _names_all(cells: list[str], columns: Mapping[str, Sequence[str]], optional: Collection[str]) -> bool:
    positions = find_columns(cells, columns)
    return all(position is not None or name in optional for name, position in zip(columns, positions))


def is_empty_row(line: str) -> bool:
    """A spreadsheet saves one as separators alone, or as an empty pair of quotes."""
    return not line.strip().strip(f'{SEPARATORS}" ') or line.startswith(FENCE)


def note_title(path: Path, number: int, line: str) -> None:
    """For a line that might have been meant as a row, so that none is left out in silence."""
    note(f"{path}, line {number}: {line.strip()[:80]!r} is taken as a heading, and left out")


def whole_number(cell: str) -> int | None:
    """From 0 up, also as a spreadsheet writes it."""
    digits = WHOLE_NUMBER.fullmatch(cell)
    return int(digits[1]) if digits else None


def finite_number(cell: str) -> float | None:
    """Also with a decimal comma, or with the minus sign of typesetters."""
    with suppress(ValueError):
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        if math.isfinite(value):
            return value
    return None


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
        splits = splits_of(line)
        for separator, cells in splits:
            if _names_all(cells, columns, optional):
                positions = find_columns(cells, columns)
                header = ["" if position is None else cells[position] for position in positions]
                width = max(place for place, cell in enumerate(cells, 1) if cell)
                return Layout(separator, positions, header, width, index + 1)
        for separator, cells in sorted(
            splits, key=lambda split: (len(split[1][0]), SEPARATORS.index(split[0]))
        ):
            if headerless and len(cells) >= len(required) and re.fullmatch(headerless, cells[0]):
                for number, above in enumerate(top[:index], 1):
                    if sum(map(bool, _split(above, separator))) >= max(len(required), 2):
                        note_title(path, number, above)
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
