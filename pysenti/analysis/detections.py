"""The results of `detect` as lines for the terminal, and as the cells of a flat table."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Collection, Iterator, Mapping

from pysenti.detection.scores import EMOTIONS

if TYPE_CHECKING:
    from pysenti.analysis.detector import Detector

POLARITIES = ("positive", "neutral", "negative")
FEELINGS = ("sentiment", "polarity", "arousal")
NESTED = ("labels", "emotions", "banks")
LEAST_SHARE_OF_BEST = 0.1  # the score of a label that counts as being in the photo, over the best label's


def by_bank(result: dict) -> dict[str, dict]:
    """What each bank would have said alone. A single bank has no name."""
    if "banks" not in result:
        return {"": result}
    return {
        name: {**values, "labels": [label for label in result["labels"] if label["bank"] == name]}
        for name, values in result["banks"].items()
    }


def strongest_emotions(result: dict, count: int) -> list[str]:
    emotions = result.get("emotions") or {}
    return sorted(emotions, key=lambda name: -emotions[name])[:count]


def as_text(result: dict) -> str:
    """A line for each bank."""
    return "\n".join("\t".join(_text_cells(name, part)) for name, part in by_bank(result).items())


def _text_cells(name: str, part: dict) -> Iterator[str]:
    if name:
        yield name
    if part.get("sentiment") is not None:
        yield f"sentiment {part['sentiment']:+.2f}"
    yield from (f"emotion {emotion}" for emotion in strongest_emotions(part, 1))
    yield from (f"{label['label']} {label['score']:.3f}" for label in part["labels"])


def columns(detector: Detector, top: int) -> list[str]:
    if len(detector.banks) < 2:
        return ["image", *_columns(detector.feeling_keys, min(top, len(detector.labels))), "error"]
    each = (
        f"{bank.name}_{column}"
        for bank in detector.banks
        for column in _columns(bank.values, min(top, len(bank.labels)))
    )
    return ["image", *_columns(detector.feeling_keys, 0), *each, "error"]


def _columns(feeling_keys: Collection[str], ranks: int) -> list[str]:
    return [
        *(key for key in FEELINGS if key in feeling_keys),
        *(f"{key}{rank}" for rank in range(1, ranks + 1) for key in ("label", "score")),
        *(EMOTIONS if "emotions" in feeling_keys else []),
    ]


def cells(result: dict) -> dict[str, Any]:
    """The result with nothing nested. With several banks, each one's columns start with its name."""
    flat = {key: value for key, value in result.items() if key not in NESTED}
    for name, part in by_bank(result).items():
        own = {key: part[key] for key in FEELINGS if key in part}
        for rank, label in enumerate(part.get("labels", []), start=1):
            own.update({f"label{rank}": label["label"], f"score{rank}": label["score"]})
        own.update(part.get("emotions") or {})
        flat.update({f"{name}_{column}": cell for column, cell in own.items()} if name else own)
    return {**flat, **(result.get("emotions") or {})}


@lru_cache(maxsize=16)
def label_columns(names: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """Those of a flat table that hold labels, each with its score's and with its bank's best score's."""
    found = filter(None, (re.fullmatch(r"(.+_|)label(\d+)", name) for name in names))
    triples = ((match[0], f"{match[1]}score{match[2]}", f"{match[1]}score1") for match in found)
    return [triple for triple in triples if set(triple) <= set(names) and not triple[0].startswith("input_")]


def main_labels(row: Mapping[str, Any]) -> list[str]:
    """Of a flat result. Where one label is nearly certain, the next best are not in the photo."""
    labels = (
        row[label]
        for label, score, best in label_columns(tuple(row))
        if isinstance(row[score], float) and row[score] >= LEAST_SHARE_OF_BEST * row[best]
    )
    return list(dict.fromkeys(labels))
