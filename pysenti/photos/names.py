"""From the name that a file gives a photo to the photo."""

from __future__ import annotations

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Callable, Iterable

from pysenti.base.errors import PysentiError
from pysenti.photos.folders import PHOTO_SUFFIXES, photos_under

# Regular expressions.
SUFFIX = f"(?i:{'|'.join(map(re.escape, PHOTO_SUFFIXES))})"
PHOTO_NAME = f".+{SUFFIX}"
ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")
# What people call the column that names the photo, best first.
IMAGE_ALIASES = (
    *("image name", "file name", "image path", "file path", "path", "file", "photo", "picture", "img"),
    *("image file", "photo id", "image id"),
)


def locate(name: str, *folders: str | Path) -> str:
    """The path in the first of the folders that has it. If none has, where it would be in the first.

    A list from Windows has backslashes, macOS stores accents apart, a web page has no-break spaces, and
    our CSV results escape the bytes of a name that is not UTF-8.
    """
    slashed = name.replace("\\", "/")
    composed, apart = unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)
    spellings = (name, slashed, composed, apart, _unescaped(name), composed.replace("\xa0", " "))
    paths = (os.path.join(folder, spelling) for spelling in dict.fromkeys(spellings) for folder in folders)
    return next(filter(os.path.exists, paths), os.path.join(folders[0], slashed))


class NameIndex:
    """Two paths can name one photo if one is the end of the other: b/1.jpg is a/b/1.jpg, but not a/1.jpg."""

    def __init__(self, photos: Iterable[str], path_of: Callable[[str], str] = str) -> None:
        self._path_of = path_of
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for photo in photos:
            self._by_stem[_without_suffix(_plain(path_of(photo)).rpartition("/")[2])].append(photo)

    def matches(self, name: str) -> list[str]:
        """The photos that share the most of its path. The name may lack its suffix."""
        name = _plain(name)
        by_length = defaultdict(list)
        for photo in self._by_stem.get(_without_suffix(name.rpartition("/")[2]), ()):
            path = _plain(self._path_of(photo))
            if path.endswith(name) or name.endswith(path) or _without_suffix(path).endswith(name):
                by_length[min(path.count("/"), name.count("/"))].append(photo)
        return by_length[max(by_length, default=0)]


class PhotoFinder:
    """Takes a path relative to the root, or the name of a photo at any depth, with or without its suffix."""

    def __init__(self, root: Path) -> None:
        self.root = os.path.abspath(root)

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(photos_under(self.root))

    def find(self, name: str) -> str | None:
        """The photo's absolute path."""
        if os.path.isfile(direct := os.path.normpath(locate(name, self.root))):
            return direct
        paths = list(filter(os.path.isfile, self._index.matches(name)))
        # Kaggle's Flickr30k holds every photo twice, so only files that differ are a problem.
        if other := next((path for path in paths[1:] if not filecmp.cmp(paths[0], path, False)), None):
            raise PysentiError(f"{name} could be {paths[0]} or {other}; give more of its path")
        return min(paths, key=len, default=None)


def _unescaped(name: str) -> str:
    return ESCAPED_BYTE.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), name)


def _plain(path: str) -> str:
    """With composed accents, a slash before each part, and no . or .. among them."""
    return os.path.normpath(
        "/" + unicodedata.normalize("NFC", _unescaped(path.strip())).replace("\\", "/").lstrip("/")
    )


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(PHOTO_SUFFIXES) else name
