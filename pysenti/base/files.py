"""Writing outputs whole and only over our own, and knowing files by their content."""

from __future__ import annotations

import errno
import glob
import hashlib
import json
import os
import shutil
import sqlite3
import stat
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

import xxhash
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
WINDOWS = os.name == "nt"
LEDGER = ".pysenti-outputs"  # in a folder of outputs: the content id of each that we wrote there
KNOWN_FILES = "known-files.sqlite"  # in the cache: content ids, each under its file's path and status
KNOWN_FILES_TABLE = "CREATE TABLE IF NOT EXISTS files (path INTEGER PRIMARY KEY, entry BLOB)"
CLOCK_TICK_NS = 2 * 10**9  # of the coarsest file system. Two changes within one tick look like one.

_claimed: set[str] = set()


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


def claim(
    *outputs: Path,
    inputs: Iterable[str | Path | None] = (),
    overwrite: bool = False,
    recognise: Callable[[Path], bool] = lambda path: False,
) -> None:
    """Refuse, before any work, outputs that would replace an input or, unless `overwrite`, a user's file.

    `staged` and the `write_` functions then enter these files in the folder's ledger, so that a later command
    may replace them for as long as nobody edits them. `recognise` vouches for outputs that no ledger lists:
    folders, and files from version 0.2.
    """
    present = [path for path in outputs if path.exists()]
    _refuse_inputs(present, inputs)
    for path in present:
        if not (overwrite or is_ours(path) or recognise(path)):
            raise PysentiError(
                f"{path}: it exists, and is not as pysenti wrote it; name another or add --overwrite"
            )
    _claimed.update(map(os.path.abspath, outputs))


def is_ours(path: Path) -> bool:
    """Whether a command claimed and wrote this file, and it is unchanged since."""
    ledger = path.with_name(LEDGER)
    return ledger.is_file() and content_id(path) in ledger.read_text("latin-1").split()


def _refuse_inputs(outputs: list[Path], inputs: Iterable[str | Path | None]) -> None:
    folders = [path for path in outputs if path.is_dir()]
    for source in filter(None, inputs) if outputs else ():
        if not os.path.exists(source):
            continue
        holders = Path(source).resolve().parents if folders else ()
        for path in outputs:
            if os.path.samefile(path, source) or (path in folders and path.resolve() in holders):
                raise PysentiError(f"{path}: writing it would replace the input {source}; name another")


def _enter_in_ledger(path: Path, content: Path) -> None:
    """Before the content takes the name, so that a kill cannot leave an output of ours unlisted."""
    if os.path.abspath(path) in _claimed and content.is_file():
        line = f"{_hash(content).hex()}\n".encode()
        with path.with_name(LEDGER).open("ab+") as ledger:
            ledger.seek(0)
            if line not in (listed := ledger.read()):
                ledger.write(line if listed[-1:] in b"\n" else b"\n" + line)
        sync(path.with_name(LEDGER))


def sync(path: Path) -> None:
    """Wait until a file, or a folder with all that it holds, is on the disk."""
    if path.is_symlink():
        return
    if path.is_dir():
        for entry in path.iterdir():
            sync(entry)
        if WINDOWS:  # which cannot open a folder, and journals the names in it
            return
    descriptor = os.open(path, os.O_RDWR if WINDOWS else os.O_RDONLY)  # Windows flushes only for a writer
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems have no fsync
            raise
    finally:
        os.close(descriptor)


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
            sync(draft)
            _enter_in_ledger(path, draft)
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


def make_once(path: Path, make: Callable[[Path], object]) -> None:
    """Unless it is there, have `make` write a draft of it. Commands that want it meanwhile wait."""
    if not path.exists():
        with exclusive(path, wait=True):
            if not path.exists():
                with staged(path) as draft:
                    make(draft)


def write_bytes(path: Path, content: bytes) -> None:
    """Write atomically. An equal file is left alone, so that make sees it as unchanged."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        _enter_in_ledger(path, path)
        return
    with staged(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "surrogateescape"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def file_sha256(path: Path) -> str:
    return _hash(path, hashlib.sha256).hex()


def _hash(path: str | Path, algorithm: Callable[[], Any] = xxhash.xxh3_128) -> bytes:
    digest = algorithm()
    with open(path, "rb", buffering=0) as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.digest()


def content_ids(paths: Iterable[str | Path]) -> Iterator[str | None]:
    """The identity of each file: 32 hex digits of a hash of its bytes, or None where it cannot be read.

    A hash is remembered under the file's path, size, inode and both times, so a rerun reads no file. Programs
    can set the time of modification back, but not that of the last change of status. Windows does not report
    the latter, so there files are read every time. Give many paths to one call: it works in batches.
    """
    for batch in batches(paths, 512):
        keys = [_path_key(path) for path in batch]
        known, learned = {}, []
        with cache_table(KNOWN_FILES, KNOWN_FILES_TABLE) as table:
            marks = ",".join("?" * len(keys))
            if table:
                known = dict(table.execute(f"SELECT path, entry FROM files WHERE path IN ({marks})", keys))
        found: list[str | None] = []
        for path, key in zip(batch, keys):
            entry, lasting = _entry(path, known.get(key, b""))
            found.append(entry[8:].hex() or None)
            if lasting and entry != known.get(key):
                learned.append((key, entry))
        if learned:
            with cache_table(KNOWN_FILES, KNOWN_FILES_TABLE) as table:
                if table:
                    table.executemany("REPLACE INTO files VALUES (?, ?)", learned)
        yield from found


def content_id(path: str | Path) -> str | None:
    return next(content_ids([path]))


def contents_fingerprint(paths: Iterable[str | Path]) -> str:
    """A checksum of the files' contents in this order, wherever they lie and whatever their times."""
    digest = hashlib.sha256()
    for identity in content_ids(paths):
        digest.update(f"{identity}\n".encode())
    return digest.hexdigest()


def _path_key(path: str | Path) -> int:
    return xxhash.xxh3_64_intdigest(os.fsencode(os.path.abspath(path))) >> 1  # SQLite's integers are signed


def _entry(path: str | Path, known: bytes) -> tuple[bytes, bool]:
    """8 bytes for the file's status and then its hash, and whether any change would alter that status."""
    try:
        now, status = time.time_ns(), os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return b"", False
        state = xxhash.xxh3_64_digest(
            b"%d %d %d %d" % (status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        )
        entry = known if known.startswith(state) else state + _hash(path)
    except (OSError, ValueError):  # the latter for a name with a null byte
        return b"", False
    return entry, not WINDOWS and now - status.st_ctime_ns > CLOCK_TICK_NS


@contextmanager
def cache_table(file_name: str, create_sql: str) -> Iterator[sqlite3.Connection | None]:
    """A database that only saves time, so a cache that is read-only, full, busy or damaged stops no command.

    Where it cannot be opened this yields None, and an error of SQLite's ends the block in silence.
    """
    table = None
    with suppress(OSError, sqlite3.Error):
        cache_folder().mkdir(parents=True, exist_ok=True)
        table = sqlite3.connect(cache_folder() / file_name)
        table.execute("PRAGMA synchronous = OFF")
        table.execute(create_sql)
    if table is None:
        yield None
        return
    with suppress(sqlite3.Error), closing(table), table:
        yield table


def fingerprint(*values: Any) -> str:
    """A checksum of settings: anything that JSON can hold, and paths."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def files_fingerprint(paths: Iterable[str | Path]) -> str:
    """A checksum of paths, sizes and times, by which the runs and results of version 0.2 know files."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            status = os.stat(path)
            state = f"{status.st_size} {status.st_mtime_ns}"
        except OSError:
            state = "missing"
        digest.update(os.fsencode(f"{os.path.abspath(path)}\0{state}\0"))
    return digest.hexdigest()
