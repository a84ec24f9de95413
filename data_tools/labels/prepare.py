"""From counts of terms to the folder of lists and reports."""

from __future__ import annotations

import os
import re
from itertools import chain
from pathlib import Path
from typing import Iterable

from data_tools.class_lists import write_class_lists
from data_tools.labels.classes import by_frequency, photo_labels
from data_tools.labels.counting import Counts, count_comments, count_labels
from data_tools.labels.inputs import read_pairs
from data_tools.labels.reports import class_table, filter_table, photo_page
from data_tools.out_folder import CLASS_LISTS, claim_in, starts_with
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import exclusive, write_text
from pysenti.base.progress import note
from pysenti.base.tables import csv_text
from pysenti.photos.names import PhotoFinder
from pysenti.photos.splits import split_photos

REPORTS = ("labels.csv", "table2.md", "photos.html")
NOT_IN_A_LIST = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def prepare_labels(
    path: Path,
    out: Path,
    classes: int | tuple[str, ...] | None,
    *,
    own_labels: bool = False,
    images: Path | None = None,
    seed: int = 0,
    encoding: str | None = None,
    overwrite: bool = False,
    class_file: Path | None = None,
) -> str:
    """`classes` is their number, their names (from `class_file`, if any), or None for every term.

    Returns the report to print.
    """
    is_marked = starts_with(out / "table2.md", "| Class") and (out / "photos.html").is_file()
    claim_in(out, (*CLASS_LISTS, *REPORTS), [path, class_file], overwrite, is_marked)
    names = classes if isinstance(classes, tuple) else ()
    if own_labels:
        counts = count_labels(read_pairs(path, "label", encoding), path, names)
    else:
        names = tuple(name.lower() for name in names)
        counts = count_comments(read_pairs(path, "text", encoding), names)
    if not counts.by_photo:
        found = f"{counts.rows:,} rows have no label" if own_labels else _why_no_terms(counts)
        raise PysentiError(f"{path}: no usable {'label' if own_labels else 'comment'}: {found}")
    if images:
        counts.by_photo = _existing(counts, images, path)
    if unlistable := next(filter(NOT_IN_A_LIST.search, counts.by_photo), None):
        raise PysentiError(
            f"{path}: the photo name {unlistable[:80]!r} has a line break or a control character"
        )
    chosen = names or _most_frequent(counts, classes if isinstance(classes, int) else None)
    labels = photo_labels(counts.by_photo, chosen)
    counts.by_photo = {}
    if len(chosen) < 2 or not labels:
        cause = "only one class" if labels else "no photo has a term of the classes"
        raise PysentiError(f"{path}: {cause} ({some_of(chosen)}); a classifier needs two")

    splits = split_photos({"train": list(labels)}, _paths(labels, images or path.parent), seed)
    table, page = class_table(chosen, labels), photo_page(labels, chain(*splits.values()), images)
    pairs = ((photo, label) for photo in labels for label in labels[photo])
    with exclusive(out, wait=True):
        write_text(out / "labels.csv", csv_text(chain([("image", "label")], pairs)))
        write_text(out / "table2.md", table)
        write_text(out / "photos.html", page)
        summary = write_class_lists(out, chosen, labels, splits)
    return "\n".join([*([] if own_labels else [filter_table(counts)]), table, summary])


def _paths(names: Iterable[str], folder: Path) -> dict[str, str]:
    """Labels can be made without the photos, but copies cannot be found without them."""
    paths = {name: path for name in names if os.path.isfile(path := os.path.join(folder, name))}
    if not paths:
        note("Copies of a photo may fall in different splits. To keep them together, give --images.")
    return paths


def _why_no_terms(counts: Counts) -> str:
    removed = ", ".join(f"{name}: {times:,}" for name, times in counts.verdicts.most_common())
    cause = f"the filters removed every term ({removed})" if removed else "none has an English sentiment term"
    return f"{counts.rows:,} read, and {cause}" if counts.rows else "there are none in it"


def _existing(counts: Counts, images: Path, path: Path) -> dict[str, dict[str, int]]:
    """The counts of the photos that exist, by their paths relative to `images`."""
    finder = PhotoFinder(images)
    inside = os.path.join(finder.root, "")
    found = Counts()
    missing = []
    while counts.by_photo:
        name, terms = counts.by_photo.popitem()
        if photo := finder.find(name):
            for term, times in terms.items():
                found.add(photo[len(inside) :] if photo.startswith(inside) else photo, term, times)
        else:
            missing.append(name)
    missing.reverse()
    if not found.by_photo:
        raise PysentiError(
            f"{images}: all {len(missing):,} photos of {path} are missing ({some_of(missing)})"
        )
    if missing:
        note(f"Missing photos, left out: {len(missing):,} ({some_of(missing)})")
    return dict(reversed(found.by_photo.items()))


def _most_frequent(counts: Counts, number: int | None) -> tuple[str, ...]:
    terms = by_frequency(counts.by_photo)[:number]
    if number and len(terms) < number:
        note(f"There are only {len(terms)} different terms, so there are {len(terms)} classes, not {number}.")
    return tuple(terms)
