"""Which files are readable photos, and which are the same photo, remembered from run to run."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Iterable

from pysenti.base.files import file_sha256, write_text
from pysenti.photos.decoding import is_readable, load_ahead

UNREADABLE = ""


class PhotoContents:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._remembered: dict[str, str] = {}  # by path: "size time checksum"
        with suppress(OSError, ValueError, TypeError):  # a damaged cache costs only time
            self._remembered = dict(json.loads(cache.read_bytes()))
        self._changed = False
        self.checksums: dict[str, str] = {}  # of the files that this run has looked at

    def examine(self, paths: Iterable[str]) -> None:
        new = {}
        for path in paths:
            if path not in self.checksums:
                status = os.stat(path)
                state = f"{status.st_size} {status.st_mtime_ns}"
                old_state, _, checksum = str(self._remembered.get(path)).rpartition(" ")
                if old_state == state:
                    self.checksums[path] = checksum
                else:
                    new[path] = state
        for path, found in load_ahead(_checksum, new):
            self.checksums[path] = found if isinstance(found, str) else UNREADABLE
            if found is not None:
                self._remembered[path] = f"{new[path]} {found}"
                self._changed = True

    def save(self) -> None:
        if self._changed:
            write_text(self._cache, json.dumps(self._remembered))

    def unreadable(self) -> list[str]:
        return sorted(path for path, checksum in self.checksums.items() if checksum == UNREADABLE)

    def canonical_paths(self) -> dict[str, str]:
        """For each checksum, the first of its paths in the alphabet."""
        return {self.checksums[path]: path for path in sorted(self.checksums, reverse=True)}


def _checksum(path: str) -> str | None:
    """None if the file does not open, which can change while its size and time stay."""
    try:
        checksum = file_sha256(Path(path))[:32]
    except OSError:
        return None
    return checksum if is_readable(path) else UNREADABLE
