"""A labelled dataset as `pysenti-data labels` and `pysenti-data style` leave it."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pysenti.base.class_lists import without_title
from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint, write_text
from pysenti.base.text_files import read_labels
from pysenti.captioning.dataset import SPLITS
from pysenti.experiments.recipe import is_format_1, photos_checksum
from pysenti.photos.lists import labelled_photos


@dataclass(frozen=True)
class LabelledPhotos:
    classes: list[str]
    splits: dict[str, dict[str, list[int]]]  # each photo's absolute path, and its labels

    @classmethod
    def read(cls, folder: Path, images: Path | None = None) -> LabelledPhotos:
        classes = read_labels(folder / "classes.txt")
        splits = {split: _read_split(folder / f"{split}.txt", images, len(classes)) for split in SPLITS}
        for split in ("train", "test"):
            if not splits[split]:
                raise PysentiError(
                    f"{folder / f'{split}.txt'}: it lists no photo; this needs more labelled photos"
                )
        highest = max(max(labels) for photos in splits.values() for labels in photos.values())
        return cls(without_title(classes, highest + 1, folder / "classes.txt"), splits)

    def write(self, folder: Path) -> None:
        write_text(folder / "classes.txt", "".join(f"{name}\n" for name in self.classes))
        for split in SPLITS:
            write_text(
                folder / f"{split}.txt", "".join(f"{photo} {label}\n" for photo, label in self.pairs(split))
            )

    def pairs(self, split: str) -> list[tuple[str, int]]:
        return [(photo, label) for photo, labels in self.splits[split].items() for label in labels]

    def photos(self) -> list[str]:
        return [photo for photos in self.splits.values() for photo in photos]

    def for_run(self, run: Path) -> LabelledPhotos:
        """These lists, or the run's own if it is of format 1 and has all these photos."""
        own = LabelledPhotos.read(run / "dataset") if is_format_1(run) else None
        return own if own and set(self.photos()) <= set(own.photos()) else self

    def most_labels(self) -> int:
        return max(map(len, self.splits["train"].values()))

    def rows(self) -> int:
        return sum(len(labels) for photos in self.splits.values() for labels in photos.values())

    def most_frequent(self, count: int) -> list[int]:
        """The commonest labels of the training photos."""
        return [label for label, _ in Counter(label for _, label in self.pairs("train")).most_common(count)]

    def description(self) -> dict:
        """What a run records of its data."""
        named = [[(os.path.basename(photo), label) for photo, label in self.pairs(split)] for split in SPLITS]
        return {
            "classes": len(self.classes),
            "size": sum(map(len, self.splits.values())),
            "data_checksum": fingerprint(self.classes, named),
            "photos": photos_checksum(self.photos()),
        }


def _read_split(path: Path, images: Path | None, classes: int) -> dict[str, list[int]]:
    photos: dict[str, list[int]] = {}
    for photo, label in labelled_photos(path, images or "", classes):
        photos.setdefault(os.path.abspath(photo), []).append(label)
    return photos
