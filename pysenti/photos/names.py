"""Finding the photos that a dataset's files name."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from pysenti.base.errors import PysentiError
from pysenti.photos.folders import PHOTO_SUFFIXES, files_under


class PhotoFinder:
    """Takes a path relative to the root, or the name of a photo at any depth, with or without its suffix."""

    def __init__(self, root: Path) -> None:
        self.root = os.path.abspath(root)

    @cached_property
    def _paths_by_stem(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in files_under(self.root):
            if path.lower().endswith(PHOTO_SUFFIXES):
                paths[_without_suffix(os.path.basename(path))].append(path)
        return paths

    def find(self, name: str) -> str | None:
        """The photo's absolute path."""
        name = name.replace("\\", "/")
        direct = os.path.normpath(os.path.join(self.root, name))
        if os.path.isfile(direct):
            return direct
        ending = unicodedata.normalize("NFC", os.path.normpath(f"/{name}"))
        paths = [
            path
            for path in self._paths_by_stem.get(_without_suffix(os.path.basename(name)), ())
            if (unicodedata.normalize("NFC", path).endswith(ending) or _without_suffix(path).endswith(ending))
            and os.path.isfile(path)
        ]
        # Kaggle's Flickr30k holds every photo twice, so only files that differ are a problem.
        if len(paths) > 1 and len(set(map(os.path.getsize, paths))) > 1:
            raise PysentiError(f"{name} could be {' or '.join(paths[:3])}; give more of its path")
        return min(paths, key=len, default=None)


def _without_suffix(name: str) -> str:
    """Also with accents composed, since macOS stores them apart."""
    name = unicodedata.normalize("NFC", name)
    return name.rpartition(".")[0] if name.lower().endswith(PHOTO_SUFFIXES) else name
