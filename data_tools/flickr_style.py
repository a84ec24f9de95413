"""Flickr Style (Karayev et al., 2014) to the lists that a classifier trains on."""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import Iterator
from urllib.parse import unquote

from data_tools.class_lists import write_class_lists
from data_tools.labelled_list import read_labelled_list
from data_tools.out_folder import CLASS_LISTS, claim_in, starts_with
from pysenti.base.class_lists import read_classes
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import exclusive
from pysenti.base.progress import note
from pysenti.base.tables import read_table, whole_number
from pysenti.photos.names import PhotoFinder
from pysenti.photos.splits import split_named, split_photos

NAMES_FILE = "style_names.txt"
TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".tsv.gz")
COLUMNS = {"image_url": ("url", "image"), "label": ("style",), "_split": ()}


def prepare_style(
    data: Path, out: Path, images: Path | None = None, seed: int = 0, overwrite: bool = False
) -> str:
    """Returns a summary."""
    if not (data / NAMES_FILE).is_file():
        raise PysentiError(f"{data}: no {NAMES_FILE}, which lists the styles one a line")
    if out.resolve() == data.resolve():
        raise PysentiError(f"{out}: the lists would replace the dataset's own; choose another folder")
    styles = read_classes(data / NAMES_FILE)
    finder = PhotoFinder(images or data)
    is_marked = starts_with(out / "classes.txt", "\n".join(styles)) and starts_with(
        out / "train.txt", Path(finder.root).anchor
    )
    claim_in(out, CLASS_LISTS, [data / name for name in (NAMES_FILE, *CLASS_LISTS)], overwrite, is_marked)
    labels: dict[str, list[str]] = {}
    split_of: dict[str, str] = {}
    missing = []
    for where, name, label, split in _rows(data):
        index = whole_number(label)
        if index is None or index >= len(styles):
            raise PysentiError(f"{where}: the label {label!r} is not a number from 0 to {len(styles) - 1}")
        file_name = PurePosixPath(name).name
        flickr_id = PurePosixPath(name).stem.partition("_")[0]
        path = next(filter(None, map(finder.find, (name, file_name, flickr_id))), None)
        if path is None:
            missing.append(file_name)
            continue
        labels[path] = list(dict.fromkeys([*labels.get(path, ()), styles[index]]))
        if split_of.setdefault(path, split) != split:
            split_of[path] = "train"  # a photo of two styles can be listed on both sides
    if not labels:
        raise PysentiError(
            f"{finder.root}: none of the {len(missing):,} listed photos is here ({some_of(missing, 2)}); "
            "download them, named by Flickr id or as in their URLs"
        )
    if missing:
        note(f"Missing photos, left out: {len(missing):,} ({some_of(missing)})")
    given = {split: [path for path in labels if split_of[path] == split] for split in set(split_of.values())}
    splits = split_photos(given, {path: path for path in labels}, seed)
    with exclusive(out, wait=True):
        return write_class_lists(out, styles, labels, splits)


def _rows(data: Path) -> Iterator[tuple[str, str, str, str]]:
    """Where each row is, its photo, its label and its split."""
    tables = sorted(path for path in data.glob("[!.]*") if path.name.lower().endswith(TABLE_SUFFIXES))
    tables = [path for path in tables if "style" in path.name.lower()] or tables
    if len({path.name.lower().replace(".gz", "") for path in tables}) > 1:
        raise PysentiError(f"{data}: the list could be {some_of(tables)}; keep one")
    if tables:
        for number, (url, label, split) in read_table(tables[0], COLUMNS, optional=["_split"]):
            where = f"{tables[0]}, line {number}"
            yield (
                where,
                unquote(url.partition("?")[0].rpartition("/")[2]),
                label,
                split_named(split or "train", where),
            )
    elif (data / "train.txt").is_file():
        for split in ("train", "val", "test"):
            if (path := data / f"{split}.txt").is_file():
                for name, index in read_labelled_list(path, Path()):
                    yield f"{path}, {name}", name, str(index), split
    else:
        raise PysentiError(f"{data}: has neither flickr_style.csv nor train.txt")
