"""The lists that a classifier trains on: classes.txt, and train.txt, val.txt and test.txt in Caffe's form."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping, Sequence

from pysenti.base.class_lists import class_name, read_classes  # noqa: F401
from pysenti.base.errors import some_of
from pysenti.base.files import write_text
from pysenti.base.progress import note


def write_class_lists(
    out: Path,
    classes: Sequence[str],
    labels: Mapping[str, Sequence[str]],
    splits: Mapping[str, Sequence[str]],
) -> str:
    """Section 3.1 of Shin et al.: train repeats a photo for each label; the others take photos with one.

    Returns a summary.
    """
    index = {name: number for number, name in enumerate(classes)}
    trained = {label for photo in splits["train"] for label in labels[photo]}
    if empty := [name for name in classes if name not in trained]:
        note(f"Empty classes, with no training photo: {len(empty)} of {len(classes)} ({some_of(empty, 20)})")
    write_text(out / "classes.txt", "".join(f"{name}\n" for name in classes))
    summary = []
    for split, members in splits.items():
        photos = [photo for photo in members if split == "train" or len(labels[photo]) == 1]
        rows = [f"{photo} {index[label]}\n" for photo in photos for label in labels[photo]]
        if not rows:
            note(f"{split}.txt is empty: there are too few photos with one label.")
        write_text(out / f"{split}.txt", "".join(rows))
        several = len(members) - len(photos)
        left_out = f" ({several:,} with several labels left out)" if several else ""
        summary.append(f"{split}: {len(photos):,} photos, {len(rows):,} rows{left_out}")
    return "\n".join(summary)
