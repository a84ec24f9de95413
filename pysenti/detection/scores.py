"""MVSO's score files: a sentiment value and 24 emotion scores for each ANP."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.tables import finite_number, read_table
from pysenti.detection.names import anp_name

# Plutchik's wheel: eight emotions, each from its strongest form to its mildest.
EMOTIONS = (
    *("ecstasy", "joy", "serenity", "admiration", "trust", "acceptance"),
    *("terror", "fear", "apprehension", "amazement", "surprise", "distraction"),
    *("grief", "sadness", "pensiveness", "loathing", "disgust", "boredom"),
    *("rage", "anger", "annoyance", "vigilance", "anticipation", "interest"),
)
ANP_ALIASES = ("label", "name", "concept")


def read_sentiments(path: Path) -> dict[str, float]:
    """From `mvso_sentiment/LANGUAGE.csv`, which has no header."""
    rows = read_table(path, {"anp": ANP_ALIASES, "sentiment": ("score", "value")}, headerless=r".+_.+")
    return {name: float(values[0]) for name, values in _by_name(path, rows).items()}


def read_emotions(path: Path) -> dict[str, np.ndarray]:
    """From `ANP_emotion_mapping_LANGUAGE.csv`, in the order of EMOTIONS."""
    return _by_name(path, read_table(path, {"anp": ANP_ALIASES, **dict.fromkeys(EMOTIONS, ())}))


def _by_name(path: Path, rows: Iterable[tuple[int, list[str]]]) -> dict[str, np.ndarray]:
    """Spellings of one ANP, such as two that differ in case, get their mean."""
    found: dict[str, list[list[float]]] = {}
    for line, (name, *cells) in rows:
        found.setdefault(anp_name(name), []).append([_number(cell, path, line) for cell in cells])
    if not found:
        raise PysentiError(f"{path}: no ANPs in it")
    return {name: np.divide(np.sum(values, axis=0), len(values)) for name, values in found.items()}


def _number(cell: str, path: Path, line: int) -> float:
    if (value := finite_number(cell)) is None:
        raise PysentiError(f"{path}, line {line}: {cell[:40]!r} is not a number")
    return value
