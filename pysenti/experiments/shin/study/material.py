"""What there is to ask about each photo, before any is sampled."""

from __future__ import annotations

import html
import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.base.tables import read_table
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.shin.study.caption_runs import read_systems
from pysenti.experiments.shin.study.folder import Item
from pysenti.experiments.shin.study.page import marked_captions
from pysenti.experiments.shin.study.tasks import YES_OR_NO
from pysenti.photos.finding import IMAGE_ALIASES


@dataclass(frozen=True)
class Material:
    task: str
    photos: list[str]
    questions_on: Callable[[str], list[list[Item]]]  # the items of each question on a photo
    choices: list[str] = field(default_factory=list)
    systems: list[str] = field(default_factory=list)


def label_material(folder: Path, images: Path | None) -> Material:
    path = folder / "labels.csv"
    labels: dict[str, list[str]] = defaultdict(list)
    for number, (photo, label) in read_table(path, {"image": IMAGE_ALIASES, "label": ["class"]}):
        if not (photo and label):
            raise PysentiError(f"{path}, line {number}: a row needs both an image and a label")
        labels[os.path.abspath(os.path.join(images or "", photo))].append(label)
    if not labels:
        raise PysentiError(f"{path}: it lists no photo")
    return Material("labels", list(labels), lambda photo: [list(map(_label, sorted(set(labels[photo]))))])


def class_material(folder: Path, images: Path | None) -> Material:
    """Section 3.1 of Shin et al. tests on photos with one label, so people get those too."""
    data = LabelledPhotos.read(folder, images)
    truth = {photo: data.classes[labels[0]] for photo, labels in data.splits["test"].items()}
    choices = sorted(data.classes, key=str.casefold)  # the file's order tells which classes are frequent
    return Material("classes", list(truth), lambda photo: [[_label(truth[photo])]], choices)


def caption_material(task: str, sources: Sequence[Path], images: Path | None) -> Material:
    systems = read_systems(sources, images)
    if task == "ranks" and len(systems) < 2:
        raise PysentiError(f"{sources[0]}: a ranking needs two or more systems that insert terms")
    by_system = [set(captions) for captions in systems.values()]
    shared = set.intersection(*by_system)
    if not shared:
        raise PysentiError(f"{', '.join(map(str, sources))}: no photo has a caption from all of them")
    if others := set.union(*by_system) - shared:
        note(f"Photos left out, as a system has no caption with a term for them: {len(others):,}")
    writers: dict[str, dict[str, list[str]]] = {photo: {} for photo in shared}
    for system, captions in systems.items():
        for photo, caption in zip(shared, marked_captions(captions[photo] for photo in shared)):
            writers[photo].setdefault(caption, []).append(system)

    def items(photo: str) -> list[Item]:
        return [Item(caption, sorted(names)) for caption, names in sorted(writers[photo].items())]

    if task == "terms":
        return Material(
            task, list(shared), lambda photo: [[item] for item in items(photo)], YES_OR_NO, [*systems]
        )
    return Material(
        task, list(shared), lambda photo: [items(photo)] * (len(writers[photo]) > 1), [], [*systems]
    )


def _label(name: str) -> Item:
    return Item(html.escape(name), [name])
