"""A photo's feelings: from a head, or as the mean of MVSO's values, weighted by a bank's scores."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.detection.names import anp_name
from pysenti.detection.scores import EMOTIONS, read_emotions, read_sentiments
from pysenti.models.links import refuse_outside_links

FEELINGS = "feelings"  # the name of the head
HEAD_KEYS = ("sentiment", "arousal", "emotions")  # its blobs
RESULT_KEYS = ("sentiment", "polarity", "arousal", "emotions")
NEUTRAL = 0.15  # a sentiment nearer to zero than this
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


def find_values(
    folder: Path, language: str, labels: Sequence[str], is_a_models: bool = False
) -> dict[str, AnpValues]:
    """From the score files that the folder has in this language, by a result's key."""
    paths = {key: folder / name.format(language) for key, (name, _) in SCORE_FILES.items()}
    found = {key: path for key, path in paths.items() if path.is_file()}
    if is_a_models:
        refuse_outside_links(folder, found.values())
    return {key: AnpValues.of(labels, path, SCORE_FILES[key][1](path)) for key, path in found.items()}


def expected_files(language: str) -> str:
    return " or ".join(name.format(language) for name, _ in SCORE_FILES.values())


def polarity(sentiment: float) -> str:
    return "neutral" if abs(sentiment) < NEUTRAL else "positive" if sentiment > 0 else "negative"


def feelings(banks: Sequence[Mapping[str, np.ndarray | None]]) -> dict[str, Any]:
    """A result's feelings, from those of one bank or more. Each bank counts alike."""
    result: dict[str, Any] = {}
    for key in (key for key in HEAD_KEYS if any(key in bank for bank in banks)):
        known = [values for bank in banks if (values := bank.get(key)) is not None]
        if not known:
            result[key] = None
        else:
            mean = np.divide(np.sum(known, axis=0), len(known)).round(4).tolist()
            result[key] = dict(zip(EMOTIONS, mean)) if key == "emotions" else mean[0]
    if "arousal" in result:  # MVSO's values have another scale, with no neutral range
        result["polarity"] = polarity(result["sentiment"])
    return {key: result[key] for key in RESULT_KEYS if key in result}
