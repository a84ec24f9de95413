"""Progress and notes. They go to standard error, which leaves standard output to results."""

from __future__ import annotations

import sys

from tqdm import tqdm


def progress_bar(title: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A bar that shows on a terminal only."""
    return tqdm(desc=title, total=total, initial=done, unit=f" {unit}", disable=None, leave=False)


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
