"""The hidden journal beside a results file: a line of JSON, and then compressed blocks of results."""

from __future__ import annotations

import json
import struct
import zlib
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import BinaryIO, Iterator, NamedTuple, Sequence

BLOCK_START = struct.Struct("<III")  # the sizes of the block and of its rows in the file, and their CRC


@dataclass(frozen=True)
class Header:
    settings: str
    columns: list[str]
    start: str | None  # where relative names start, seen from the file's folder; None if that is not known

    def line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"

    @classmethod
    def read(cls, journal: BinaryIO) -> Header | None:
        try:
            return cls(**json.loads(journal.readline()))
        except (TypeError, ValueError):
            return None


class Entry(NamedTuple):
    content: str | None  # the start of the photo's content id
    tag: int  # tells apart the rows of a table that name one photo; 0 without a table
    result: dict


@dataclass(frozen=True)
class Block:
    compressed: bytes
    rows_size: int
    rows_crc: int

    @classmethod
    def of(cls, entries: Sequence[Entry], rows: bytes) -> Block:
        """`rows` is what the results file holds for these entries."""
        text = json.dumps(entries, separators=(",", ":"))
        return cls(zlib.compress(text.encode()), len(rows), zlib.crc32(rows))

    @cached_property
    def entries(self) -> list[Entry]:
        return [Entry(*entry) for entry in json.loads(zlib.decompress(self.compressed))]

    def packed(self) -> bytes:
        return BLOCK_START.pack(len(self.compressed), self.rows_size, self.rows_crc) + self.compressed

    def has_rows(self, rows: bytes) -> bool:
        return (len(rows), zlib.crc32(rows)) == (self.rows_size, self.rows_crc)


def read_blocks(journal: BinaryIO) -> Iterator[Block]:
    """Those after the header, up to one that a kill or a power cut has left unfinished."""
    while len(start := journal.read(BLOCK_START.size)) == BLOCK_START.size:
        size, rows_size, rows_crc = BLOCK_START.unpack(start)
        block = Block(journal.read(size), rows_size, rows_crc)
        try:
            zlib.decompress(block.compressed)  # which checks a checksum
        except zlib.error:
            return
        yield block
