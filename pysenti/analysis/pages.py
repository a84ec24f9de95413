"""Self-contained HTML pages. Templates escape whatever they are given."""

from __future__ import annotations

import base64
import io
import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pysenti.analysis.rows import valid_text
from pysenti.base.files import staged
from pysenti.photos.decoding import Photo, UnreadablePhoto, open_upright

TEMPLATES = Path(__file__).with_name("templates")


def render_page(template: Path, **values: Any) -> str:
    """Fill a template from any folder. It can extend "base.html" and use the `thumbnail` filter."""
    return _template(template).render(values)


def write_page(path: Path, template: Path, **values: Any) -> None:
    """As `render_page`, straight to a file, since the photos in a page can take much memory."""
    with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(map(valid_text, _template(template).generate(values)))


def _template(path: Path) -> Template:
    loader = FileSystemLoader([path.parent, TEMPLATES])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(thumbnail=thumbnail, basename=os.path.basename)
    return environment.get_template(path.name)


def thumbnail(photo: Photo, size: int = 360, quality: int = 80) -> str:
    """A data URL, so that a page can be moved or sent alone. Empty for an unreadable photo."""
    try:
        image = open_upright(photo, size, colour_profiles=True)
    except UnreadablePhoto:
        return ""
    image.thumbnail((size, size))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality, optimize=True, comment=b"")
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
