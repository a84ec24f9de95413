"""One page with the photos in it, on which their results can be summed up, filtered, sorted and saved."""

from __future__ import annotations

import random
from pathlib import Path
from typing import TYPE_CHECKING, Collection, Sequence

from pysenti.analysis.detections import POLARITIES, cells, label_columns, main_labels
from pysenti.analysis.rows import valid_text
from pysenti.detection.scores import EMOTIONS
from pysenti.photos.decoding import load_ahead

if TYPE_CHECKING:
    from pysenti.analysis.groups import Comparison

MOST_PHOTOS = 10_000
# Up to that many photos, the longest side of each and its JPEG quality. No page grows much past 70 MB.
THUMBNAILS = {100: (800, 75), 500: (480, 70), 2000: (320, 65), 5000: (224, 60), MOST_PHOTOS: (160, 60)}
MOST_GROUPS = 40  # in the table of groups; the filter has them all


def page_sample(count: int) -> Collection[int]:
    """The indices of the photos that a page can hold: all, or a seeded random sample."""
    return range(count) if count <= MOST_PHOTOS else set(random.Random(0).sample(range(count), MOST_PHOTOS))


def write_gallery(
    path: Path,
    results: Sequence[dict],
    title: str,
    *,
    total: int = 0,
    comparison: Comparison | None = None,
    groups: Sequence[str] | None = None,
) -> None:
    """`results` may be a sample of `total`; only the first MOST_PHOTOS count. `groups` has one for each."""
    from pysenti.analysis.pages import TEMPLATES, thumbnail, write_page  # few commands need Jinja

    total, results = max(total, len(results)), results[:MOST_PHOTOS]
    size, quality = next(kind for most, kind in THUMBNAILS.items() if len(results) <= most)
    rows = list(map(cells, results))
    labels = list(map(main_labels, rows))
    columns = sorted(dict.fromkeys(column for row in rows for column in row), key="error".__eq__)
    data = {
        "columns": columns,
        "rows": [
            [valid_text(cell) if isinstance(cell, str) else cell for cell in map(row.get, columns)]
            for row in rows
        ],
        "groups": groups and list(map(valid_text, groups)),
        "labels": labels,
        "labelColumns": label_columns(tuple(columns)),
        "emotions": EMOTIONS,
        "polarities": POLARITIES,
    }
    write_page(
        path,
        TEMPLATES / "gallery.html",
        title=title,
        count=len(results),
        left_out=total - len(results) if total > MOST_PHOTOS else 0,
        cards=load_ahead(
            lambda result: "" if "error" in result else thumbnail(result["image"], size, quality), results
        ),
        data=data,
        summary=comparison and _summary(comparison),
    )


def _summary(comparison: Comparison) -> dict:
    from pysenti.analysis import group_report

    largest = {
        group.name for group in sorted(comparison.groups, key=lambda group: -group.photos)[:MOST_GROUPS]
    }
    groups = [group for group in comparison.groups if group.name in largest]
    estimates = [group.sentiment for group in groups if group.sentiment]
    remarks = list(group_report.remarks(comparison))
    if len(groups) < len(comparison.groups):
        remarks.append(f"These are the {len(groups)} largest of {len(comparison.groups):,} groups.")
    return {
        "column": comparison.column,
        "groups": groups,
        "reach": max([1, *(abs(estimate.value) for estimate in estimates)]),  # of the chart's axis
        "finding": group_report.finding(comparison),
        "interval": group_report.interval,
        "remarks": remarks,
    }
