"""The one error that users are meant to see."""

from __future__ import annotations

from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Collection, Iterator


class PysentiError(Exception):
    """Something a user can mend. The message names the file and the cause; commands print it alone."""


@contextmanager
def about(path: Path | str) -> Iterator[None]:
    """Name the file in errors from code that sees only its content."""
    try:
        yield
    except PysentiError as error:
        raise PysentiError(f"{path}: {error}") from None


def some_of(names: Collection[object], most: int = 5) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, islice(names, most))) + rest


def refuse_to_replace(overwrite: bool, *paths: Path) -> None:
    for path in paths:
        if path.exists() and not overwrite:
            raise PysentiError(f"{path}: it exists; name another or add --overwrite")
