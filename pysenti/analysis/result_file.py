"""Results streamed to JSON Lines or CSV, so that a stopped command goes on where it was.

A hidden journal beside the file holds the settings, then each result with the state of its photo.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Callable, Iterable, Iterator, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.files import files_fingerprint, remove_drafts, sibling, staged
from pysenti.base.tables import csv_text


def json_line(value: object) -> str:
    return json.dumps(value) + "\n"


@dataclass(frozen=True)
class ResultFile:
    path: Path
    settings: str  # a fingerprint of all that decides a result, the photo aside
    columns: Sequence[str]
    cells: Callable[[dict], dict]  # a result as CSV cells, by column

    def resume(self, photos: Sequence[str], overwrite: bool) -> list[str]:
        """Keep the results that still hold, and return the photos that lack one."""
        pending = {_identity(photo): photo for photo in photos}
        resumes = self.path.exists() and not overwrite
        unchanged = self.path.stat().st_size if resumes else 0  # the bytes before the first row to go
        remove_drafts(self._journal)
        with TemporaryFile(dir=self.path.parent) as rows:
            rows.write(self._header)
            with staged(self._journal) as new_journal, new_journal.open("w") as journal:
                journal.write(json_line(self.settings))
                for entry, state, result, row in self._earlier() if resumes else ():
                    image = result["image"]
                    # A photo that is gone keeps its row: its drive may only be unplugged.
                    if "error" not in result and (state == _state(image) or not os.path.exists(image)):
                        journal.write(entry)
                        rows.write(row)
                        pending.pop(_identity(image), None)
                    else:
                        unchanged = min(unchanged, rows.tell())
                rows.seek(unchanged)
                journal.flush()  # a full disk must show before the file is cut
                with self.path.open("ab") as file:
                    if file.tell() > unchanged:
                        file.truncate(unchanged)  # so much fits either journal, wherever a stop comes
            with self.path.open("ab") as file:
                shutil.copyfileobj(rows, file)
        return list(pending.values())

    def append(self, results: Iterable[dict]) -> Iterator[dict]:
        """Pass the results on, writing each as it goes by."""
        with self._journal.open("a", buffering=1) as journal, self.path.open("ab") as file:
            for result in results:
                journal.write(json_line([_state(result["image"]), result]))
                file.write(self._row(result))
                file.flush()
                yield result

    def results(self) -> Iterator[dict]:
        return (json.loads(entry)[1] for entry in self._entries())

    @property
    def _journal(self) -> Path:
        return sibling(self.path, "journal")

    @property
    def _is_csv(self) -> bool:
        return self.path.suffix.lower() == ".csv"

    @property
    def _header(self) -> bytes:
        return csv_text([self.columns]).encode() if self._is_csv else b""

    def _entries(self) -> Iterator[str]:
        with self._journal.open() as journal:
            next(journal)
            yield from (line for line in journal if line.endswith("\n"))

    def _row(self, result: dict) -> bytes:
        if not self._is_csv:
            return json_line(result).encode()
        cells = self.cells(result)
        return csv_text([map(cells.get, self.columns)]).encode("utf-8", "surrogateescape")

    def _earlier(self) -> Iterator[tuple[str, str, dict, bytes]]:
        """Each entry of the journal: its line, its state, its result and its row, checked against the file.

        The journal is written first, so an unedited file is the start of what the journal holds.
        """
        with self.path.open("rb") as file:
            if self._has_our_journal():
                self._require(self._header.startswith(file.read(len(self._header))))
                for entry in self._entries():
                    try:
                        state, result = json.loads(entry)
                    except ValueError:  # what a power cut leaves
                        break
                    row = self._row(result)
                    self._require(row.startswith(file.read(len(row))))
                    yield entry, state, result, row
            self._require(not file.read(1))

    def _has_our_journal(self) -> bool:
        if not self._journal.is_file():
            return False
        with self._journal.open() as journal:
            return journal.readline() == json_line(self.settings)

    def _require(self, agrees: bool) -> None:
        if not agrees:
            raise PysentiError(
                f"{self.path}: it exists, and these settings did not write it; add --overwrite to replace it"
            )


def _identity(photo: str) -> int:
    """Equal for two spellings of a path, and smaller in memory than the path."""
    return int.from_bytes(
        hashlib.blake2b(os.fsencode(os.path.abspath(photo)), digest_size=14).digest(), "big"
    )


def _state(photo: str) -> str:
    return files_fingerprint([photo])[:16]
