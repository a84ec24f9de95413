"""Photos' titles, descriptions and tags, from a crawl's table or from rows of YFCC100M."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Iterator
from urllib.parse import unquote_plus

from data_tools.yfcc import is_video, yfcc_places
from pysenti.base.errors import PysentiError
from pysenti.base.tables import MAX_TITLE_LINES, large_number, read_table
from pysenti.base.text_files import read_lines

COLUMNS = {
    "id": ("photo id",),
    "owner": ("uploader", "user", "user id", "user nsid", "author"),
    "title": (),
    "description": (),
    "tags": ("user tags",),
    "keyword": ("query",),
}


@dataclass(frozen=True)
class Photo:
    id: str
    owner: str
    title: str
    description: str
    tags: tuple[str, ...]
    keyword: str = ""  # the query that found it


def read_photos(path: Path, encoding: str | None = None) -> Iterator[Photo]:
    if any(yfcc_places(_yfcc_cells(line)) for _, line in islice(read_lines(path, encoding), MAX_TITLE_LINES)):
        return _from_yfcc(path, encoding)
    return _from_table(path, encoding)


def _from_table(path: Path, encoding: str | None) -> Iterator[Photo]:
    rows = read_table(path, COLUMNS, optional=("description", "tags", "keyword"), encoding=encoding)
    for number, (photo, owner, title, description, tags, keyword) in rows:
        if not photo or not owner:
            raise PysentiError(f"{path}, line {number}: a photo needs an id and an owner")
        listed = tags.split(",") if "," in tags else tags.split()
        yield Photo(_plain_id(photo), owner, title, description, tuple(listed), keyword)


def _yfcc_cells(line: str) -> list[str]:
    """Its text is URL-encoded, so any quotes are a spreadsheet's."""
    return line.strip().replace('"', "").split("\t")


def _plain_id(cell: str) -> str:
    """Less what a spreadsheet adds to a number, so that a photo in two files counts once."""
    return str(large_number(cell) or cell)


def _from_yfcc(path: Path, encoding: str | None) -> Iterator[Photo]:
    started = False
    for number, line in read_lines(path, encoding):
        cells = _yfcc_cells(line)
        if places := yfcc_places(cells):
            started, row = True, {name: cells[place] for name, place in places.items()}
            if is_video(cells):
                continue
            tags = tuple(map(unquote_plus, filter(None, row["tags"].split(","))))
            yield Photo(
                _plain_id(row["id"]),
                row["owner"],
                unquote_plus(row["title"]),
                unquote_plus(row["description"]),
                tags,
            )
        elif started and line.strip():
            raise PysentiError(f"{path}, line {number}: not a row of YFCC100M, as the lines above it are")
