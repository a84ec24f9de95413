"""Search results as users have them: a manifest, MVSO's `anp,url` list, or a folder per class."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Iterator
from urllib.parse import unquote

from data_tools.web.outputs import MANIFEST
from data_tools.web.url_lists import read_url_list
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.base.tables import SEPARATORS, is_header, read_table, top_lines
from pysenti.detection.names import anp_name
from pysenti.photos.folders import photos_under
from pysenti.photos.names import IMAGE_ALIASES, SUFFIX, PhotoFinder

COLUMNS = {
    "anp": ("adjective noun pair", "anp name", "concept", "class", "label"),
    "image": (*IMAGE_ALIASES, "url", "image url", "photo url"),
    "source": ("search", "search type", "query type"),
}
IS_TAG = {
    **dict.fromkeys(["tag", "tags", "tagged", "tagsearch", "tagrestricted"], True),
    **dict.fromkeys(["", "text", "freetext", "fulltext", "free", "textsearch", "freetextsearch"], False),
}
URL = re.compile(r"(?i)https?://([^?#]*)")
FURTHER_CELLS = re.compile(rf"({SUFFIX}) *[{SEPARATORS}].*")
NOT_FOR_A_LIST = re.compile("[\n\r\ud800-\udfff]")  # a line break, or bytes that are not UTF-8


@dataclass(frozen=True)
class Hits:
    """Each ANP's photos as absolute paths, best first."""

    tag: dict[str, list[str]]
    text: dict[str, list[str]]
    not_downloaded: int
    missing: list[str]


def read_hits(data: Path, tag_list: Path | None, images: Path | None, encoding: str | None) -> Hits:
    tag: dict[str, list[str]] = {}
    text: dict[str, list[str]] = {}
    not_downloaded, missing = 0, []
    finder_of = lru_cache(None)(PhotoFinder)
    sources = [(tag_list, True), (data, False)] if tag_list else [(data, False)]
    for source, all_tags in sources:
        # MVSO's tag list names photos of the main list, so they may lie with that one.
        roots = [images] if images else dict.fromkeys([_folder_of(source), _folder_of(data)])
        finders = list(map(finder_of, roots))
        found, lost = 0, []
        for anp, name, is_tag in _rows(source, encoding):
            tagged, free = tag.setdefault(anp, []), text.setdefault(anp, [])
            if not name:
                not_downloaded += 1
            elif path := next(filter(None, (finder.find(name) for finder in finders)), None):
                if NOT_FOR_A_LIST.search(path):
                    raise PysentiError(f"{path!a}: the name has a line break or is not UTF-8; rename it")
                (tagged if is_tag or all_tags else free).append(path)
                found += 1
            else:
                lost.append(name)
        if lost and not found:
            raise PysentiError(
                f"{source}: none of its photos ({some_of(lost, 2)}) is under {finders[0].root}; "
                "name their folder with --images"
            )
        if not found:
            raise PysentiError(f"{source}: it lists no photos")
        missing += lost
    return Hits(tag, text, not_downloaded, list(dict.fromkeys(missing)))


def _folder_of(source: Path) -> Path:
    return source if source.is_dir() else source.parent


def _rows(source: Path, encoding: str | None) -> Iterator[tuple[str, str, bool]]:
    """Each hit's ANP, the name of its photo, and whether a tag search found it."""
    if not source.is_dir():
        return _table_rows(source, encoding)
    if (source / MANIFEST).is_file():
        return _table_rows(source / MANIFEST, encoding)
    return _folder_rows(os.path.abspath(source))


def _table_rows(path: Path, encoding: str | None) -> Iterator[tuple[str, str, bool]]:
    top = top_lines(path, encoding)
    if any(map(URL.search, top)) and not any(is_header(line, COLUMNS, ["source"]) for line in top):
        rows = _url_list_rows(path, encoding)
    else:
        rows = read_table(path, COLUMNS, optional=["source"], encoding=encoding)
    for number, (text, image, source) in rows:
        anp, is_tag = anp_name(text), IS_TAG.get(re.sub(r"[\W_]", "", source.lower()))
        if not anp:
            raise PysentiError(f"{path}, line {number}: the row has no ANP")
        if is_tag is None:
            raise PysentiError(f"{path}, line {number}: the source is {source!r}, not tag or text")
        url = URL.match(image)
        yield anp, unquote(url[1]).rstrip("/").rpartition("/")[2] if url else image, is_tag


def _url_list_rows(path: Path, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    for number, url, cells in read_url_list(path, encoding).numbered_rows():
        if url and not URL.match(url):
            raise PysentiError(f"{path}, line {number}: {url!r} is not a URL")
        yield number, [cells[0] if cells else "", FURTHER_CELLS.sub(r"\1", url), ""]


def _folder_rows(root: str) -> Iterator[tuple[str, str, bool]]:
    photos = list(photos_under(root))
    loose = []
    for path in photos:
        folder, _, below = path[len(root) :].lstrip(os.sep).partition(os.sep)
        if below and (anp := anp_name(folder)):
            yield anp, path, False
        else:
            loose.append(folder)
    if len(loose) == len(photos):
        raise PysentiError(f"{root}: it has neither {MANIFEST} nor a folder of photos for each ANP")
    if loose:
        note(f"Photos in no ANP's folder, left out: {len(loose):,} ({some_of(loose)})")
