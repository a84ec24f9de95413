"""Top-1 and top-5 accuracy, for classifiers and for banks."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.experiments.label_lists import LabelledPhotos

TOP = 5
CLASS_SCORES_FILE = "class_scores.csv"
CONFUSIONS = 20  # how many a run's results keep


def best_classes(scores: np.ndarray) -> np.ndarray:
    """Each row's five best columns. -1 pads a shorter row."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, :TOP]
    return np.pad(order, [(0, 0), (0, TOP - order.shape[1])], constant_values=-1)


def top_k(guesses: Any, truth: Sequence[int] | np.ndarray) -> dict[str, float]:
    """`guesses` are a row of classes for each case, or one row for all."""
    hits = np.asarray(guesses) == np.reshape(truth, (-1, 1))
    return {f"top{k}": float(hits[:, :k].sum() / max(len(hits), 1)) for k in (1, TOP)}


def write_class_scores(
    folder: Path,
    dataset: LabelledPhotos,
    split: str,
    cases: Sequence[tuple[str, int]],
    best: Mapping[str, np.ndarray],
) -> list[tuple[str, str, int]]:
    """Save each class's accuracy, and return the commonest confusions as (true, predicted, cases).

    Naming another of the photo's own labels is wrong for the accuracy, but is not counted as a confusion.
    """
    confused: Counter[tuple[str, str]] = Counter()
    guesses, names = defaultdict(list), dataset.classes
    for photo, label in (case for case in cases if case[0] in best):
        guesses[label].append(best[photo])
        if best[photo][0] not in dataset.splits[split][photo]:
            confused[names[label], names[best[photo][0]]] += 1
    scores = {label: top_k(guesses[label], [label] * len(guesses[label])) for label in sorted(guesses)}
    rows = [(names[label], len(guesses[label]), *scores[label].values()) for label in scores]
    write_text(folder / CLASS_SCORES_FILE, csv_text([("class", "cases", "top1", "top5"), *rows]))
    return [(true, predicted, count) for (true, predicted), count in confused.most_common(CONFUSIONS)]


def summary(figures: Mapping[str, Any]) -> str:
    scores, baseline = figures["scores"], figures["most_frequent"]
    return (
        f"top-1 {scores['top1']:.1%}, top-5 {scores['top5']:.1%} on {figures['photos_scored']:,} cases; "
        f"the most frequent class gets {baseline['top1']:.1%}"
    )
