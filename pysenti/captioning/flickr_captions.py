"""The caption files of Flickr8k and Flickr30k, which number each photo's captions."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path
from typing import Iterator

from pysenti.base.errors import PysentiError
from pysenti.base.tables import is_empty_row, is_header, top_lines
from pysenti.base.text_files import read_lines
from pysenti.photos.finding import CAPTION_ALIASES, IMAGE_ALIASES, PHOTO_NAME, SUFFIX

# "photo.jpg#0<tab>text" in the official files; "photo.jpg| 0| text" in Kaggle's Flickr30k, where one row
# lacks its second bar. Neither is CSV: a caption may open a quote and never close it.
FLICKR_LINE = re.compile(r"([^\t|#\"]+)(?:(?<! )#\d+(?:\s|$)|\| *\d+(?:\|| {2}))(.*)", re.DOTALL)
KAGGLE_HEADER = "image_name|comment_number|comment"
NUMBERED_NAME = rf"{PHOTO_NAME}(#\d+)?"  # in such a file that a spreadsheet saved as a table


def flickr_captions(path: Path, encoding: str | None = None) -> Iterator[tuple[str, str]] | None:
    """Each photo's name and caption, or None if the file is of another kind."""
    for place, line in enumerate(top_lines(path, encoding)):
        if _is_kaggle_header(line) or FLICKR_LINE.match(line.lstrip()):
            return _from_lines(path, encoding, title_lines=place)
        if is_header(line, {"image": IMAGE_ALIASES, "caption": CAPTION_ALIASES}) or re.search(SUFFIX, line):
            break
    return None


def unnumbered(name: str) -> str:
    return re.sub(r"#\d+$", "", name)


def _is_kaggle_header(line: str) -> bool:
    return "".join(line.lower().split()) == KAGGLE_HEADER


def _from_lines(path: Path, encoding: str | None, title_lines: int) -> Iterator[tuple[str, str]]:
    for number, line in islice(read_lines(path, encoding), title_lines, None):
        if match := FLICKR_LINE.match(line.lstrip()):
            yield match[1].strip(), match[2].strip()
        elif not is_empty_row(line) and not _is_kaggle_header(line):
            raise PysentiError(f"{path}, line {number}: not a photo's name, a number and a caption")
