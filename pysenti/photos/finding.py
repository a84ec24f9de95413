"""From what users give (photos, folders, list files, tables and DataFrames) to photos."""

from __future__ import annotations

import io
import os
from collections import abc
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple

from PIL import Image

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.base.tables import find_columns, read_whole_table
from pysenti.photos.decoding import Photo
from pysenti.photos.folders import photos_under
from pysenti.photos.lists import is_table, read_photo_list
from pysenti.photos.names import IMAGE_ALIASES, PHOTO_NAME, locate

LIST_SUFFIXES = (".csv", ".tsv", ".txt", ".lst", ".list")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


class PhotoRow(NamedTuple):
    photo: Photo
    columns: dict[str, Any]  # the other cells of its row in the table's order: text, if from a file


def find_photos(sources: Any) -> list[Photo]:
    """Every photo in a source, or in any mix of sources, in order.

    A source is the path of a photo, a folder or a list file; a PIL image, an array, a tensor, bytes or an
    open file; or a Series, an array or a DataFrame of those. Paths become str, and the rest pass through.
    A path that does not exist stays, to be reported as an unreadable photo.
    """
    return [row.photo for row in _rows(sources, with_columns=False)]


def photo_rows(sources: Any) -> Iterator[PhotoRow]:
    """As `find_photos`, with the columns of table files and DataFrames. A photo on two rows comes twice."""
    return _rows(sources, with_columns=True)


def photo_paths(paths: Iterable[str | os.PathLike]) -> list[str]:
    return list(map(str, find_photos(paths)))


def _rows(source: Any, with_columns: bool) -> Iterator[PhotoRow]:
    """Types are told by their attributes, since pandas and torch take seconds to import."""
    if isinstance(source, (str, os.PathLike)):
        yield from _rows_at(str(os.fsdecode(source)), with_columns)
    elif hasattr(source, "columns") and hasattr(source, "itertuples"):
        yield from _frame_rows(source)
    elif _is_in_memory(source):
        yield PhotoRow(source, {})
    elif _is_collection(source):
        for item in source:
            yield from _rows(item, with_columns)
    else:
        raise _not_a_photo(source)


def _is_in_memory(source: Any) -> bool:
    if isinstance(source, (Image.Image, bytes, bytearray, memoryview)):
        return True
    if hasattr(source, "read"):
        return not isinstance(source, io.TextIOBase)
    holds_paths = getattr(getattr(source, "dtype", None), "kind", "") in ("O", "U", "S", "T")
    return getattr(source, "ndim", 0) in (2, 3) and not holds_paths


def _is_collection(source: Any) -> bool:
    is_scalar = getattr(source, "ndim", 1) == 0
    return isinstance(source, abc.Iterable) and not (
        is_scalar or isinstance(source, (abc.Mapping, io.IOBase))
    )


def _not_a_photo(source: Any) -> PysentiError:
    return PysentiError(
        f"{source!r:.60} ({type(source).__name__}) is not a photo: give paths, PIL images, arrays, tensors, "
        "bytes, files opened in binary mode, or a Series or DataFrame of paths"
    )


def _rows_at(path: str, with_columns: bool) -> Iterator[PhotoRow]:
    suffix = Path(path.lower().rpartition(".gz")[0] if path.endswith(".gz") else path.lower()).suffix
    rows: Iterator[PhotoRow]
    if os.path.isdir(path):
        rows = (PhotoRow(photo, {}) for photo in photos_under(path))
    elif suffix in WORKBOOK_SUFFIXES:
        raise PysentiError(f"{path}: a workbook is not read; save its sheet as CSV")
    elif suffix not in LIST_SUFFIXES or not os.path.exists(path):
        rows = iter([PhotoRow(path, {})])
    elif with_columns and is_table(Path(path)):
        rows = _table_rows(path)
    else:
        rows = (PhotoRow(_listed(name, path), {}) for name in dict.fromkeys(read_photo_list(Path(path))))
    if (first := next(rows, None)) is None:
        raise PysentiError(f"{path}: no photos in it")
    yield first
    yield from rows


def _listed(name: str, list_path: str) -> str:
    """A name is relative to its list or, if nothing is there, to the working directory."""
    return locate(name, os.path.dirname(list_path), "")


def _table_rows(path: str) -> Iterator[PhotoRow]:
    unnamed = []
    for number, name, columns in read_whole_table(Path(path), "image", IMAGE_ALIASES, PHOTO_NAME):
        if name:
            yield PhotoRow(_listed(name, path), columns)
        else:
            unnamed.append(number)
    if unnamed:
        note(f"{path}: rows that name no photo, left out: {len(unnamed):,} (line {some_of(unnamed)})")


def _frame_rows(frame: Any) -> Iterator[PhotoRow]:
    names = list(map(str, frame.columns))
    place = 0 if len(names) == 1 else find_columns(names, {"image": IMAGE_ALIASES})[0]
    if place is None:
        raise PysentiError(f"the DataFrame has no column named image, path or file; it has {some_of(names)}")
    if len(set(names)) < len(names):
        raise PysentiError(f"two columns of the DataFrame have the same name: {some_of(names, 20)}")
    for index, *cells in frame.itertuples(name=None):
        columns = dict(zip(names, cells))
        photo = columns.pop(names[place])
        if isinstance(photo, (str, os.PathLike)):
            photo = str(os.fsdecode(photo))
        elif not _is_in_memory(photo):
            raise PysentiError(f"the DataFrame's row {index!r}: {_not_a_photo(photo)}")
        yield PhotoRow(photo, columns)
