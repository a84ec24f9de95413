"""Dividing photos into train, val and test."""

from __future__ import annotations

import hashlib
from typing import Iterable, Mapping, Sequence, TypeVar

from pysenti.base.errors import PysentiError

Name = TypeVar("Name")

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "restval"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_named(name: str, where: str) -> str:
    if name.lower() not in SPLIT_NAMES:
        raise PysentiError(f"{where}: the split is {name!r}, not train, val or test")
    return SPLIT_NAMES[name.lower()]


def shuffled(names: Iterable[Name], seed: int) -> list[Name]:
    """An order set by the names and the seed alone, not by their order or the version of Python."""
    return sorted(names, key=lambda name: hashlib.sha256(ascii((seed, name)).encode()).digest()[:8])


def completed(
    given: Mapping[str, Sequence[Name]], seed: int, most: int | None = None
) -> dict[str, list[Name]]:
    """Keep the splits that are given, and draw the others with at most `most` photos each.

    With train and val alone, val is halved. Otherwise a missing split takes a tenth of train.
    """
    train, val, test = (list(given.get(split, ())) for split in ("train", "val", "test"))
    if not train:
        train, val, test = val + test, [], []
    if len(val) > 1 and not test:
        size = min(len(val) // 2, most or len(val))
        val = shuffled(val, seed)
        train, val, test = train + val[2 * size :], val[:size], val[size : 2 * size]
    if not val or not test:
        size = min(max(1, len(train) // 10), most or len(train))
        train = shuffled(train, seed)
        for held_out in (test, val):
            if not held_out and len(train) > size:
                held_out += train[:size]
                del train[:size]
    return {"train": train, "val": val, "test": test}
