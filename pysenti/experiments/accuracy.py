"""Top-1 and top-5 accuracy, for classifiers and for banks."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np

TOP = 5


def best_classes(scores: np.ndarray) -> np.ndarray:
    """Each row's five best columns. -1 pads a shorter row."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, :TOP]
    return np.pad(order, [(0, 0), (0, TOP - order.shape[1])], constant_values=-1)


def top_k(guesses: Any, truth: Sequence[int] | np.ndarray) -> dict[str, float]:
    """`guesses` are a row of classes for each case, or one row for all."""
    hits = np.asarray(guesses) == np.reshape(truth, (-1, 1))
    return {f"top{k}": float(hits[:, :k].sum() / max(len(hits), 1)) for k in (1, TOP)}


def summary(figures: Mapping[str, Any]) -> str:
    scores, baseline = figures["scores"], figures["most_frequent"]
    return (
        f"top-1 {scores['top1']:.1%}, top-5 {scores['top5']:.1%} on {figures['photos_scored']:,} photos; "
        f"the most frequent class gets {baseline['top1']:.1%}"
    )
