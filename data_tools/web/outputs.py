"""Writing a table row by row, whole or not at all."""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator, Sequence

from pysenti.base.files import exclusive, staged
from pysenti.base.tables import csv_text

MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class Report:
    summary: str
    complete: bool  # something came, and nothing is left that a rerun may get


@contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[str]], object]]:
    with exclusive(path), staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_text([header]))
        yield lambda row: file.write(csv_text([row]))
