"""A caption dataset as `pysenti-data captions` leaves it: dataset.json and vocabulary.json."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint, write_text
from pysenti.base.text_files import read_json
from pysenti.captioning.vocabulary import Vocabulary

SPLITS = ("train", "val", "test")
DATASET_FILE = "dataset.json"
VOCABULARY_FILE = "vocabulary.json"
FORMAT = 1


@dataclass(frozen=True)
class CaptionedPhoto:
    id: str | int  # COCO's image_id, else the file name
    path: str  # absolute
    captions: tuple[str, ...]  # as people wrote them


@dataclass(frozen=True)
class CaptionDataset:
    name: str
    splits: dict[str, list[CaptionedPhoto]]
    vocabulary: Vocabulary
    checksum: str
    texts: tuple[tuple[str, ...], ...] = ()  # sentences without photos, grouped by the photo they describe


def splits_checksum(splits: Mapping[str, Sequence[CaptionedPhoto]]) -> str:
    """Paths are left out, so that the same data has the same checksum on every machine."""
    return fingerprint({split: [(photo.id, photo.captions) for photo in splits[split]] for split in SPLITS})


def save_dataset(dataset: CaptionDataset, folder: Path) -> None:
    splits = {split: [vars(photo) for photo in dataset.splits[split]] for split in SPLITS}
    stored = {"format": FORMAT, "name": dataset.name, "checksum": dataset.checksum, "splits": splits}
    if dataset.texts:
        stored["texts"] = dataset.texts
    dataset.vocabulary.save(folder / VOCABULARY_FILE)
    write_text(folder / DATASET_FILE, json.dumps(stored) + "\n")


def load_dataset(folder: Path) -> CaptionDataset:
    path = folder / DATASET_FILE
    if not path.is_file():
        raise PysentiError(f"{folder}: no {DATASET_FILE} here; `pysenti-data captions` makes it")
    stored = read_json(path, "utf-8")
    unusable = PysentiError(f"{path}: not a dataset of format {FORMAT}; run `pysenti-data captions` again")
    try:
        if stored["format"] != FORMAT:
            raise unusable
        splits = {
            split: [
                CaptionedPhoto(photo["id"], photo["path"], tuple(photo["captions"]))
                for photo in stored["splits"][split]
            ]
            for split in SPLITS
        }
        name, checksum = stored["name"], stored["checksum"]
        texts = tuple(map(tuple, stored.get("texts", ())))
    except (KeyError, TypeError):
        raise unusable from None
    return CaptionDataset(name, splits, Vocabulary.load(folder / VOCABULARY_FILE), checksum, texts)
