"""The one reader of tables that users save, and CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import math
import re
import unicodedata
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Collection, Iterable, Iterator, Mapping, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.base.text_files import MAX_LINE, read_lines

SEPARATORS = "\t,;|"
MAX_TITLE_LINES = 50
FENCE = "```"  # around a table that was copied from Markdown
WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]00?)?")  # 3.0 is 3, but 3.000 may be three thousand
LARGE_NUMBER = re.compile(r"(\d{1,3}(?:[,.'\s]\d{3}){1,9}|\d{1,30})(?:\.0)?")
EXPONENT = re.compile(r"\d(\.\d{1,18})?[Ee]\+[01]\d")  # as NumPy saves any number
TOTAL_ROW = re.compile(
    r"""[\s,;|"]*(?:(?i:grand total|totals?:)|Totals?|TOTALS?|Sum|totals?(?=[\t,;|]+"?\d{2}))"""
    r"""(?:[\s,;|":(][\d\s,;|".:%()+-]*(?:(?<=\d )\w+[\s,;|")]*)?)?"""
)
# An address, a file's name, an id.
KEY_CELLS = [
    re.compile(kind)
    for kind in (r"https?://\S+", r"[^:]*\w\.(?i:jpe?g|png|gif|bmp|webp|tiff?|heic)(#\d+)?", r"\d+")
]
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
    first_lines: list[str]  # of the rows

    def first_rows(self) -> list[list[str]]:
        return [_split(line, self.separator) for line in self.first_lines if not is_empty_row(line)]


def read_table(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    *,
    optional: Collection[str] = (),
    free_text: str | None = None,
    headerless: str | None = None,
    ragged: bool = False,
    encoding: str | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """Stream each row's line number and its cells, in the order of `columns`, less the space around them.

    `columns` maps each wanted name to its aliases, best first. An `optional` one that is absent gives "".
    If the column `free_text` is the file's last, separators in it need no quotes.
    A table with no header is read in the order of `columns` if its first cell matches the regular
    expression `headerless`. With `ragged`, any cells may follow a first and only wanted column.
    """
    top, lines = peek_lines(path, encoding)
    layout = _find_layout(path, top, columns, optional, headerless)
    text_place = dict(zip(columns, layout.positions))[free_text] if free_text else None
    ragged = ragged and layout.positions == [0] and (layout.width > 1 or not layout.header)
    yield from _rows(path, lines, layout, text_place, ragged)


def read_whole_table(
    path: Path, key: str, aliases: Sequence[str], headerless: str
) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Stream each row's line number, its cell of the column `key`, and its other cells by their names.

    The key column is among them if the file calls it otherwise. A column with no name is called
    column3 if it is the third. A second column named x is called x.1.
    """
    top, lines = peek_lines(path)
    layout = _find_layout(path, top, {key: aliases}, (), headerless)
    place, header = layout.positions[0] or 0, layout.header
    if not header:
        width = max(map(_width, layout.first_rows()))
        above = _split(top[layout.lines_above - 1], layout.separator) if layout.lines_above else []
        header = above if _width(above) >= max(width, 2) else [""] * width  # in words that we do not know
    names: list[str] = []
    for number, name in enumerate(header[: max(_width(header), 1) if any(header) else None], 1):
        name = name or f"column{number}"
        spellings = chain([name], (f"{name}.{times}" for times in count(1)))
        names.append(next(spelling for spelling in spellings if spelling not in names))
    is_plain = not any(header) or _plain(names[place]) == key
    layout = replace(layout, positions=list(range(len(names))), width=len(names))
    for number, cells in _rows(path, lines, layout, None, False):
        row = dict(zip(names, cells))
        yield number, row.pop(names[place]) if is_plain else row[names[place]], row


def _rows(
    path: Path, lines: Iterator[tuple[int, str]], layout: Layout, text_place: int | None, ragged: bool
) -> Iterator[tuple[int, list[str]]]:
    separator, positions, width = layout.separator, layout.positions, layout.width
    open_ended = text_place == width - 1
    if open_ended and _has_unnamed_column(path, layout):
        open_ended, ragged = False, True
    usual_cells = max(len(layout.header), width, min(map(len, layout.first_rows()), default=0))
    header = ["" if place is None else layout.header[place] for place in positions] if layout.header else []
    total = None
    for number, line, cells in _split_rows(path, islice(lines, layout.lines_above, None), separator, width):
        if not open_ended and not ragged and (len(cells) > width or text_place is not None):
            _check_commas(path, number, cells, layout, text_place, usual_cells)
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif open_ended and len(cells) > width and "".join(cells[width:]).strip():
            cells[width - 1] = separator.join(cells[width - 1 :])
        row = ["" if position is None else cells[position].strip() for position in positions]
        is_total = is_total_row(line)
        # Joined files repeat their header.
        if (any(row) or is_total) and row != header and not line.startswith(FENCE):
            if total and any(total[2]):  # only the last row is a total: elsewhere the word may be a name
                yield total[0], total[2]
            total = (number, line, row) if is_total else None
            if not total:
                yield number, [_unguarded(cell) for cell in row] if "'" in line else row
    if total:
        note_total(path, *total[:2])


def _has_unnamed_column(path: Path, layout: Layout) -> bool:
    """Whether what follows the last column's sentences is a column, and not the rest of each sentence."""
    rows, width, separator = layout.first_rows(), layout.width, layout.separator
    if len(set(map(len, rows))) != 1 or not any(" " in row[width - 1] for row in rows if _width(row) > width):
        return False
    if separator == "\t":
        return True
    if len(rows) < 2 or any(line.split(separator)[-1].startswith(" ") for line in layout.first_lines):
        return False
    raise PysentiError(
        f"{path}, line {layout.lines_above + 1}: every row has {len(rows[0])} cells, not {width}; "
        f"name each column in a header, or put double quotes around a cell that has {separator!r} in it"
    )


def _check_commas(
    path: Path, number: int, cells: list[str], layout: Layout, text_place: int | None, usual_cells: int
) -> None:
    """A separator in a cell without quotes pushes the cells after it into the wrong columns."""
    width, separator = layout.width, layout.separator
    # In a sentence a space follows a comma. Between cells it follows all of them, or none.
    spaced = [cell.startswith(" ") for cell in cells[1:] if cell.strip()]
    has_prose = separator in ",;" and any(spaced) and not all(spaced)
    is_shifted = (
        len(cells) > usual_cells and cells[width - 1].strip() and (has_prose or text_place is not None)
    )
    if is_shifted or "".join(cells[width:]).strip():
        cause = f"{len(cells)} cells where the table has {width} columns"
    elif has_prose and text_place is not None and _goes_on(*[*cells, "", ""][text_place : text_place + 2]):
        cause = f"the text {cells[text_place].strip()[:60]!r} seems to go on in the next column"
    else:
        return
    raise PysentiError(
        f"{path}, line {number}: {cause}; put double quotes around a cell that has {separator!r} in it"
    )


def _goes_on(text: str = "", following: str = "") -> bool:
    return not text.startswith(" ") and following.startswith(" ") and not following.isspace()


def _width(cells: Sequence[str]) -> int:
    """Less the empty cells at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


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


def is_total_row(line: str) -> bool:
    """The word, and at most some figures."""
    return bool(TOTAL_ROW.fullmatch(line))


def note_total(path: Path, number: int, line: str) -> None:
    note(f"{path}, line {number}: {line.strip()[:80]!r} is taken as a total, and left out")


def whole_number(cell: str) -> int | None:
    """From 0 up, also as a spreadsheet writes it."""
    if digits := WHOLE_NUMBER.fullmatch(cell):
        return int(digits[1])
    return int(float(cell)) if EXPONENT.fullmatch(cell) and float(cell).is_integer() else None


def large_number(cell: str) -> int | None:
    """As `whole_number`, for counts and ids, where 3.000 and 3,000 can only be three thousand."""
    digits = LARGE_NUMBER.fullmatch(cell)
    return int(re.sub(r"\D", "", digits[1])) if digits else whole_number(cell)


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
    return "".join(char for char in name.casefold() if unicodedata.category(char)[0] in "LMN")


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
                return Layout(separator, positions, cells, _width(cells), index + 1, top[index + 1 :])
        for separator, cells in sorted(
            splits, key=lambda split: (len(split[1][0]), SEPARATORS.index(split[0]))
        ):
            if headerless and len(cells) >= len(required) and re.fullmatch(headerless, cells[0]):
                for number, above in enumerate(top[:index], 1):
                    _check_heading(path, number, above, separator, columns, required)
                return Layout(separator, list(range(len(columns))), [], len(columns), index, top[index:])
    first = next((line.strip() for line in top if line.strip()), None)
    if first is None:
        raise PysentiError(f"{path}: the file is empty")
    raise PysentiError(f"{path}: no header names the columns {', '.join(required)}; it starts {first[:80]!r}")


def _check_heading(
    path: Path,
    number: int,
    line: str,
    separator: str,
    columns: Mapping[str, Sequence[str]],
    required: list[str],
) -> None:
    """Above rows that are read by position, a heading may not give a known column another place."""
    cells = _split(line, separator)
    if sum(map(bool, cells)) < max(len(required), 2):
        return
    found = dict(zip(columns, find_columns(cells, columns)))
    if any(place not in (None, usual) for usual, place in enumerate(found.values())):
        missing = ", ".join(name for name in required if found[name] is None)
        raise PysentiError(f"{path}, line {number}: the header {line.strip()[:80]!r} has no column {missing}")
    note_title(path, number, line)


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells] or [""]


def _split_rows(
    path: Path, lines: Iterator[tuple[int, str]], separator: str, width: int
) -> Iterator[tuple[int, str, list[str]]]:
    """Each row's first line, with its number, and the row's cells. A quoted cell may span lines."""
    given_back: deque[tuple[int, str]] = deque()

    def take() -> tuple[int, str] | None:
        return given_back.popleft() if given_back else next(lines, None)

    while first := take():
        number, line = first
        if '"' not in line:
            yield number, line, line.split(separator)
            continue
        cells, further = _split_quoted(line, iter(take, None), separator)
        spanned = [line, *(more for _, more in further if not is_empty_row(more))]
        has_lost_cells = cells is None or len(spanned) > 1 or len(cells) < width
        if has_lost_cells and separator == "\t" and _are_rows(spanned, separator, width):
            given_back.extendleft(reversed(further))  # most programs that write tabs quote nothing
            cells = line.split(separator)
        elif cells is None:
            raise PysentiError(
                f"{path}, line {number}: a cell opens with a double quote and does not end with one"
            )
        elif len(spanned) > 1 and _are_rows(spanned, separator, width):
            raise PysentiError(
                f"{path}, line {number}: a double quote opens a cell that takes in the rows up to line "
                f'{further[-1][0]}; delete the quote, or write the cell as """text"'
            )
        yield number, line, cells


def _split_quoted(
    line: str, following: Iterator[tuple[int, str]], separator: str
) -> tuple[list[str] | None, list[tuple[int, str]]]:
    """The cells, or None if a quote is left open, and the further lines that it took to find out."""
    further = []
    is_open = False

    def row_lines() -> Iterator[str]:
        nonlocal is_open
        yield line
        is_open, size = True, len(line)
        for more in following:
            further.append(more)
            if (size := size + len(more[1])) > MAX_LINE:
                return
            yield more[1]

    with suppress(csv.Error):
        return next(csv.reader(row_lines(), STRICT_DIALECTS[separator])), further
    return None if is_open else _split(line, separator), further  # such as: "Wow" is the word


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether each line would be a row if quotes were text: it fills the table, or has a photo or an id."""
    rows = [line.split(separator) for line in lines]
    if separator == "\t" and width > 1 and all(len(row) == width for row in rows):
        return True
    return len(rows) > 1 and any(
        all(kind.fullmatch(cell.strip().strip('"')) for cell in column)
        for column in (*zip(*rows), [row[-1] for row in rows])
        for kind in KEY_CELLS
        if min(map(len, rows)) >= min(width, 2)
    )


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
