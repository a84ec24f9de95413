"""Streaming a file of comments or of labels as pairs of a photo's name and a text."""

from __future__ import annotations

import json
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Iterator

import ijson

from pysenti.base.errors import PysentiError
from pysenti.base.tables import find_columns, read_table
from pysenti.base.text_files import open_text, read_lines
from pysenti.photos.names import IMAGE_ALIASES, PHOTO_NAME

COLUMNS = {
    "text": {
        "image": IMAGE_ALIASES,
        "text": ("comment", "comments", "comment text", "body", "content", "caption"),
    },
    "label": {"image": IMAGE_ALIASES, "label": ("labels", "class", "category", "sentiment")},
}


def read_pairs(path: Path, column: str, encoding: str | None = None) -> Iterator[tuple[str, str]]:
    """`column` is "text" or "label". The file's suffix tells JSON and JSON Lines from a table."""
    suffix = (path.with_suffix("") if path.suffix == ".gz" else path).suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        return _from_json_lines(path, column, encoding)
    if suffix == ".json":
        return _from_json(path, column, encoding)
    return _from_table(path, column, encoding)


def _from_table(path: Path, column: str, encoding: str | None) -> Iterator[tuple[str, str]]:
    free_text = column if column == "text" else None
    rows = read_table(path, COLUMNS[column], free_text=free_text, headerless=PHOTO_NAME, encoding=encoding)
    for number, (image, text) in rows:
        if not image:
            raise PysentiError(f"{path}, line {number}: the row names no photo")
        yield image, text


def _from_json_lines(path: Path, column: str, encoding: str | None) -> Iterator[tuple[str, str]]:
    for number, line in read_lines(path, encoding):
        if not line.isspace():
            try:
                yield from _pairs_in(json.loads(line), None, column)
            except json.JSONDecodeError as error:
                raise PysentiError(f"{path}, line {number}: not valid JSON: {error.msg}") from None
            except (ValueError, RecursionError) as error:
                raise PysentiError(f"{path}, line {number}: {error}") from None


def _from_json(path: Path, column: str, encoding: str | None) -> Iterator[tuple[str, str]]:
    with open_text(path, encoding) as text:
        is_list = text.read(4096).lstrip().startswith("[")
    with open_text(path, encoding) as text:
        utf8 = SimpleNamespace(read=lambda size: text.read(size // 4).encode())
        entries = ((None, item) for item in ijson.items(utf8, "item")) if is_list else ijson.kvitems(utf8, "")
        number = 0
        try:
            for number, (image, value) in enumerate(entries, 1):  # noqa: B007
                yield from _pairs_in(value, image, column)
        except ijson.JSONError as error:
            cause = str(error).splitlines()[0]
            raise PysentiError(f"{path}: not valid JSON ({cause}); name JSON Lines *.jsonl") from None
        except UnicodeError:
            raise  # open_text explains it
        except (ValueError, RecursionError) as error:
            raise PysentiError(f"{path}, entry {number}: {error}") from None


def _pairs_in(value: Any, image: str | None, column: str) -> Iterator[tuple[str, str]]:
    """A value is a text of `image`, a record with a photo and its text, or a list of those."""
    if isinstance(value, dict):
        image_key, text_key = _keys_of(tuple(value), column)
        if text_key is None:
            raise ValueError(f"no key {column!r} among {list(value)[:8]}")
        named = value[image_key] if image_key else image
        usable = type(named) in (str, int) and str(named).strip()
        yield from _pairs_in(value[text_key], usable or None, column)
    elif isinstance(value, list):
        for item in value:
            yield from _pairs_in(item, image, column)
    elif not image:
        raise ValueError(f"the {column} {str(value)[:40]!r} has no 'image' that names its photo")
    else:
        yield image, "" if value is None else str(value).strip()


@lru_cache(maxsize=256)
def _keys_of(keys: tuple[str, ...], column: str) -> list[str | None]:
    return [None if place is None else keys[place] for place in find_columns(keys, COLUMNS[column])]
