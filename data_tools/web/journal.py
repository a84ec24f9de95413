"""What a download or a crawl has finished. It lies on disk, so it outlives a kill and takes no memory."""

from __future__ import annotations

import json
import sqlite3
import zlib
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from data_tools.out_folder import claim_in
from data_tools.web.failures import NOT_A_PHOTO, OK, PLACEHOLDER, WEB_PAGE
from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive

FILE_NAME = ".journal"
FORMAT = 1
DECODERS = 2  # raise it when more kinds of photo become readable
SCHEMA = f"""
PRAGMA locking_mode = EXCLUSIVE;  -- with this, WAL needs no shared memory, which network disks lack
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS outcomes (url PRIMARY KEY, status, cause, digest, landing) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS answers (question PRIMARY KEY, answer);
CREATE TEMP TABLE met (key PRIMARY KEY) WITHOUT ROWID;
"""


class Outcome(NamedTuple):
    status: str
    cause: str = ""
    digest: str | None = None  # of what came
    landing: str | None = None  # where redirects led


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.execute = database.execute

    def first_time(self, key: str) -> bool:
        """In this run."""
        return self.execute("INSERT OR IGNORE INTO met VALUES (?)", [key]).rowcount == 1

    def outcome(self, url: str) -> Outcome | None:
        row = self.execute("SELECT * FROM outcomes WHERE url = ?", [url]).fetchone()
        return Outcome(*row[1:]) if row else None

    def record(self, url: str, outcome: Outcome) -> None:
        self.execute("REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?)", [url, *outcome])

    def answer(self, question: str) -> Any:
        row = self.execute("SELECT answer FROM answers WHERE question = ?", [question]).fetchone()
        return json.loads(zlib.decompress(row[0])) if row else None

    def remember(self, question: str, answer: Any) -> None:
        self.execute(
            "REPLACE INTO answers VALUES (?, ?)", [question, zlib.compress(json.dumps(answer).encode())]
        )

    def forget_unreadable(self) -> None:
        """Once for each version of the decoders, so that files which an earlier one refused are fetched."""
        if self.answer("decoders") != DECODERS:
            self.execute("DELETE FROM outcomes WHERE status = ? AND cause != ?", [NOT_A_PHOTO, WEB_PAGE])
            self.remember("decoders", DECODERS)

    def placeholder_digests(self, crowd: int) -> set[str]:
        """Of the placeholders so far, and of what lies where `crowd` addresses or more redirect."""
        rows = self.execute(
            "SELECT digest FROM outcomes WHERE status = ? UNION SELECT digest FROM outcomes "
            "WHERE landing NOT NULL GROUP BY landing, digest HAVING count(*) >= ?",
            [PLACEHOLDER, crowd],
        )
        return {digest for (digest,) in rows}

    def kept_with(self, digests: Iterable[str]) -> list[tuple[str, str]]:
        """The address and the digest of each kept photo that has one of `digests`."""
        wanted = set(digests)
        rows = self.execute("SELECT url, digest FROM outcomes WHERE status = ?", [OK]) if wanted else ()
        return [row for row in rows if row[1] in wanted]

    def most_repeated(self) -> tuple[str, int]:
        """An address of the kept photo that came most often, and how often."""
        query = (
            "SELECT min(url), count(*) FROM outcomes WHERE status = ? GROUP BY digest ORDER BY 2 DESC LIMIT 1"
        )
        return self.execute(query, [OK]).fetchone() or ("", 0)


@contextmanager
def open_journal(
    out: Path, job: str, tables: Sequence[str], source: Path, overwrite: bool
) -> Iterator[Journal]:
    """Take the folder for `job`, which is to write `tables` in it from the file `source`."""
    path = out / FILE_NAME
    claim_in(out, tables, [source], overwrite, is_marked=path.exists())
    try:
        with exclusive(path), closing(sqlite3.connect(path, isolation_level=None)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise PysentiError(f"{path}: a newer pysenti wrote it")
            database.executescript(SCHEMA)
            journal = Journal(database)
            for table in tables:
                if (out / table).exists() and journal.answer(f"writer of {table}") != job and not overwrite:
                    raise PysentiError(
                        f"{out / table}: it is not from `{job}`; choose another folder, or give --overwrite"
                    )
            for table in tables:
                journal.remember(f"writer of {table}", job)
            journal.forget_unreadable()
            yield journal
    except sqlite3.OperationalError as error:
        raise PysentiError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise PysentiError(f"{path}: {error}; delete it and run again, which keeps the photos") from None
