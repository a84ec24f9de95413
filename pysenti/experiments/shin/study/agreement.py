"""Krippendorff's alpha. Unlike the kappas, it lets each question have its own raters, and any number."""

from __future__ import annotations

from typing import Callable, Iterable, Sequence

from nltk.metrics import AnnotationTask, binary_distance, interval_distance


def nominal_alpha(units: Iterable[Sequence[float]]) -> float | None:
    return _alpha(units, binary_distance)


def interval_alpha(units: Iterable[Sequence[float]]) -> float | None:
    return _alpha(units, interval_distance)


def _alpha(units: Iterable[Sequence[float]], distance: Callable[[float, float], float]) -> float | None:
    """A unit is the ratings of one thing. None where chance alone would give full agreement."""
    paired = (ratings for ratings in units if len(ratings) > 1)
    data = [
        (rater, unit, value) for unit, ratings in enumerate(paired) for rater, value in enumerate(ratings)
    ]
    if len({value for _, _, value in data}) < 2:
        return None
    return AnnotationTask(data, distance).alpha()
