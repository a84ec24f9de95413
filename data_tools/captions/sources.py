"""Where each dataset keeps its captions, its photos and its split."""

from __future__ import annotations

import os
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from pysenti.base.errors import PysentiError, some_of
from pysenti.photos.folders import PHOTO_SUFFIXES, files_under
from pysenti.photos.lists import read_photo_list

# Folders that the official archives put beside the photos' folder.
TEXT_FOLDERS = ("annotations", "flickr8k_text", "flickr_8k_text")


@dataclass(frozen=True)
class Layout:
    caption_files: tuple[str, ...]  # patterns, best first
    list_files: tuple[str, ...]  # train, val, test
    most_held_out: int


LAYOUTS = {
    "flickr8k": Layout(
        ("Flickr8k.token.txt", "dataset_flickr8k.json", "*captions.txt", "*captions.csv"),
        ("Flickr_8k.trainImages.txt", "Flickr_8k.devImages.txt", "Flickr_8k.testImages.txt"),
        1000,
    ),
    "flickr30k": Layout(
        ("dataset_flickr30k.json", "results_20130124.token", "results.csv", "*captions.txt"),
        ("train.txt", "val.txt", "test.txt"),
        1000,
    ),
    "coco": Layout(("dataset_coco.json", "captions_*2017.json", "captions_*2014.json"), (), 5000),
    "custom": Layout(("captions.*", "*.[ct]sv", "*.json", "*.txt"), (), 5000),
}


@dataclass(frozen=True)
class Source:
    caption_files: list[Path]
    root: Path  # the photos are somewhere below
    lists: dict[str, list[str]]  # the official split, where its files are present


def find_source(dataset: str, data: Path) -> Source:
    layout = LAYOUTS[dataset]
    if data.is_dir():
        root, files = data, _other_files(data)
        caption_files = _caption_files(dataset, data, files)
    else:
        folder = Path(os.path.abspath(data)).parent
        root = folder.parent if folder.name.lower() in TEXT_FOLDERS else folder
        files, caption_files = (
            [folder / name for name in layout.list_files if (folder / name).is_file()],
            [data],
        )
    lists = [_shallowest(files, name) for name in layout.list_files]
    if any(lists) and not all(lists):
        absent = [name for name, found in zip(layout.list_files, lists) if not found]
        raise PysentiError(f"{data}: the official split lacks {some_of(absent)}")
    names = {
        split: list(read_photo_list(found[0]))
        for split, found in zip(("train", "val", "test"), lists)
        if found
    }
    return Source(caption_files, root, names)


def _other_files(folder: Path) -> list[Path]:
    return [Path(path) for path in files_under(folder) if not path.lower().endswith(PHOTO_SUFFIXES)]


def _shallowest(files: list[Path], pattern: str) -> list[Path]:
    matches = [file for file in files if fnmatch(file.name.lower(), pattern.lower())]
    depth = min((len(file.parts) for file in matches), default=0)
    return [file for file in matches if len(file.parts) == depth]


def _caption_files(dataset: str, folder: Path, files: list[Path]) -> list[Path]:
    patterns = LAYOUTS[dataset].caption_files
    for pattern in patterns:
        matches = _shallowest(files, pattern)
        if len(matches) > 1 and dataset != "coco":  # which has a file for train and one for val
            raise PysentiError(f"{folder}: the captions could be {some_of(matches)}; name the file itself")
        if matches:
            return matches
    raise PysentiError(f"{folder}: no captions of {dataset} at any depth; looked for {', '.join(patterns)}")
