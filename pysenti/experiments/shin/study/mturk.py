"""A study as a Mechanical Turk project: the layout to paste, and the batch to upload."""

from __future__ import annotations

import json
from pathlib import Path
from urllib.parse import quote

from pysenti.analysis.pages import render_page
from pysenti.base.errors import PysentiError
from pysenti.base.files import staged, write_text
from pysenti.base.tables import csv_text
from pysenti.experiments.shin.study.folder import Study
from pysenti.experiments.shin.study.page import TEMPLATES, shown_items, shown_task


def write_project(study: Study, out: Path, photos_url: str) -> None:
    """One HIT a question. `photos_url` is where the requester serves the study's pictures."""
    if any(out.glob("*")):
        raise PysentiError(f"{out}: it exists; delete it to write the batch again")
    identity, base = study.identity(), quote(photos_url.rstrip("/"), safe=":/%")
    rows = [
        (identity, number, f"{base}/{question.picture}", _packed(shown_items(study, question)))
        for number, question in enumerate(study.questions, 1)
    ]
    with staged(out) as draft:
        write_text(draft / "batch.csv", csv_text([("study", "question", "image_url", "items"), *rows]))
        write_text(
            draft / "layout.html", render_page(TEMPLATES / "mturk.html", task=_packed(shown_task(study)))
        )


def _packed(value: object) -> str:
    """Turk pastes cells into the layout as they are. This leaves ASCII with no quote, bracket or `${`."""
    return quote(json.dumps(value), safe=" ,:")
