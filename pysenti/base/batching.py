"""Taking items in batches, which Python can do itself only from 3.12, and ahead of their use."""

from __future__ import annotations

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Callable, Iterable, Iterator, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    pending = iter(items)
    while batch := list(islice(pending, size)):
        yield batch


def computed_ahead(
    compute: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Iterator[Result]:
    """As `map`, but in threads, which work on up to `ahead` items while the caller uses an earlier one."""
    pending: deque[Future] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(compute, item))
                if len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:  # so that Ctrl-C waits only for what has begun
            for future in pending:
                future.cancel()
