"""The photos in a folder."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterator

PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"),
    *(".heic", ".heif", ".avif"),  # unreadable, and here so that they are reported and not passed over
)


def files_under(root: str | Path) -> Iterator[str]:
    """Paths of the files at any depth, less hidden ones and the __MACOSX copies that archives carry."""
    visited = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        yield from (os.path.join(folder, name) for name in sorted(names) if name[0] != ".")


def photos_under(root: str | Path) -> Iterator[str]:
    return (file for file in files_under(root) if file.lower().endswith(PHOTO_SUFFIXES))
