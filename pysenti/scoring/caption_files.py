"""Reading results and references, and finding each result's photo among the references."""

from __future__ import annotations

import json
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.base.tables import is_header, read_table, top_lines
from pysenti.base.text_files import SAMPLE_BYTES, open_text
from pysenti.captioning.flickr_captions import NUMBERED_NAME, flickr_captions, unnumbered
from pysenti.photos.finding import CAPTION_ALIASES, IMAGE_ALIASES

ID_KEYS = ("image_id", "image")
COLUMNS = {"image": ("image_id", *IMAGE_ALIASES), "caption": CAPTION_ALIASES}
JSON_START = re.compile(r"\s*[\[{]")
SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class CaptionFile:
    path: Path
    captions: dict[str, list[str]] = field(default_factory=dict)  # by photo
    file_names: dict[str, str] = field(default_factory=dict)  # by photo, where that is a COCO id
    failed: set[str] = field(default_factory=set)  # photos listed with an error, or with no caption


def read_pair(results_path: Path, references_path: Path) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The results and the references, both under the references' ids."""
    results, references = read_captions(results_path), read_captions(references_path)
    if repeated := [photo for photo, captions in results.captions.items() if len(captions) > 1]:
        looks_swapped = all(len(captions) == 1 for captions in references.captions.values())
        advice = "the files look swapped: RESULTS comes first" if looks_swapped else "keep one for each photo"
        raise PysentiError(f"{results_path}: more than one result for {some_of(repeated)}; {advice}")
    matched = _match(results, references)
    if failed := results.failed - results.captions.keys():
        note(f"{results_path}: left out {len(failed)} without a caption: {some_of(sorted(failed))}")
    if len(matched) < len(references.captions):
        note(f"Scoring the {len(matched)} of {len(references.captions)} photos that have a result.")
    return {photo: results.captions[name][0] for photo, name in matched.items()}, references.captions


def read_captions(path: Path) -> CaptionFile:
    file = CaptionFile(path)
    with open_text(path) as stream:
        start = stream.read(SAMPLE_BYTES)
        text = start + stream.read() if JSON_START.match(start) else None
    if text:
        for value in _json_values(path, text):
            _add_json(file, value)
    elif numbered := flickr_captions(path):
        for photo, caption in numbered:
            file.captions.setdefault(photo, []).append(caption)
    else:
        has_header = any(is_header(line, COLUMNS) for line in top_lines(path))
        columns = {**COLUMNS, "error": ()} if has_header else COLUMNS
        for _, (image, *rest) in read_table(
            path, columns, optional=["error"], free_text="caption", headerless=NUMBERED_NAME
        ):
            photo = unnumbered(image) if re.fullmatch(NUMBERED_NAME, image) else image  # an id may end in #1
            _add_row(file, dict(zip(columns, [photo, *rest])))
    if not file.captions:
        raise PysentiError(f"{path}: holds no captions")
    return file


def _json_values(path: Path, text: str) -> Iterator[Any]:
    """The one value of a JSON file, or each value of a JSON Lines file."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):  # json would silently keep the last
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise PysentiError(f"{path}: the key {repeated!r} comes more than once")
        return members

    decoder = json.JSONDecoder(object_pairs_hook=without_repeats)
    position = 0
    while (position := SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise PysentiError(f"{path}: not valid JSON: {error}") from None
        yield value


def _add_json(file: CaptionFile, value: Any) -> None:
    rows: Any
    if not isinstance(value, dict) or any(key in value for key in ID_KEYS):
        rows = value if isinstance(value, list) else [value]
    elif "annotations" in value or "images" in value:
        rows, images = value.get("annotations"), value.get("images", [])
        if not isinstance(rows, list) or not isinstance(images, list):
            raise PysentiError(f"{file.path}: a COCO file needs lists of `images` and `annotations`")
        for image in images:
            if isinstance(image, dict) and isinstance(image.get("file_name"), str):
                file.file_names[_photo_id(file, image.get("id"), image)] = image["file_name"]
    else:
        rows = [
            {**entry, "image_id": photo} if isinstance(entry, dict) else {"image": photo, "caption": entry}
            for photo, entries in value.items()
            for entry in (entries if isinstance(entries, list) else [entries])
        ]
        file.failed.update(photo for photo, entries in value.items() if entries == [])
    for row in rows:
        _add_row(file, row)


def _add_row(file: CaptionFile, row: Any) -> None:
    members = row if isinstance(row, dict) else {}
    photo = _photo_id(file, members.get("image_id", members.get("image")), row)
    if members.get("error"):
        file.failed.add(photo)
    elif isinstance(members.get("caption"), str):
        file.captions.setdefault(photo, []).append(members["caption"])
    else:
        raise PysentiError(f"{file.path}: the entry for {photo!r} has no text as its `caption`")


def _photo_id(file: CaptionFile, value: Any, entry: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # ids that went through a table of floats
        value = int(value)
    if type(value) not in (str, int) or value == "":
        raise PysentiError(f"{file.path}: an entry does not name its photo: {json.dumps(entry)[:80]}")
    return str(value).strip()


def _match(results: CaptionFile, references: CaptionFile) -> dict[str, str]:
    """For each photo of the references that has a result, the name that the results give it."""
    by_ending = defaultdict(list)
    for photo in references.captions:
        for ending in _endings(references.file_names.get(photo, photo)):
            by_ending[ending].append(photo)
    matched: dict[str, str] = {}
    unknown = []
    for name in results.captions:
        closest = next((by_ending[ending] for ending in _endings(name) if ending in by_ending), [])
        photos = [name] if name in references.captions else closest
        if not photos:
            unknown.append(name)
        elif len(photos) > 1:
            raise PysentiError(f"{results.path}: {name!r} could be any of the references' {some_of(photos)}")
        elif matched.setdefault(photos[0], name) != name:
            raise PysentiError(
                f"{results.path}: {matched[photos[0]]!r} and {name!r} are both results for {photos[0]!r}"
            )
    if unknown:
        names = f" ({some_of(references.file_names.values())})" if references.file_names else ""
        raise PysentiError(
            f"{results.path}: {len(unknown)} of {len(results.captions)} photos are not in {references.path}: "
            f"{some_of(unknown)}. The references have {some_of(references.captions)}{names}"
        )
    return matched


def _endings(path: str) -> list[str]:
    """For a/b/c.jpg: a/b/c.jpg, b/c.jpg and c.jpg."""
    composed = unicodedata.normalize("NFC", path.strip())  # macOS spells accents in two characters
    parts = composed.replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
