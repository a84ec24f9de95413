"""From what users name (photos, folders and list files) to photos."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable

from pysenti.base.errors import PysentiError
from pysenti.photos.decoding import Photo
from pysenti.photos.folders import photos_under
from pysenti.photos.lists import read_photo_list
from pysenti.photos.names import IMAGE_ALIASES, PHOTO_NAME, locate  # noqa: F401


def find_photos(sources: Photo | Iterable[Photo]) -> list[Photo]:
    """Arrays pass through. A path that does not exist stays, to be reported as an unreadable photo."""
    is_single = isinstance(sources, (str, os.PathLike)) or getattr(sources, "ndim", 4) < 4
    photos: list[Photo] = []
    for source in [sources] if is_single else sources:  # type: ignore[union-attr]
        photos += photo_paths([source]) if isinstance(source, (str, os.PathLike)) else [source]  # type: ignore[list-item]
    return photos


def photo_paths(paths: Iterable[str | os.PathLike]) -> list[str]:
    photos = []
    for path in paths:
        found = list(_expand(os.fspath(path)))
        if not found:
            raise PysentiError(f"{path}: no photos in it")
        photos += found
    return photos


def _expand(path: str) -> Iterable[str]:
    if os.path.isdir(path):
        return photos_under(path)
    suffix = Path(path).suffix.lower() if os.path.exists(path) else ""
    if suffix in (".csv", ".tsv", ".txt", ".lst", ".list"):
        return (
            locate(name, os.path.dirname(path), "") for name in dict.fromkeys(read_photo_list(Path(path)))
        )
    return [path]
