"""Results streamed to a file, so that a stopped command goes on where it was.

Each result reaches the disk in a hidden journal first, and the file is made from that. So a file that nobody
has edited always holds the start of the journal's rows, wherever a kill or a power cut came.
"""

from __future__ import annotations

import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Callable, Generator, Iterable, Iterator, Mapping, NoReturn, Sequence

import xxhash

from pysenti.analysis import old_outputs
from pysenti.analysis.journal import Block, Entry, Header, read_blocks
from pysenti.analysis.rows import csv_bytes, json_line, write_parquet
from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.base.files import claim, content_ids, is_ours, remove_drafts, sibling, staged, sync

MAX_BLOCK = 512
SECONDS_PER_BLOCK = 1.0  # each block waits for the disk, and a kill loses the one that is being gathered
CONTENT_DIGITS = 16  # enough to tell two versions of one photo apart


@dataclass(frozen=True)
class ResultFile:
    path: Path
    settings: str  # a fingerprint of all that decides a result, the photo aside
    columns: Sequence[str]
    cells: Callable[[dict], dict]  # a result as a table's cells, by column
    old_settings: Callable[[], list[str]] | None = None  # the fingerprints of these settings in version 0.2
    flat: bool = False  # whether JSON Lines too holds the cells, and not the results as they are


class Resumed:
    """A results file, made ready for one command's photos. Hold the file's lock.

    A row belongs to a place, which is its name taken from the folder where the file was begun, and it holds
    while the content there is the same. Only a command that names that place can replace it.
    `own` has, for each photo, its other cells in the user's table.
    """

    def __init__(
        self, file: ResultFile, photos: Sequence[str], own: Iterable[Mapping] | None, overwrite: bool
    ) -> None:
        self._file, self._path, self._photos = file, file.path, photos
        self._journal, self._suffix = sibling(file.path, "journal"), file.path.suffix.lower()
        self._folder = os.path.realpath(file.path.parent)
        self._tags = _tags(photos, own) if own else None
        self._places = set(map(_place, photos)) if own else set()
        self._indices: dict[int, int] = {}
        for index, (photo, tag) in enumerate(zip(photos, self._tags or repeat(0))):
            self._indices.setdefault(_place(photo) ^ tag, index)
        self._done = bytearray(len(photos))
        self.other_rows = 0  # of photos that this command does not name

        remove_drafts(self._journal)
        claim(self._path, overwrite=True)  # for Parquet's sake; the journal tells whether the others are ours
        if self._path.exists() and not overwrite:
            self._resume()
        else:
            self._begin()
        self.pending = [index for index in self._indices.values() if not self._done[index]]

    def append(self, results: Iterable[dict]) -> Generator[dict, None, None]:
        """Pass on the results of the pending photos, writing them as they go by."""
        contents = content_ids(self._photos[index] for index in self.pending)
        at_start = self._start == os.getcwd()
        entries: list[Entry] = []
        written = time.monotonic()
        try:
            for index, content, result in zip(self.pending, contents, results):
                # A name that is relative to another folder could be taken for another photo's.
                name = result["image"] if at_start else os.path.abspath(result["image"])
                tag = self._tags[index] if self._tags else 0
                entries.append(Entry(content and content[:CONTENT_DIGITS], tag, {**result, "image": name}))
                if len(entries) == MAX_BLOCK or time.monotonic() > written + SECONDS_PER_BLOCK:
                    full, entries = entries, []
                    self._write(full)
                    written = time.monotonic()
                yield result
        finally:
            if entries:
                self._write(entries)
        if self._suffix == ".parquet":
            write_parquet(self._path, self._header.columns, lambda: self._cells(self._entries()))
        else:
            sync(self._path)

    def results(self) -> Iterator[tuple[int, dict]]:
        """Those of this command's photos alone, each with the photo's index, and named as it was now."""
        for entry in self._entries():
            if (index := self._indices.get(self._place_of(entry) ^ entry.tag)) is not None:
                yield index, {**entry.result, "image": self._photos[index]}

    def _begin(self) -> None:
        self._use(Header(self._file.settings, list(self._file.columns), self._from_folder(os.getcwd())))
        self._replace_journal([], kept_bytes=0)
        self._catch_up()

    def _resume(self) -> None:
        header = None
        with suppress(FileNotFoundError), self._journal.open("rb") as journal:
            header = Header.read(journal)
        header = header or self._upgrade()
        if not header or header.settings != self._file.settings:
            if self._path.stat().st_size:
                self._refuse("and these settings did not write it")
            return self._begin()
        self._use(header)
        stale, kept_bytes = self._check()
        if stale:
            whole = self._suffix == ".parquet"  # and stays so until its successor is ready
            self._replace_journal(self._without(stale), None if whole else kept_bytes)
        self._catch_up()

    def _upgrade(self) -> Header | None:
        """Give a file from version 0.2 a journal of today's kind. It keeps its columns."""
        file = self._file
        if not (settings := old_outputs.journal_settings(self._journal)):
            return None
        if not file.old_settings or settings not in file.old_settings():
            self._refuse("and version 0.2 wrote it with other settings or with the model that it shipped")
        old = old_outputs.OldResults(self._path, self._journal)
        columns = old.columns() or list(file.columns)
        kept_bytes = old.valid_bytes(columns, file.cells)
        if kept_bytes is None:
            self._refuse("and was changed after pysenti wrote it")
        start = old.start(self._photos)
        self._use(Header(file.settings, columns, start and self._from_folder(start)))
        entries = (Entry(now and now[:CONTENT_DIGITS], 0, result) for now, result in old.entries(start))
        blocks = (Block.of(part, self._rows(part)) for part in batches(entries, MAX_BLOCK))
        self._replace_journal(blocks, kept_bytes)
        return self._header

    def _check(self) -> tuple[dict[int, list[bool]], int]:
        """Compare the file with the journal, and the journal with the photos.

        Returns which entries to keep of each block that loses some, and the file's bytes before the first.
        """
        stale: dict[int, list[bool]] = {}
        journal_size, kept_bytes = len(self._header.line()), len(self._top)
        with self._path.open("rb") as file:
            intact = self._top.startswith(file.read(len(self._top)))
            for number, block in enumerate(self._blocks()):
                rows = file.read(block.rows_size)
                intact &= not rows or block.has_rows(rows) or self._rows(block.entries).startswith(rows)
                if not all(keep := self._still_hold(block.entries)):
                    stale[number] = keep
                journal_size += len(block.packed())
                kept_bytes += 0 if stale else block.rows_size
            if not intact or (file.read(1) and not (self._suffix == ".parquet" and is_ours(self._path))):
                self._refuse("and was changed after pysenti wrote it")
        if self._journal.stat().st_size > journal_size:
            os.truncate(self._journal, journal_size)
        return stale, kept_bytes

    def _still_hold(self, entries: Sequence[Entry]) -> list[bool]:
        places = list(map(self._place_of, entries))
        indices = [self._indices.get(place ^ entry.tag) for place, entry in zip(places, entries)]
        contents = content_ids(self._photos[index] for index in indices if index is not None)
        keep = []
        for entry, place, index in zip(entries, places, indices):
            failed = "error" in entry.result
            if index is None:
                deleted = failed and self._start and not os.path.lexists(self._located(entry))
                keep.append(place not in self._places and not deleted)
                self.other_rows += keep[-1]
                continue
            # A photo that is gone keeps its row: its drive may only be unplugged.
            now = next(contents)
            holds = not failed and (now is None or now[:CONTENT_DIGITS] == entry.content)
            self._done[index] |= holds
            keep.append(holds)
        return keep

    def _without(self, stale: Mapping[int, list[bool]]) -> Iterator[Block]:
        for number, block in enumerate(self._blocks()):
            if number not in stale:
                yield block
            elif entries := [entry for entry, keep in zip(block.entries, stale[number]) if keep]:
                yield Block.of(entries, self._rows(entries))

    def _replace_journal(self, blocks: Iterable[Block], kept_bytes: int | None) -> None:
        """The file is cut to what both journals have, so that it fits either, wherever a stop comes."""
        with staged(self._journal) as draft:
            with draft.open("wb") as journal:
                journal.write(self._header.line())
                journal.writelines(block.packed() for block in blocks)
            sync(draft)  # a full disk must show before the file is cut
            if kept_bytes is not None:
                with self._path.open("ab") as file:
                    if file.tell() > kept_bytes:
                        file.truncate(kept_bytes)
                sync(self._path)

    def _catch_up(self) -> None:
        """Add to the file what only the journal has."""
        with self._path.open("ab") as file:
            size, end = file.tell(), len(self._top)
            file.write(self._top[size:])
            for block in self._blocks():
                if block.rows_size and end + block.rows_size > size:
                    file.write(self._rows(block.entries)[max(size - end, 0) :])
                end += block.rows_size

    def _write(self, entries: Sequence[Entry]) -> None:
        rows = self._rows(entries)
        with self._journal.open("ab") as journal:
            journal.write(Block.of(entries, rows).packed())
        sync(self._journal)
        with self._path.open("ab") as file:
            file.write(rows)

    def _use(self, header: Header) -> None:
        self._header = header
        self._top = csv_bytes([header.columns]) if self._suffix == ".csv" else b""
        self._start = header.start and os.path.normpath(os.path.join(self._folder, header.start))

    def _from_folder(self, path: str) -> str:
        """Relative, so that a project can move with its photos and its results."""
        try:
            return os.path.relpath(path, self._folder)
        except ValueError:  # another drive of Windows
            return path

    def _located(self, entry: Entry) -> str:
        return os.path.join(self._start or "", entry.result["image"])

    def _place_of(self, entry: Entry) -> int:
        path = self._located(entry)
        return _place(path) if os.path.isabs(path) else 0

    def _blocks(self) -> Iterator[Block]:
        with self._journal.open("rb") as journal:
            journal.readline()
            yield from read_blocks(journal)

    def _entries(self) -> Iterator[Entry]:
        return (entry for block in self._blocks() for entry in block.entries)

    def _cells(self, entries: Iterable[Entry]) -> Iterator[list]:
        return (list(map(self._file.cells(entry.result).get, self._header.columns)) for entry in entries)

    def _rows(self, entries: Iterable[Entry]) -> bytes:
        if self._suffix == ".parquet":  # which cannot grow, and is written at the end
            return b""
        if self._suffix == ".csv":
            return csv_bytes(self._cells(entries))
        flat = (dict(zip(self._header.columns, cells)) for cells in self._cells(entries))
        return "".join(map(json_line, flat if self._file.flat else (one.result for one in entries))).encode()

    def _refuse(self, cause: str) -> NoReturn:
        raise PysentiError(f"{self._path}: it exists, {cause}; name another or add --overwrite")


def _place(photo: str) -> int:
    """Equal for two spellings of a path, and smaller in memory than the path."""
    return xxhash.xxh3_128_intdigest(os.fsencode(os.path.abspath(photo))) >> 8


def _tags(photos: Sequence[str], own: Iterable[Mapping]) -> list[int]:
    """For each row of a table, a hash of its cells and of how many rows before it are just the same."""
    seen: Counter[int] = Counter()
    tags = []
    for photo, cells in zip(photos, own):
        tag = xxhash.xxh3_64_intdigest(json_line(cells).encode())
        tags.append(tag + seen[_place(photo) ^ tag])
        seen[_place(photo) ^ tag] += 1
    return tags
