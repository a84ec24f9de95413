"""Counting each photo's terms. Memory grows with the photos, not with the comments."""

from __future__ import annotations

import os
import signal
from collections import Counter, deque
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from multiprocessing import parent_process
from pathlib import Path
from sys import intern
from threading import Thread
from typing import Iterable, Iterator

from data_tools.class_lists import class_name
from data_tools.labels.labeller import KEPT, Labeller
from pysenti.base.errors import PysentiError
from pysenti.base.progress import progress_bar
from pysenti.base.text_files import MAX_LABELS

BATCH = 2000  # comments
MOST_WORKERS = 8  # one reader cannot feed more


@dataclass
class Counts:
    by_photo: dict[str, dict[str, int]] = field(default_factory=dict)
    verdicts: Counter[str] = field(default_factory=Counter)  # how many terms each filter removed
    rows: int = 0

    def add(self, photo: str, term: str, times: int = 1) -> None:
        terms = self.by_photo.setdefault(photo, {})
        terms[intern(term)] = terms.get(term, 0) + times


def count_comments(comments: Iterable[tuple[str, str]], wanted: tuple[str, ...] = ()) -> Counts:
    total = Counts()
    with progress_bar("Labelling", None, "comments") as bar:
        for counts in _count_batches(iter(comments), wanted):
            for photo, terms in counts.by_photo.items():
                for term, times in terms.items():
                    total.add(photo, term, times)
            total.verdicts.update(counts.verdicts)
            total.rows += counts.rows
            bar.update(counts.rows)
    return total


def _count_batches(comments: Iterator[tuple[str, str]], wanted: tuple[str, ...]) -> Iterator[Counts]:
    """Count on all cores, reading only a few batches ahead. A small file needs no other process."""
    batches = iter(lambda: list(islice(comments, BATCH)), [])
    yield _count_batch(next(batches, []), wanted)
    second = next(batches, None)
    if second is None:
        return
    workers = min(os.cpu_count() or 1, MOST_WORKERS)
    with ProcessPoolExecutor(workers, initializer=_follow_parent) as pool:
        pending: deque[Future[Counts]] = deque()
        for batch in chain([second], batches):
            pending.append(pool.submit(_count_batch, batch, wanted))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive one that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = parent_process()

    def exit_with_parent() -> None:
        if parent:
            parent.join()
            os._exit(1)

    Thread(target=exit_with_parent, daemon=True).start()


_labeller = lru_cache(maxsize=1)(Labeller)


def _count_batch(comments: list[tuple[str, str]], wanted: tuple[str, ...]) -> Counts:
    labeller = _labeller(wanted)
    counts = Counts(rows=len(comments))
    verdicts = []
    for photo, comment in comments:
        for term, verdict in labeller(comment):
            verdicts.append(verdict)
            if verdict == KEPT:
                counts.add(photo, term)
    counts.verdicts.update(verdicts)
    return counts


def count_labels(labels: Iterable[tuple[str, str]], path: Path, wanted: tuple[str, ...] = ()) -> Counts:
    """A user's own labels pass no filter. Spellings that differ only in case are one label."""
    counts = Counts()
    spellings = {label.casefold(): label for label in wanted}
    for photo, text in labels:
        counts.rows += 1
        if label := class_name(text):
            counts.add(photo, spellings.setdefault(label.casefold(), label))
        if len(spellings) > MAX_LABELS:
            raise PysentiError(f"{path}: more than {MAX_LABELS:,} different labels")
    return counts
