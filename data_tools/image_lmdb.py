"""An LMDB of labelled photos for a user: the checks before it is written, and replacing it as a whole."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable

from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, staged
from pysenti.formats.photo_lmdb import LABELS_FOLDER, MEAN_FILE, LmdbSummary, write_photo_lmdb


def build_lmdb(
    pairs: Iterable[tuple[str | Path, int]],
    out: Path,
    *,
    size: int = 256,
    raw: bool = False,
    seed: int = 0,
    multi_hot: int | None = None,
    overwrite: bool = False,
) -> LmdbSummary:
    """Write a record for each (photo, label) pair, as in section 3.1 of Shin et al., and the records' mean.

    With `multi_hot` classes, write a record for each photo, and its labels to a second LMDB inside `out`.
    """
    labels, out = (
        _labels_by_photo(pairs, multi_hot),
        out.resolve(),
    )  # through a link, to the disk chosen for it
    with exclusive(out):
        _check_replaceable(out, overwrite)
        with staged(out) as draft:
            return write_photo_lmdb(labels, draft, size, seed, multi_hot, raw)


def _labels_by_photo(pairs: Iterable[tuple[str | Path, int]], classes: int | None) -> dict[str, list[int]]:
    limit = 2**31 if classes is None else classes
    labels: dict[str, list[int]] = {}
    for path, label in pairs:
        if not 0 <= label < limit:
            raise PysentiError(f"{path}: its label {label} is outside the classes 0 to {limit - 1}")
        labels.setdefault(os.fspath(path), []).append(int(label))
    if not labels:
        raise PysentiError("there are no photos to store")
    if not any(map(os.path.exists, labels)):
        raise PysentiError(
            f"none of the photos exists, such as {next(iter(labels))}; is --root their folder?"
        )
    return labels


def _check_replaceable(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not _is_only_an_lmdb(out):
        raise PysentiError(f"{out}: exists and holds something other than an LMDB; choose another name")
    if not overwrite:
        raise PysentiError(f"{out}: an LMDB is there already; --overwrite replaces it")


def _is_only_an_lmdb(folder: Path) -> bool:
    return (folder / "data.mdb").is_file() and all(
        _is_only_an_lmdb(entry)
        if entry.name == LABELS_FOLDER
        else entry.name in ("data.mdb", "lock.mdb", MEAN_FILE)
        for entry in folder.iterdir()
    )
