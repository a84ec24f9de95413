"""The raters' page, and the one place that decides what of a study they are shown."""

from __future__ import annotations

import html
from pathlib import Path
from typing import Iterable

from pysenti.analysis.pages import render_page
from pysenti.base.files import write_text
from pysenti.experiments.shin.study.folder import Question, Study
from pysenti.experiments.shin.study.tasks import TASKS

TEMPLATES = Path(__file__).with_name("templates")


def marked_captions(results: Iterable[dict]) -> list[str]:
    """Each caption as HTML with its term marked. A colour for the polarity would sway raters."""
    neutral = ({**result, "polarity": "term"} for result in results)
    return render_page(TEMPLATES / "marked_lines.html", results=neutral).splitlines()


def shown_task(study: Study) -> dict:
    task = TASKS[study.task]
    return {"prompt": task.prompt, "picking": task.picking, "choices": list(map(html.escape, study.choices))}


def shown_items(study: Study, question: Question) -> list[str]:
    """The item of a question on classes is its right answer."""
    return [] if study.task == "classes" else [item.html for item in question.items]


def write_page(study: Study, path: Path) -> None:
    questions = [[question.picture, shown_items(study, question)] for question in study.questions]
    shown = {"id": study.identity(), "task": shown_task(study), "questions": questions}
    write_text(path, render_page(TEMPLATES / "rater.html", title=TASKS[study.task].prompt, study=shown))
