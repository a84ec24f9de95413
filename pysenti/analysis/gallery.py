"""Results beside their photos, a page at a time."""

from __future__ import annotations

from itertools import chain
from pathlib import Path
from typing import Iterable

from pysenti.analysis.detections import by_bank, strongest_emotions
from pysenti.analysis.pages import TEMPLATES, render_page, thumbnail
from pysenti.base.batching import batches
from pysenti.base.files import write_text
from pysenti.photos.decoding import load_ahead

PHOTOS_PER_PAGE = 200


def write_gallery(path: Path, results: Iterable[dict], title: str) -> None:
    """The first page is `path`; the others lie beside it as NAME-2.html and so on."""

    def name(number: int) -> str:
        return path.name if number == 1 else f"{path.stem}-{number}{path.suffix}"

    pages = batches(results, PHOTOS_PER_PAGE)
    page = next(pages, [])
    for number, following in enumerate(chain(pages, [[]]), start=1):
        html = render_page(
            TEMPLATES / "gallery.html",
            title=title,
            cards=load_ahead(lambda result: thumbnail(result["image"]), page),
            by_bank=by_bank,
            strongest_emotions=strongest_emotions,
            number=number,
            previous=name(number - 1) if number > 1 else None,
            following=name(number + 1) if following else None,
        )
        write_text(path.with_name(name(number)), html)
        page = following
