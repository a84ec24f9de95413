"""Results as the bytes of a file: CSV, JSON Lines or Parquet."""

from __future__ import annotations

import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping, Sequence

from pysenti.base.batching import batches
from pysenti.base.files import staged, write_bytes
from pysenti.base.tables import csv_text

# Text that a number gives back, trailing zeros aside. 007 and an id of 19 digits are not numbers.
NUMBER = re.compile(r"(?=.{1,16}$)-?(0|[1-9][0-9]*)(\.[0-9]+)?")
ROWS_PER_GROUP = 8192


def json_line(value: object) -> str:
    return json.dumps(value) + "\n"


def valid_text(text: str) -> str:
    r"""A file name's bytes that are not UTF-8, such as Latin-1's é, are written as \xe9."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    return valid_text(csv_text(map(_csv_cell, row) for row in rows)).encode()


def _csv_cell(cell: object) -> object:
    """A table's -5 must not be guarded as if it were a formula."""
    is_negative = isinstance(cell, str) and cell.startswith("-") and NUMBER.fullmatch(cell)
    return Decimal(str(cell)) if is_negative else cell


def kind_of(cell: object) -> type | None:
    """What a cell holds, where text that spells a number counts as one. None for an empty cell."""
    if cell is None or cell == "":
        return None
    if isinstance(cell, str) and NUMBER.fullmatch(cell):
        return float if "." in cell else int
    return next((kind for kind in (bool, int, float) if isinstance(cell, kind)), str)


def column_type(kinds: Iterable[type | None]) -> type:
    found = {kind for kind in kinds if kind}
    return float if found == {int, float} else found.pop() if len(found) == 1 else str


def typed(cell: object, kind: type) -> Any:
    if cell is None or cell == "":
        return None
    return valid_text(str(cell)) if kind is str else kind(cell)


def write_table(path: Path, columns: Sequence[str], records: Sequence[Mapping[str, object]]) -> None:
    """A short table, in the format that its name asks for."""
    rows = [list(map(record.get, columns)) for record in records]
    if path.suffix.lower() == ".parquet":
        write_parquet(path, columns, lambda: rows)
    elif path.suffix.lower() == ".csv":
        write_bytes(path, csv_bytes([columns, *rows]))
    else:
        write_bytes(path, "".join(json_line(dict(zip(columns, row))) for row in rows).encode())


def write_parquet(path: Path, columns: Sequence[str], rows: Callable[[], Iterable[Sequence[object]]]) -> None:
    """`rows` is called twice, since Parquet needs each column's type before its first row."""
    import pyarrow
    from pyarrow import parquet

    kinds: list[set] = [{str} if column == "image" else set() for column in columns]
    for group in batches(rows(), ROWS_PER_GROUP):
        for found, cells in zip(kinds, zip(*group)):
            found.update(map(kind_of, cells))
    types = list(map(column_type, kinds))
    arrow_types = {
        bool: pyarrow.bool_(),
        int: pyarrow.int64(),
        float: pyarrow.float64(),
        str: pyarrow.string(),
    }
    schema = pyarrow.schema([(column, arrow_types[kind]) for column, kind in zip(columns, types)])
    with staged(path) as draft, draft.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
        for group in batches(rows(), ROWS_PER_GROUP):
            values = [[typed(cell, kind) for cell in cells] for kind, cells in zip(types, zip(*group))]
            writer.write_table(pyarrow.table(values, schema=schema))
