"""The LSTM's LMDB: one record a photo, with its features and then its captions."""

from __future__ import annotations

from pathlib import Path
from statistics import median_high
from typing import Iterator, Sequence

import numpy as np

from pysenti.analysis.feature_file import FeatureBatches
from pysenti.base.batching import batches
from pysenti.captioning.dataset import CaptionedPhoto
from pysenti.captioning.vocabulary import END, Vocabulary
from pysenti.formats.records import array_record, record_key, write_records

PADDING = -1  # the loss's ignore_label
MAX_CAPTIONS_PER_RECORD = 5


def captions_per_record(photos: Sequence[CaptionedPhoto]) -> int:
    """A photo with fewer is padded, and one with more takes further records."""
    return min(MAX_CAPTIONS_PER_RECORD, median_high(len(photo.captions) for photo in photos))


def record_count(photos: Sequence[CaptionedPhoto], slots: int) -> int:
    return sum(-(-len(photo.captions) // slots) for photo in photos)


def caption_rows(captions: Sequence[list[int]], slots: int, steps: int) -> np.ndarray:
    """Input words, then target words. A caption that is cut short has no end to learn."""
    rows = np.full((2, slots, steps), END, np.float32)
    rows[1] = PADDING
    for slot, words in enumerate(captions):
        targets = [*words, END][:steps]
        rows[0, slot, 1 : len(targets)] = targets[:-1]
        rows[1, slot, : len(targets)] = targets
    return rows.ravel()


def write_caption_lmdb(
    folder: Path,
    photos: Sequence[CaptionedPhoto],
    features: FeatureBatches,
    vocabulary: Vocabulary,
    slots: int,
    steps: int,
    seed: int,
) -> int:
    """Streams the features into shuffled places. Returns the number of records."""
    captions = {photo.path: photo.captions for photo in photos}
    places = iter(np.random.RandomState(seed).permutation(record_count(photos, slots)))

    def records() -> Iterator[tuple[bytes, bytes]]:
        for names, rows in features:
            for name, row in zip(names, rows):
                for group in batches(map(vocabulary.encode, captions[name]), slots):
                    record = np.concatenate([row.ravel(), caption_rows(group, slots, steps)])
                    yield record_key(next(places)), array_record(record)

    return write_records(folder, records())
