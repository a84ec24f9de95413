"""Writing outputs whole or not at all, and telling whether inputs have changed."""

from __future__ import annotations

import errno
import glob
import hashlib
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from pysenti.base.errors import PysentiError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Busy(PysentiError):
    """Another process holds the lock."""


def cache_folder() -> Path:
    return Path(os.environ.get("PYSENTI_CACHE") or user_cache_path("pysenti"))


def sibling(path: Path, role: str) -> Path:
    """A hidden working file that belongs to `path`, on the same file system."""
    path = Path(os.path.abspath(path))
    return path.with_name(f".{path.name}.{role}")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_drafts(path: Path, name_ending: str = "") -> None:
    """Those of commands that were killed, so hold the lock. `name_ending` is a glob for a family of files."""
    start = glob.escape(str(sibling(path, "")))[:-1]
    for leftover in glob.glob(f"{start}{name_ending}.draft[0-9]*"):
        remove(Path(leftover))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the output if the disk fills: the system's error names no file, or a draft."""
    try:
        yield
    except OSError as error:
        written = error.filename2 or error.filename  # a copy names its source first
        if error.errno in NO_ROOM and (not written or ".draft" in str(written)):
            error.filename, error.filename2 = str(path), None
        raise


@contextmanager
def exclusive(path: Path, wait: bool = False) -> Iterator[None]:
    """Keep other commands from writing `path`. The lock dies with its process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(sibling(path, "lock"))
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise Busy(f"{path}: another command is writing it; wait for that one to end") from None
    try:
        _end_swap(path)
        remove_drafts(path)
        yield
    finally:
        lock.release()


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a free name for a file or a folder, which replaces `path` only if the block succeeds.

    Hold `exclusive(path)` to replace a folder: that takes two renames, and it mends a kill between them.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = sibling(path, f"draft{os.getpid()}")
    try:
        with writing(path):
            yield draft
            if draft.is_dir() and path.is_dir():
                path.rename(sibling(path, "replaced"))
            draft.replace(path)
    finally:
        _end_swap(path)
        remove(draft)


def _end_swap(path: Path) -> None:
    """Put the old folder back unless a new one has come. It never lies half removed under this name."""
    old = sibling(path, "replaced")
    if not old.is_dir():
        return
    if path.exists():
        remove(old.rename(sibling(path, "draft0")))
    else:
        old.rename(path)


def make_once(path: Path, make: Callable[[Path], None]) -> None:
    """Unless it is there, have `make` write a draft of it. Commands that want it meanwhile wait."""
    if not path.exists():
        with exclusive(path, wait=True):
            if not path.exists():
                with staged(path) as draft:
                    make(draft)


def write_bytes(path: Path, content: bytes) -> None:
    """Write atomically. An equal file is left alone, so that make sees it as unchanged."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return
    with staged(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "surrogateescape"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def fingerprint(*values: Any) -> str:
    """A checksum of settings: anything that JSON can hold, and paths."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def files_fingerprint(paths: Iterable[str | Path]) -> str:
    """A checksum of names, sizes and times of change, which spares reading a million photos."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            status = os.stat(path)
            state = f"{status.st_size} {status.st_mtime_ns}"
        except OSError:
            state = "missing"
        digest.update(os.fsencode(f"{os.path.abspath(path)}\0{state}\0"))
    return digest.hexdigest()
