"""Labelled photos to a shuffled LMDB and its mean image, in one pass."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple

import cv2
import numpy as np

from pysenti.base.errors import PysentiError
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


def write_photo_lmdb(
    labels: Mapping[str, list[int]],
    out: Path,
    size: int,
    seed: int,
    multi_hot: int | None = None,
    raw: bool = False,
) -> LmdbSummary:
    """A record for each of a photo's labels. With `multi_hot` classes, one, and flags in a second LMDB."""
    photos = _shuffled(labels, seed, once_each=multi_hot is not None)
    total = np.zeros((size, size, 3))
    skipped: set[str] = set()
    records = write_records(out, _photo_records(photos, size, raw, total, skipped))
    stored = [photo for photo in photos if photo.path not in skipped]
    if not stored:
        raise PysentiError(f"none of the photos can be read, such as {photos[0].path}")
    write_mean(out / MEAN_FILE, total.transpose(2, 0, 1) / records)
    if multi_hot is not None:
        write_records(out / LABELS_FOLDER, (_label_record(photo, multi_hot) for photo in stored))
    return LmdbSummary(records, len(stored), sorted(skipped))


def _shuffled(labels_by_photo: Mapping[str, list[int]], seed: int, once_each: bool) -> list[_Photo]:
    """Give every record a random place, so that a photo's records do not share a batch."""
    counts = [1 if once_each else len(labels) for labels in labels_by_photo.values()]
    # Unlike NumPy's newer generators, this one gives the same order in every release.
    places = iter(np.random.RandomState(seed).permutation(sum(counts)).tolist())
    photos = [
        _Photo(path, labels, [next(places) for _ in range(count)])
        for (path, labels), count in zip(labels_by_photo.items(), counts)
    ]
    return sorted(photos, key=lambda photo: min(photo.positions))  # so the disk's order follows the keys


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
