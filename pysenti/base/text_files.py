"""Reading text and JSON as users save them."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, Iterable, Iterator

from charset_normalizer import from_bytes

from pysenti.base.errors import PysentiError

# In order of preference. Left to choose freely, the detector reads Western text as Central European.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SAMPLE_BYTES = 1 << 16
MAX_LINE = 1_000_000  # characters
MAX_LABELS = 100_000  # in a label file or a list of classes


@contextmanager
def open_text(path: Path, encoding: str | None = None, *, in_lines: bool = False) -> Iterator[IO[str]]:
    """A stream of the file's text, with no byte-order mark and with every line end as a newline."""
    with path.open("rb") as file:
        source: Any = file if file.seekable() else io.BytesIO(file.read())
        if path.suffix == ".gz":
            source = gzip.GzipFile(fileobj=source)
        try:
            encoding = encoding or _encoding_of(_sample(source, in_lines), path)
            source.seek(0)
            text = _decoded(source, encoding, path)
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
        except UnicodeError:
            raise PysentiError(
                f"{path}: not all of it is {encoding} text; save it as UTF-8, or name its encoding"
            ) from None
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise PysentiError(f"{path}: not a gzip file, or one that was cut off") from None


def _decoded(source: IO[bytes], encoding: str, path: Path) -> IO[str]:
    try:
        return io.TextIOWrapper(source, encoding)
    except LookupError:
        raise PysentiError(f"{path}: {encoding!r} is not the name of an encoding") from None


def _sample(file: IO[bytes], in_lines: bool) -> bytes:
    """The first stretch that is not plain ASCII, in whole characters: a file may not fit in memory."""
    unbroken = 0
    for block in iter(lambda: file.read(SAMPLE_BYTES), b""):
        if not block.isascii():
            sample = bytearray(block)
            while not sample[-2:].isascii() and len(sample) < MAX_LINE and (more := file.read(2)):
                sample += more
            return bytes(sample)
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        if b"\0" in block or (in_lines and unbroken > MAX_LINE):
            break  # it is refused here, so what follows does not matter
    return b""


def _encoding_of(sample: bytes, path: Path) -> str:
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise PysentiError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    return min((match.encoding for match in matches), key=ENCODINGS.index)


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as text:
        return text.read()


def read_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Stream every line, with its number and with its newline."""
    with open_text(path, encoding, in_lines=True) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
            if "\0" in line:
                raise PysentiError(f"{path}: not a text file (line {number} has a zero byte)")
            if len(line) > MAX_LINE:
                raise PysentiError(f"{path}, line {number}: longer than {MAX_LINE:,} characters")
            yield number, line


def read_list(path: Path, encoding: str | None = None) -> list[str]:
    """The lines that are not blank, less the space around them."""
    return [line.strip() for _, line in read_lines(path, encoding) if not line.isspace()]


def read_labels(path: Path) -> list[str]:
    """The labels of a model or of a dataset, one a line. Any text may be one, so none is taken as a title."""
    return limited_labels((line.strip() for _, line in read_lines(path) if not line.isspace()), path)


def limited_labels(names: Iterable[str], path: Path) -> list[str]:
    """Reads no further than the limit."""
    labels = list(islice(names, MAX_LABELS + 1))
    if len(labels) > MAX_LABELS:
        raise PysentiError(f"{path}: more than {MAX_LABELS:,} labels")
    return labels


def read_json(path: Path, encoding: str | None = None, **options: Any) -> Any:
    """`options` go to json.loads."""
    try:
        return json.loads(read_text(path, encoding), **options)
    except (ValueError, RecursionError) as error:
        raise PysentiError(f"{path}: not valid JSON: {error}") from None
