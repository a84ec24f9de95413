"""What each filter removed, and Table 2 and Figure 2 of Shin et al. for the user's data."""

from __future__ import annotations

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from data_tools.labels.counting import Counts
from data_tools.labels.labeller import FILTERS, KEPT
from pysenti.analysis.pages import render_page
from pysenti.analysis.tables import Table
from pysenti.captioning.lexicon import scored_adjectives

PAGE = Path(__file__).with_name("templates") / "photos.html"
PHOTOS_SHOWN = 60


def filter_table(counts: Counts) -> str:
    total = sum(counts.verdicts.values())
    rows = [
        (name, f"{counts.verdicts[name]:,}", f"{counts.verdicts[name] / total:.1%}")
        for name in (*FILTERS, KEPT)
    ]
    return (
        f"{total:,} terms in {counts.rows:,} comments\n\n"
        + Table(("Filter", "Terms", "Share"), rows).markdown()
    )


def class_table(classes: Sequence[str], labels: Mapping[str, Sequence[str]]) -> str:
    photos = Counter(label for names in labels.values() for label in names)
    rows = [(name, *_scores(name), f"{photos[name]:,}") for name in classes]
    return Table(("Class", "POS", "NEG", "OBJ", "Images"), rows).markdown()


def _scores(name: str) -> list[str]:
    if name.lower() not in scored_adjectives():
        return ["", "", ""]
    positive, negative = scored_adjectives()[name.lower()]
    objective = 1 - positive - negative  # below zero where the two come from different senses
    return [f"{positive:.3f}", f"{negative:.3f}", f"{objective:.3f}" if objective >= 0 else ""]


def photo_page(labels: Mapping[str, Sequence[str]], shuffled: Iterable[str], images: Path | None) -> str:
    cards = [
        (photo, images / photo if images else None, labels[photo]) for photo in islice(shuffled, PHOTOS_SHOWN)
    ]
    return render_page(PAGE, title=f"Labels of {len(cards)} of {len(labels):,} photos", cards=cards)
