"""Labelled photos to a shuffled LMDB and its mean image, in one pass."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

import cv2
import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, staged
from pysenti.base.progress import note, progress_bar
from pysenti.formats.blobs import write_mean
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import Datum
from pysenti.photos.decoding import UnreadablePhoto, load_ahead, load_pixels

MEAN_FILE, LABELS_FOLDER = "mean.binaryproto", "labels"
# Colour stays at full resolution: JPEG libraries differ in how they enlarge it, and Caffe's is not ours.
JPEG_OPTIONS = [
    *(cv2.IMWRITE_JPEG_QUALITY, 90),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]


@dataclass(frozen=True)
class LmdbSummary:
    records: int
    photos: int
    skipped: list[str]  # the photos that could not be read


class _Photo(NamedTuple):
    path: str
    labels: list[int]
    positions: list[int]  # of its records in the LMDB, which take its labels in order


def build_lmdb(
    pairs: Iterable[tuple[str | Path, int]],
    out: Path,
    *,
    size: int = 256,
    raw: bool = False,
    seed: int = 0,
    multi_hot: int | None = None,
    overwrite: bool = False,
) -> LmdbSummary:
    """Write a record for each (photo, label) pair, as in section 3.1 of Shin et al., and the records' mean.

    With `multi_hot` classes, write a record for each photo, and its labels to a second LMDB inside `out`.
    """
    photos = _shuffled(_labels_by_photo(pairs, multi_hot), seed, once_each=multi_hot is not None)
    out = out.resolve()  # through a link, to the disk that was chosen for it
    with exclusive(out):
        _check_replaceable(out, overwrite)
        with staged(out) as draft:
            total = np.zeros((size, size, 3))
            skipped: set[str] = set()
            write_records(draft, _photo_records(photos, size, raw, total, skipped))
            stored = [photo for photo in photos if photo.path not in skipped]
            if not stored:
                raise PysentiError(f"{out}: not written, since none of the photos can be read")
            records = sum(len(photo.positions) for photo in stored)
            write_mean(draft / MEAN_FILE, total.transpose(2, 0, 1) / records)
            if multi_hot is not None:
                write_records(draft / LABELS_FOLDER, (_label_record(photo, multi_hot) for photo in stored))
    return LmdbSummary(records, len(stored), sorted(skipped))


def _labels_by_photo(pairs: Iterable[tuple[str | Path, int]], classes: int | None) -> dict[str, list[int]]:
    limit = 2**31 if classes is None else classes
    labels: dict[str, list[int]] = {}
    for path, label in pairs:
        if not 0 <= label < limit:
            raise PysentiError(f"{path}: its label {label} is outside the classes 0 to {limit - 1}")
        labels.setdefault(os.fspath(path), []).append(int(label))
    if not labels:
        raise PysentiError("there are no photos to store")
    if not any(map(os.path.exists, labels)):
        raise PysentiError(
            f"none of the photos exists, such as {next(iter(labels))}; is --root their folder?"
        )
    return labels


def _shuffled(labels_by_photo: dict[str, list[int]], seed: int, once_each: bool) -> list[_Photo]:
    """Give every record a random place, so that a photo's records do not share a batch."""
    counts = [1 if once_each else len(labels) for labels in labels_by_photo.values()]
    # Unlike NumPy's newer generators, this one gives the same order in every release.
    places = iter(np.random.RandomState(seed).permutation(sum(counts)).tolist())
    photos = [
        _Photo(path, labels, [next(places) for _ in range(count)])
        for (path, labels), count in zip(labels_by_photo.items(), counts)
    ]
    return sorted(photos, key=lambda photo: min(photo.positions))  # so the disk's order follows the keys


def _check_replaceable(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not _is_only_an_lmdb(out):
        raise PysentiError(f"{out}: exists and holds something other than an LMDB; choose another name")
    if not overwrite:
        raise PysentiError(f"{out}: an LMDB is there already; --overwrite replaces it")


def _is_only_an_lmdb(folder: Path) -> bool:
    return (folder / "data.mdb").is_file() and all(
        _is_only_an_lmdb(entry)
        if entry.name == LABELS_FOLDER
        else entry.name in ("data.mdb", "lock.mdb", MEAN_FILE)
        for entry in folder.iterdir()
    )


def _photo_records(
    photos: list[_Photo], size: int, raw: bool, total: np.ndarray, skipped: set[str]
) -> Iterator[tuple[bytes, bytes]]:
    """Yield keys and records, while adding their pixels to `total` and unreadable photos to `skipped`."""
    with progress_bar("Storing", len(photos), "photos") as bar:
        for photo, loaded in load_ahead(partial(_load, size=size, raw=raw), photos):
            bar.update()
            if isinstance(loaded, UnreadablePhoto):
                note(f"Skipped {loaded}")
                skipped.add(photo.path)
                continue
            pixels, records = loaded
            for position, record in zip(photo.positions, records):
                cv2.accumulate(pixels, total)
                yield record_key(position), record


def _load(photo: _Photo, size: int, raw: bool) -> tuple[np.ndarray, list[bytes]]:
    """The pixels that a reader of the photo's records gets, and those records."""
    pixels = load_pixels(photo.path, size)
    labels = photo.labels[: len(photo.positions)]
    if raw:
        planes = np.stack(cv2.split(pixels))
        return pixels, [array_record(planes, label) for label in labels]
    jpeg = cv2.imencode(".jpg", pixels, JPEG_OPTIONS)[1]
    records = [Datum(data=jpeg.tobytes(), encoded=True, label=label).SerializeToString() for label in labels]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), records


def _label_record(photo: _Photo, classes: int) -> tuple[bytes, bytes]:
    flags = np.zeros(classes, np.uint8)
    flags[photo.labels] = 1
    return record_key(photo.positions[0]), array_record(flags)
