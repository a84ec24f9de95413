"""Results streamed to JSON Lines or CSV, so that a stopped command goes on where it was.

A hidden journal beside the file holds the settings, then each result with the state of its photo.
"""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator, Sequence

from pysenti.errors import PysentiError
from pysenti.files import files_fingerprint, sibling, staged
from pysenti.tables import csv_text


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
        resuming = not overwrite and self.path.exists() and self._is_ours()
        if not (resuming or overwrite) and self.path.exists() and self.path.stat().st_size:
            raise PysentiError(
                f"{self.path}: it exists, and these settings did not write it; add --overwrite to replace it"
            )
        pending = {os.path.abspath(photo): photo for photo in photos}
        with staged(self._journal) as new_journal, new_journal.open("w") as journal:
            journal.write(json_line(self.settings))
            for state, result in self._entries() if resuming else ():
                image = result["image"]
                # A photo that is gone keeps its row: its drive may only be unplugged.
                if "error" not in result and (state == _state(image) or not os.path.exists(image)):
                    journal.write(json_line([state, result]))
                    pending.pop(os.path.abspath(image), None)
            self.path.write_bytes(b"")  # an empty file fits either journal, wherever a stop comes
        with self.path.open("ab") as file:
            file.writelines(self._content())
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
        return (result for _, result in self._entries())

    @property
    def _journal(self) -> Path:
        return sibling(self.path, "journal")

    @property
    def _is_csv(self) -> bool:
        return self.path.suffix.lower() == ".csv"

    def _entries(self) -> Iterator[list]:
        with self._journal.open() as journal:
            next(journal)
            yield from (json.loads(line) for line in journal if line.endswith("\n"))

    def _row(self, result: dict) -> bytes:
        if not self._is_csv:
            return json_line(result).encode()
        cells = self.cells(result)
        return csv_text([map(cells.get, self.columns)]).encode("utf-8", "surrogateescape")

    def _content(self) -> Iterator[bytes]:
        if self._is_csv:
            yield csv_text([self.columns]).encode()
        yield from map(self._row, self.results())

    def _is_ours(self) -> bool:
        """The journal is written first, so an unedited file is the start of what the journal holds."""
        if not self._journal.is_file():
            return False
        with self._journal.open() as journal, self.path.open("rb") as file:
            return (
                journal.readline() == json_line(self.settings)
                and all(row.startswith(file.read(len(row))) for row in self._content())
                and not file.read(1)
            )


def _state(photo: str) -> str:
    return files_fingerprint([photo])[:16]
