"""`itertools.batched`, which Python has only from 3.12."""

from __future__ import annotations

from itertools import islice
from typing import Iterable, Iterator, TypeVar

Item = TypeVar("Item")


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    pending = iter(items)
    while batch := list(islice(pending, size)):
        yield batch
