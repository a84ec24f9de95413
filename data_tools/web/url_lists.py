"""Reading lists of photos' addresses: MVSO's, Flickr Style's, YFCC100M's, any table, or one a line."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator, Sequence

from data_tools.web.photo_store import COLUMNS
from data_tools.yfcc import is_video, yfcc_places
from pysenti.base.errors import PysentiError
from pysenti.base.tables import MAX_TITLE_LINES, find_columns, read_table, splits_of, top_lines
from pysenti.photos.names import IMAGE_ALIASES, PHOTO_NAME

URL_NAMES = ("image url", "photo url", "img url", "download url", "url", "urls", "link", "src", "address")
URL = re.compile(r"(?i)[a-z]{3,5}://.+")
ANP = re.compile(r"(?!\d+$)[^./]+")  # not a class number, a file or a page


@dataclass(frozen=True)
class UrlList:
    columns: Sequence[str]  # the list's own, which the manifest carries over
    numbered_rows: Callable[[], Iterator[tuple[int, str, list[str]]]]

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Stream each address, with its cells of those columns."""
        return ((url, cells) for _, url, cells in self.numbered_rows())


def read_url_list(path: Path, encoding: str | None = None) -> UrlList:
    if not path.is_file():
        raise PysentiError(f"{path}: a list is read more than once, so save it as a file")
    for line in top_lines(path, encoding):
        for separator, cells in splits_of(line):
            place = next((place for place, cell in enumerate(cells) if URL.fullmatch(cell)), None)
            if place is not None and _is_whole(cells, place, separator):
                return _without_header(path, cells, place, encoding)
            if place is None and (named := _url_column(cells)) is not None:
                return _with_header(path, cells, named, encoding)
    raise PysentiError(
        f"{path}: neither an http address nor a column named url in its first {MAX_TITLE_LINES} lines"
    )


def _is_whole(cells: list[str], place: int, separator: str) -> bool:
    """Commas, semicolons and bars also occur inside addresses."""
    if place > 0 or separator == "\t" or not any(cells[1:]):
        return True
    return bool(re.fullmatch(PHOTO_NAME, cells[0].partition("?")[0])) and "=" not in cells[1]


def _url_column(names: list[str]) -> int | None:
    return find_columns(names, {URL_NAMES[0]: (*URL_NAMES[1:], "image", *IMAGE_ALIASES)})[0]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(place for place, cell in enumerate(cells, 1) if cell)]


def _with_header(path: Path, header: list[str], place: int, encoding: str | None) -> UrlList:
    url_name = header[place]
    last = url_name if place == len(header) - 1 else None
    # Flickr Style's first column, its ids, has no name.
    names = [name for index, name in enumerate(header) if name or index == 0]
    columns = dict.fromkeys(names, ())
    if len(set(find_columns(names, columns))) < len(names):
        raise PysentiError(f"{path}: two columns have the same name; the header is {', '.join(header)[:200]}")
    place = names.index(url_name)
    clashes = find_columns(names, dict.fromkeys(COLUMNS, ()))
    dropped = {place} if None in clashes else {place, *clashes}  # an earlier manifest's are out of date
    kept = [index for index in range(len(names)) if index not in dropped]

    def rows() -> Iterator[tuple[int, str, list[str]]]:
        for number, cells in read_table(path, columns, free_text=last, encoding=encoding):
            yield number, cells[place], [cells[index] for index in kept]

    return UrlList([f"listed_{names[i]}" if i in clashes else names[i] or "column1" for i in kept], rows)


def _without_header(path: Path, first: list[str], place: int, encoding: str | None) -> UrlList:
    first = _trimmed(first)
    names = [f"column{number}" for number in range(1, len(first) + 1)]
    if yfcc := yfcc_places(first):
        place, kept = yfcc["url"], {name: yfcc[name] for name in ("id", "owner", "licence", "page")}
    elif len(first) == 2 and ANP.fullmatch(first[1 - place]):
        kept = {"anp": 1 - place}
    else:
        kept = {name: index for index, name in enumerate(names) if index != place}

    def rows() -> Iterator[tuple[int, str, list[str]]]:
        columns = dict.fromkeys(names, ())
        start = re.escape(first[0])
        for number, cells in read_table(
            path, columns, free_text=names[place], headerless=start, encoding=encoding
        ):
            if not (yfcc and is_video(cells)):
                yield number, cells[place], [cells[index] for index in kept.values()]

    return UrlList(list(kept), rows)
