"""From what users name (photos, folders and list files) to photos."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterable, Iterator

from pysenti.errors import PysentiError
from pysenti.images import Photo
from pysenti.tables import read_table
from pysenti.text_files import read_list

PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"),
    *(".heic", ".heif", ".avif"),  # unreadable, and here so that they are reported and not passed over
)
PHOTO_NAME = f"(?i).+({'|'.join(map(re.escape, PHOTO_SUFFIXES))})"  # a regular expression
# What people call the column that names the photo, best first.
IMAGE_ALIASES = (
    *("image name", "file name", "image path", "file path", "path", "file", "photo", "picture", "img"),
    *("image file", "photo id", "image id"),
)
LIST_LINE = re.compile(rf'(?i)"?({PHOTO_NAME[4:]})"?(?:\s+-?\d+)?')  # Caffe's lists add a label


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
        return (file for file in files_under(path) if file.lower().endswith(PHOTO_SUFFIXES))
    suffix = Path(path).suffix.lower() if os.path.exists(path) else ""
    if suffix in (".csv", ".tsv"):
        rows = read_table(Path(path), {"image": IMAGE_ALIASES}, headerless=PHOTO_NAME)
        return _locate((name for _, (name,) in rows), path)
    if suffix in (".txt", ".lst", ".list"):
        lines = ((line, LIST_LINE.fullmatch(line)) for line in read_list(Path(path)))
        return _locate((match[1] if match else line for line, match in lines), path)
    return [path]


def _locate(names: Iterable[str], list_path: str) -> Iterator[str]:
    """A name is relative to its list or, if nothing is there, to the working directory."""
    for name in dict.fromkeys(names):
        beside_list = os.path.join(os.path.dirname(list_path), name)
        yield beside_list if os.path.exists(beside_list) or not os.path.exists(name) else name
