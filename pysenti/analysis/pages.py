"""Self-contained HTML pages. Templates escape whatever they are given."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pysenti.photos.decoding import UnreadablePhoto, open_upright

TEMPLATES = Path(__file__).with_name("templates")


def render_page(template: Path, **values: Any) -> str:
    """Fill a template from any folder. It can extend "base.html" and use the `thumbnail` filter."""
    loader = FileSystemLoader([template.parent, TEMPLATES])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["thumbnail"] = thumbnail
    return environment.get_template(template.name).render(values)


def thumbnail(photo: str | Path, size: int = 360) -> str:
    """A data URL, so that a page can be moved or sent alone. Empty for an unreadable photo."""
    try:
        image = open_upright(photo, size, colour_profiles=True)
    except UnreadablePhoto:
        return ""
    image.thumbnail((size, size))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80, comment=b"")
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
