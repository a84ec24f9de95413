"""Results beside their photos."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable

from pysenti.analysis.detections import by_bank, strongest_emotions
from pysenti.analysis.pages import TEMPLATES, render_page, thumbnail
from pysenti.analysis.rows import valid_text
from pysenti.base.files import write_text
from pysenti.photos.decoding import load_ahead

PHOTOS_PER_PAGE = 200


def write_gallery(path: Path, results: Iterable[dict], title: str) -> None:
    html = render_page(
        TEMPLATES / "gallery.html",
        title=title,
        cards=load_ahead(lambda result: thumbnail(result["image"]), results),
        by_bank=by_bank,
        strongest_emotions=strongest_emotions,
        number=1,
        previous=None,
        following=None,
    )
    write_text(path, valid_text(html))
