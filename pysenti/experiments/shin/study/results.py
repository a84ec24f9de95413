"""The tables that studies give, each followed by the figures of Shin et al."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from pysenti.analysis.tables import Table
from pysenti.base.errors import PysentiError
from pysenti.base.files import claim, write_text
from pysenti.base.progress import note
from pysenti.base.tables import csv_text
from pysenti.experiments.shin.study.agreement import interval_alpha, nominal_alpha
from pysenti.experiments.shin.study.answers import RatedStudy
from pysenti.experiments.shin.study.ratings import (
    class_hits,
    label_verdicts,
    mean_of_units,
    rank_units,
    term_units,
)

PAPER_LABELS = Table(["Photos", "Labels", "Inappropriate", "Percent"], [["10,000", "19,975", "572", "2.9"]])
PAPER_TABLE_1 = Table(
    ["Dataset", "Classes", "Human"],
    [
        ["Flickr Style", "20", "75.1"],
        ["Sentiment", "100", "16.1"],
        ["Sentiment", "50", "25.8"],
        ["Sentiment", "20", "40.1"],
    ],
)
PAPER_TABLE_4 = Table(
    ["System", "Appropriateness", "Mean rank", "Agreement"],
    [
        ["ImageNet+", "0.404", "2.17", "0.209"],
        ["Bigram", "0.383", "2.66", "0.260"],
        ["Style", "0.367", "2.98", "0.301"],
        ["Sentiment", "0.448", "2.25", "0.307"],
    ],
    "On 2,000 COCO photos. Its measure of agreement may not be the one above.",
)

LABELS_FILE = "inappropriate_labels.csv"


@dataclass(frozen=True)
class Result:
    stem: str
    title: str
    ours: Table
    paper: Table

    def markdown(self) -> str:
        ours, paper = self.ours.markdown(), self.paper.markdown()
        return f"## {self.title}\n\n{ours}\nThe paper, on its own data:\n\n{paper}"


def report(studies: Sequence[RatedStudy], out: Path | None, overwrite: bool = False) -> str:
    for rated in studies:
        note(
            f"{rated.name}: {len(rated.answers):,} of {len(rated.study.questions):,} questions answered, "
            f"{sum(len(raters) > 1 for raters in rated.answers.values()):,} of them by two raters or more; "
            f"raters: {rated.rater_count():,}"
        )
    labels, classes, terms, ranks = (
        [rated for rated in studies if rated.study.task == task]
        for task in ("labels", "classes", "terms", "ranks")
    )
    results = []
    if labels:
        results.append(Result("label_check", "Section 4.2: labels", label_table(labels), PAPER_LABELS))
    if classes:
        results.append(
            Result("table1_human", "Table 1: people's accuracy", class_table(classes), PAPER_TABLE_1)
        )
    if terms or ranks:
        results.append(Result("table4", "Table 4: captions", caption_table(terms, ranks), PAPER_TABLE_4))
    if out:
        names = [f"{result.stem}.{suffix}" for result in results for suffix in ("md", "csv", "tex")]
        claim(*(out / name for name in names + [LABELS_FILE] * bool(labels)), overwrite=overwrite)
        for result in results:
            result.ours.write(out / result.stem)
        if labels:
            write_text(out / LABELS_FILE, _inappropriate_labels(labels))
    return "\n".join(result.markdown() for result in results)


def label_table(studies: Sequence[RatedStudy]) -> Table:
    rows = []
    for rated in studies:
        verdicts = label_verdicts(rated)
        counts = len({v.photo for v in verdicts}), len(verdicts), sum(v.inappropriate for v in verdicts)
        share = mean_of_units([[verdict.inappropriate] for verdict in verdicts])
        alpha = nominal_alpha(verdict.marks for verdict in verdicts)
        rows.append([rated.name, *(f"{count:,}" for count in counts), _percent(share), _figure(alpha)])
    return Table(
        ["Study", *PAPER_LABELS.header, "Alpha"],
        rows,
        "Photos with two raters or more. A label is inappropriate if both of two, or most of more, say so. "
        "Alpha is Krippendorff's, nominal.",
    )


def class_table(studies: Sequence[RatedStudy]) -> Table:
    rows = [
        [
            rated.name,
            str(len(rated.study.choices)),
            f"{len(rated.answers):,}",
            _percent(mean_of_units(class_hits(rated))),
            _figure(
                nominal_alpha([choice for (choice,) in raters.values()] for raters in rated.answers.values())
            ),
        ]
        for rated in studies
    ]
    return Table(
        ["Study", "Classes", "Photos", "Human", "Alpha"],
        rows,
        "Top-1 accuracy in percent. Alpha is Krippendorff's, nominal.",
    )


def caption_table(terms: Sequence[RatedStudy], ranks: Sequence[RatedStudy]) -> Table:
    for same_task in (terms, ranks):
        if len(same_task) > 1:
            names = " and ".join(rated.name for rated in same_task)
            raise PysentiError(f"{names}: Table 4 takes one study of terms and one of ranks at a time")
    judged, ranked = term_units(terms[0]) if terms else {}, rank_units(ranks[0]) if ranks else {}
    rows = []
    for system in {**judged, **ranked}:
        verdicts, places = judged.get(system, []), ranked.get(system, [])
        rows.append(
            [
                system,
                *(f"{len(verdicts):,}", _figure(mean_of_units(verdicts)), _figure(nominal_alpha(verdicts))),
                *(f"{len(places):,}", _figure(mean_of_units(places), 2), _figure(interval_alpha(places))),
            ]
        )
    return Table(
        [
            "System",
            "Terms judged",
            "Appropriateness",
            "Term alpha",
            "Photos ranked",
            "Mean rank",
            "Rank alpha",
        ],
        rows,
        "Rank 1 is the best. Alpha is Krippendorff's: nominal for terms, interval for ranks.",
    )


def _inappropriate_labels(studies: Sequence[RatedStudy]) -> str:
    pairs = {(v.photo, v.label) for rated in studies for v in label_verdicts(rated) if v.inappropriate}
    return csv_text([("image", "label"), *sorted(pairs)])


def _figure(value: float | None, places: int = 3) -> str:
    return "n/a" if value is None else f"{value:.{places}f}"


def _percent(share: float | None) -> str:
    return _figure(None if share is None else 100 * share, 1)
