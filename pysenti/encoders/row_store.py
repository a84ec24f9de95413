"""Rows of floats under short keys, in the user's cache folder. Commands may share a store as they run."""

from __future__ import annotations

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import cache_folder

SECONDS_TO_WAIT = 120  # for another command's write


def stores_folder() -> Path:
    return cache_folder() / "features"


@dataclass(frozen=True)
class RowStore:
    _database: sqlite3.Connection

    @classmethod
    @contextmanager
    def open(cls, name: str) -> Iterator[RowStore]:
        path = stores_folder() / f"{name}.sqlite"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # features tell what a photo shows
        try:
            with closing(sqlite3.connect(path, SECONDS_TO_WAIT, check_same_thread=False)) as database:
                database.execute("PRAGMA page_size = 65536")  # a default page would not hold one row
                database.execute("CREATE TABLE IF NOT EXISTS rows (key BLOB PRIMARY KEY, row BLOB)")
                yield cls(database)
        except sqlite3.Error as error:
            raise PysentiError(f"{path}: {error}. It is only a cache, and may be deleted") from None

    def __contains__(self, key: bytes) -> bool:
        return bool(self._database.execute("SELECT 1 FROM rows WHERE key = ?", [key]).fetchall())

    def get(self, key: bytes) -> np.ndarray | None:
        found = self._database.execute("SELECT row FROM rows WHERE key = ?", [key]).fetchall()
        return np.frombuffer(found[0][0], "<f4") if found else None

    def put(self, keys: Iterable[bytes], rows: Iterable[np.ndarray]) -> None:
        with self._database:
            self._database.executemany(
                "INSERT OR REPLACE INTO rows VALUES (?, ?)",
                zip(keys, (row.astype("<f4").tobytes() for row in rows)),
            )
