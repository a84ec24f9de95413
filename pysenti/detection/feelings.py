"""A photo's sentiment and emotions: the mean of the ANPs' values, weighted by the bank's scores."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.detection.names import anp_name
from pysenti.detection.scores import EMOTIONS, read_emotions, read_sentiments

# By a result's key: where MVSO puts the file, and its reader.
SCORE_FILES: dict[str, tuple[str, Callable[[Path], Mapping[str, Any]]]] = {
    "sentiment": ("mvso_sentiment/{}.csv", read_sentiments),
    "emotions": ("ANP_emotion_scores/ANP_emotion_mapping_{}.csv", read_emotions),
}


@dataclass(frozen=True, eq=False)
class AnpValues:
    """One score file, lined up with one bank's classes."""

    path: Path
    classes: np.ndarray  # those that have values
    values: np.ndarray  # a row for each

    @classmethod
    def of(cls, labels: Sequence[str], path: Path, by_name: Mapping[str, Any]) -> AnpValues:
        known = {index: by_name[name] for index, name in enumerate(map(anp_name, labels)) if name in by_name}
        if not known:
            raise PysentiError(f"{path}: it has none of the bank's labels, such as '{labels[0]}'")
        return cls(path, np.array(list(known)), np.array(list(known.values())).reshape(len(known), -1))

    def mean(self, scores: np.ndarray) -> np.ndarray | None:
        """None if the classes with values all score zero."""
        weights = scores[self.classes].astype(float)
        total = weights.sum()
        return weights @ self.values / total if total > 0 else None


def find_values(folder: Path, language: str, labels: Sequence[str]) -> dict[str, AnpValues]:
    """From the score files that the folder has in this language, by a result's key."""
    return {
        key: AnpValues.of(labels, path, read(path))
        for key, (name, read) in SCORE_FILES.items()
        if (path := folder / name.format(language)).is_file()
    }


def expected_files(language: str) -> str:
    return " or ".join(name.format(language) for name, _ in SCORE_FILES.values())


def feelings(means: Sequence[Mapping[str, np.ndarray | None]]) -> dict[str, Any]:
    """A result's `sentiment` and `emotions`, from the means of one bank or more. Each counts alike."""
    result: dict[str, Any] = {}
    for key in (key for key in SCORE_FILES if any(key in bank for bank in means)):
        known = [mean for bank in means if (mean := bank.get(key)) is not None]
        if not known:
            result[key] = None
        else:
            values = np.divide(np.sum(known, axis=0), len(known)).round(4).tolist()
            result[key] = values[0] if key == "sentiment" else dict(zip(EMOTIONS, values))
    return result
