"""The list that an LMDB is built from."""

from __future__ import annotations

from pathlib import Path

from pysenti.base.errors import PysentiError
from pysenti.photos.lists import labelled_photos


def read_labelled_list(path: Path, root: Path | None = None) -> list[tuple[str, int]]:
    """(photo, label) pairs in the file's order. Relative paths start at `root`, or else the list's folder."""
    pairs = list(labelled_photos(path, root or path.parent))
    if not pairs:
        raise PysentiError(f"{path}: it lists no photos")
    return pairs
