"""Reading text and JSON as users save them."""

from __future__ import annotations

import gzip
import io
import json
import os
import re
import zlib
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, Iterable, Iterator

from charset_normalizer import from_bytes

from pysenti.base.errors import PysentiError

# In order of preference. Left to choose freely, the detector reads Western text as Central European.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ENCODING_VARIABLE = "PYSENTI_ENCODING"  # which --encoding sets, for every file that is not Unicode
ADVICE = "save it as UTF-8, or name its encoding with --encoding, such as gbk or cp1251"
# Nearly any bytes are valid Windows-1252, but Western words have their accents among plain letters.
NOT_WESTERN = re.compile(
    rb"""[\xa1-\xff]{4,}
    | (?<![A-Za-z\x80-\xff]) [\xa1-\xff]{2,3} (?![A-Za-z\x80-\xff])
    | (?:[\x81-\x84][\x40-\xfc]){2,}  # Shift JIS
    | (?:[\xa4-\xc6][\x40-\x7e\xa1-\xfe]){3,}  # Big5
    | \xc3[\x80-\xbf] | \xe2\x80[\x80-\xbf]  # UTF-8, joined to a file that is not""",
    re.VERBOSE,
)
NOT_ASCII = re.compile(rb"[\x80-\xff]+")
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
            encoding = encoding or _encoding_of(path, *_sample(source, in_lines))
            source.seek(0)
            text = _decoded(source, encoding, path)
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text
        except UnicodeError:
            raise PysentiError(f"{path}: not all of it is {encoding} text; {ADVICE}") from None
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise PysentiError(f"{path}: not a gzip file, or one that was cut off") from None


def _decoded(source: IO[bytes], encoding: str, path: Path) -> IO[str]:
    try:
        return io.TextIOWrapper(source, encoding)
    except LookupError:
        raise PysentiError(f"{path}: {encoding!r} is not the name of an encoding") from None


def _sample(file: IO[bytes], in_lines: bool) -> tuple[bytes, int]:
    """The first stretch that is not plain ASCII, in whole characters, and the number of lines above it.

    A file may not fit in memory.
    """
    unbroken = lines = 0
    for block in iter(lambda: file.read(SAMPLE_BYTES), b""):
        if not block.isascii() or b"\0" in block:
            sample = bytearray(block)
            while not sample[-2:].isascii() and len(sample) < MAX_LINE and (more := file.read(2)):
                sample += more
            return bytes(sample), lines
        lines += block.count(b"\n") or block.count(b"\r")
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        if in_lines and unbroken > MAX_LINE:
            break  # it is refused here, so what follows does not matter
    return b"", 0


def _encoding_of(path: Path, sample: bytes, lines_above: int) -> str:
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    found = min((match.encoding for match in matches), key=ENCODINGS.index, default=None)
    if found == "utf_16" or (found == "utf_8" and b"\0" not in sample):
        return found
    if named := os.environ.get(ENCODING_VARIABLE):
        return named
    if found == "utf_8":
        return found
    if b"\0" in sample:
        raise PysentiError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252; {ADVICE}")
    unlikely = list(NOT_WESTERN.finditer(sample))
    if found and 2 * sum(len(run[0]) for run in unlikely) <= sum(map(len, NOT_ASCII.findall(sample))):
        return found
    first = unlikely[0] if unlikely else next(NOT_ASCII.finditer(sample))
    line = lines_above + len(sample[: first.end()].splitlines())
    raise PysentiError(f"{path}, line {line}: the text is neither UTF-8 nor Western European; {ADVICE}")


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, encoding) as text:
        return text.read()


def read_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Stream every line, with its number and with its newline."""
    with open_text(path, encoding, in_lines=True) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
            if "\0" in line:
                raise PysentiError(
                    f"{path}: not a text file (line {number} has a zero byte); "
                    "if it is UTF-16 with no byte-order mark, add --encoding utf-16-le"
                )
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
