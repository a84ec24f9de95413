"""Recognising and reading what version 0.2 wrote. It knew a file by its path, its size and its time."""

from __future__ import annotations

import csv
import json
import os
import re
from dataclasses import dataclass, replace
from itertools import chain, count, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Callable, Iterable, Iterator, Sequence

from pysenti.analysis.rows import json_line
from pysenti.base.batching import batches
from pysenti.base.files import content_ids, files_fingerprint, fingerprint, sibling
from pysenti.base.progress import note
from pysenti.base.tables import csv_text
from pysenti.engines import PRECISIONS, Engine
from pysenti.formats.schema import copied

if TYPE_CHECKING:
    from pysenti.analysis.detector import Detector
    from pysenti.captioning.captioner import Captioner
    from pysenti.encoders.encoder import Encoder

PHOTOS_PER_CHUNK = 128
FLAT_BLOB = "flat features"
TRIED_FOLDERS, TRIED_ROWS = 200, 200
GALLERY = re.compile(rb"<!doctype html>.{,200}<title>(Captions|Labels)</title>.{,2000}<h1>\1</h1>", re.S)


def caption_settings(captioner: Captioner, insert: str, beam: int, polarity: str | None) -> list[str]:
    model = files_fingerprint(captioner.model.files)
    return [fingerprint(model, numerics, insert, beam, polarity) for numerics in _numerics(captioner.engine)]


def detect_settings(detector: Detector, top: int) -> list[str]:
    models = [files_fingerprint(model.files) for model in detector.models]
    scores = [files_fingerprint([values.path]) for bank in detector.banks for values in bank.values.values()]
    return [fingerprint(*models, numerics, top, *scores) for numerics in _numerics(detector.engine)]


def _numerics(engine: Engine) -> list[tuple[str, str]]:
    """`auto` chose otherwise then, and the command that began a file must still resume it."""
    return [(engine.name, precision) for precision in PRECISIONS]


def journal_settings(journal: Path) -> str | None:
    """None if there is no journal from version 0.2."""
    if not journal.is_file():
        return None
    with journal.open("rb") as file:
        match = re.fullmatch(rb'"([0-9a-f]{64})"\n', file.readline())
    return match and match[1].decode()


@dataclass(frozen=True)
class OldResults:
    """A results file whose journal has the settings, and then a line of JSON for each photo."""

    path: Path
    journal: Path

    def columns(self) -> list[str]:
        """Empty if the file has no whole header."""
        with self.path.open(encoding="utf-8", errors="replace", newline="") as file:
            line = file.readline()
        return next(csv.reader([line])) if self._is_csv and line.endswith("\n") else []

    def valid_bytes(self, columns: Sequence[str], cells: Callable[[dict], dict]) -> int | None:
        """How far the file is UTF-8, by whole rows. None if it is not the start of the journal's rows."""
        results = (result for _, result in self._lines())
        rows = (
            (csv_text([row]) for row in chain([columns], (map(cells(one).get, columns) for one in results)))
            if self._is_csv
            else map(json_line, results)
        )
        valid, is_utf8 = 0, True
        with self.path.open("rb") as file:
            for row in rows:
                expected = row.encode(errors="surrogateescape")
                if not expected.startswith(found := file.read(len(expected))):
                    return None
                is_utf8 &= expected == row.encode(errors="ignore")
                valid += len(found) * is_utf8
            return None if file.read(1) else valid

    def start(self, photos: Sequence[str]) -> str | None:
        """The working directory of the old command, if an unchanged photo shows it."""
        relative = ((state, one["image"]) for state, one in self._lines() if not os.path.isabs(one["image"]))
        rows = list(islice(relative, TRIED_ROWS))
        folders = dict.fromkeys(map(os.path.dirname, chain([os.fspath(self.path)], photos)))
        above = (str(up) for folder in folders for up in Path(os.path.abspath(folder), "_").parents)
        for start in islice(dict.fromkeys(chain([os.getcwd()], above)), TRIED_FOLDERS):
            if not rows or any(state == _state(os.path.join(start, name)) for state, name in rows):
                return start
        note(f"{self.path}: it does not say where its photos lie, so its rows stay and new ones are added")
        return None

    def entries(self, start: str | None) -> Iterator[tuple[str | None, dict]]:
        """Each result, after its photo's content id if the photo is unchanged."""
        located = ((os.path.join(start or "", one["image"]), state, one) for state, one in self._lines())
        lines, again = tee(located)
        for (path, state, result), content in zip(lines, content_ids(path for path, _, _ in again)):
            yield content if state == _state(path) else None, result

    @property
    def _is_csv(self) -> bool:
        return self.path.suffix.lower() == ".csv"

    def _lines(self) -> Iterator[tuple[str, dict]]:
        with self.journal.open("rb") as journal:
            for line in islice(journal, 1, None):
                try:
                    state, result = json.loads(line)
                except ValueError:  # what a kill or a power cut leaves
                    return
                yield state, result


def _state(photo: str) -> str:
    return files_fingerprint([photo])[:16]


def chunk_names(encoder: Encoder, parts: Iterable[Sequence[str]]) -> list[str]:
    identity = _identity(encoder)
    return [f"{fingerprint(identity, files_fingerprint(part))[:32]}.npz" for part in parts]


def _identity(encoder: Encoder) -> str:
    """Blobs that differed in extent, and default ones other than fc7, went through a Flatten layer."""
    extents = {cnn.shape(blob)[1:] for cnn, blob in zip(encoder.cnns, encoder.blobs)}
    if (encoder.blob or set(encoder.blobs) == {"fc7"}) and len(extents) == 1:
        return encoder.identity
    identities = []
    for cnn, blob in zip(encoder.cnns, encoder.blobs):
        net = copied(cnn.network.net)
        net.layer.add(name=FLAT_BLOB, type="Flatten", bottom=[blob], top=[FLAT_BLOB])
        identities.append(replace(cnn, network=replace(cnn.network, net=net)).identity(FLAT_BLOB))
    return fingerprint(identities, *encoder.engine.numerics)


def is_features_job(path: Path, rows: Path, encoder: Encoder, photos: Sequence[str]) -> bool:
    """Whether these files are unchanged since the same `features` command finished them."""
    chunks = chunk_names(encoder, batches(photos, PHOTOS_PER_CHUNK))
    job = fingerprint(photos, chunks, files_fingerprint([path, rows]))
    return sibling(path, "job").is_file() and sibling(path, "job").read_bytes() == job.encode()


def is_gallery(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(GALLERY.match(file.read(4096)))


def later_pages(first: Path) -> list[Path]:
    """The pages NAME-2.html and so on of a gallery. They hold photos that its successor may not."""
    pages = []
    for number in count(2):
        page = first.with_name(f"{first.stem}-{number}{first.suffix}")
        if not (is_gallery(page) and f"<span>Page {number}</span>".encode() in page.read_bytes()):
            break
        pages.append(page)
    return pages
