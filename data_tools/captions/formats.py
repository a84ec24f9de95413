"""The file formats that captions come in."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any, Iterator

from pysenti.base.errors import PysentiError
from pysenti.base.tables import read_table
from pysenti.base.text_files import read_json
from pysenti.captioning.flickr_captions import NUMBERED_NAME, flickr_captions, unnumbered
from pysenti.photos.finding import CAPTION_ALIASES, IMAGE_ALIASES
from pysenti.photos.splits import split_named

COLUMNS = {
    "image": IMAGE_ALIASES,
    "caption": CAPTION_ALIASES,
    "split": (),
}


@dataclass(frozen=True)
class Caption:
    image: str
    text: str
    split: str | None = None
    coco_id: int | None = None


def read_captions(path: Path, encoding: str | None) -> Iterator[Caption]:
    if path.suffix.lower() == ".json":
        return _from_json(path, encoding)
    numbered = flickr_captions(path, encoding)
    return starmap(Caption, numbered) if numbered else _from_table(path, encoding)


def _from_table(path: Path, encoding: str | None) -> Iterator[Caption]:
    rows = read_table(
        path,
        COLUMNS,
        optional=["split"],
        free_text="caption",
        headerless=NUMBERED_NAME,
        encoding=encoding,
    )
    for number, (image, text, split) in rows:
        if not image:
            raise PysentiError(f"{path}, line {number}: a caption that names no photo")
        yield Caption(
            unnumbered(image), text, split_named(split, f"{path}, line {number}") if split else None
        )


def _from_json(path: Path, encoding: str | None) -> Iterator[Caption]:
    stored = read_json(path, encoding, object_hook=_without_tokens)
    try:
        for caption in _from_coco(stored, path) if "annotations" in stored else _from_karpathy(stored, path):
            if not isinstance(caption.image, str) or not isinstance(caption.text, str):
                raise PysentiError(f"{path}: the name or a caption of {caption.image} is not text")
            yield caption
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f": no {error}" if isinstance(error, KeyError) else ""
        raise PysentiError(f"{path}: neither COCO's captions nor Karpathy's split{cause}") from None


def _without_tokens(record: dict[str, Any]) -> dict[str, Any]:
    record.pop("tokens", None)  # half the memory of Karpathy's files
    return record


def _from_coco(stored: Any, path: Path) -> Iterator[Caption]:
    names = {int(image["id"]): image["file_name"] for image in stored["images"]}
    split = "val" if path.name.startswith("captions_val") else None
    for annotation in stored["annotations"]:
        number = int(annotation["image_id"])
        if number not in names:
            raise PysentiError(f'{path}: a caption has the image_id {number}, which is not among "images"')
        yield Caption(names[number], annotation["caption"], split, number)


def _from_karpathy(stored: Any, path: Path) -> Iterator[Caption]:
    for image in stored["images"]:
        split = split_named(image["split"], f"{path}, {image['filename']}")
        number = int(image["cocoid"]) if "cocoid" in image else None
        for sentence in image["sentences"]:
            yield Caption(image["filename"], sentence["raw"], split, number)
