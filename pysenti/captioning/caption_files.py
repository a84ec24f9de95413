"""The one reader of captions: JSON in its usual layouts, Flickr's token files, and tables."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

from pysenti.base.errors import PysentiError, about, some_of
from pysenti.base.progress import note
from pysenti.base.tables import is_empty_row, is_header, is_total_row, read_table, top_lines
from pysenti.base.text_files import SAMPLE_BYTES, open_text, read_lines
from pysenti.photos.names import IMAGE_ALIASES, PHOTO_NAME, SUFFIX, NameIndex, locate
from pysenti.photos.splits import SPLIT_NAMES, split_named

COLUMNS = {"image": IMAGE_ALIASES, "caption": ("captions", "comment", "text", "sentence", "description")}
SENTENCE_COLUMN = {"caption": (*COLUMNS["caption"], "sentences")}
JSON_START = re.compile(r"""\s*(\{\s*["'}]|\[\s*([\[{"\]]|\d+\s*(,|\]\s*$)))""")
UNKNOWN_LAYOUT = "neither COCO's captions nor Karpathy's split nor captions by photo"
SPACE = re.compile(r"\s*")
# "photo.jpg#0<tab>text" in the official files; "photo.jpg| 0| text" in Kaggle's Flickr30k, where one row
# lacks its second bar. Neither is CSV: a caption may open a quote and never close it.
TOKEN_LINE = re.compile(r"\s*([^\t|#\"]+)(?:(?<! )#\d+(?:\s|$)|\| *\d+(?:\|| {2}))(.*)", re.DOTALL)
KAGGLE_HEADER = re.compile(r"(?i)\s*image_name *\| *comment_number *\| *comment\s*$")
NUMBERED_NAME = re.compile(rf"({PHOTO_NAME})(#\d+)?")  # in such a file that a spreadsheet saved as a table
ENDS_IN_A_SPLIT = re.compile(rf"(?i)[\t,;|] *\"?({'|'.join(SPLIT_NAMES)})\"?\s*$")


class Caption(NamedTuple):
    image: str  # the photo's name, or its id where the file gives no name
    text: str
    split: str | None = None
    coco_id: int | str | None = None


def read_captions(path: Path, encoding: str | None = None, *, splits: bool = True) -> Iterator[Caption]:
    """The content tells the format. Without `splits`, what the file says of its split is not read."""
    failed: list[str] = []
    with open_text(path, encoding) as stream:
        text = stream.read(SAMPLE_BYTES)
        text = text + stream.read() if JSON_START.match(text) else ""
    if text:
        with about(path):
            values, text = list(_json_values(text)), ""
            for value in values:
                yield from _from_json(value, path.name, splits, failed)
    elif (title_lines := _lines_above_tokens(top_lines(path, encoding))) is not None:
        yield from _from_tokens(path, encoding, title_lines)
    else:
        yield from _from_table(path, encoding, splits, failed)
    if failed:
        note(f"{path}: left out {len(failed):,} without a caption: {some_of(failed)}")


def read_sentences(path: Path, encoding: str | None = None) -> list[tuple[str, ...]]:
    """A tuple of sentences for each photo of a captions file, or for each line of plain text."""
    groups: dict[str | int, list[str]] = {}
    for key, text in _sentences(path, encoding):
        if text.strip():
            groups.setdefault(key, []).append(text.strip())
    if not groups:
        raise PysentiError(f"{path}: no sentences in it")
    return list(map(tuple, groups.values()))


def _sentences(path: Path, encoding: str | None) -> Iterator[tuple[str | int, str]]:
    with open_text(path, encoding) as stream:
        is_json = JSON_START.match(stream.read(SAMPLE_BYTES))
    top = [] if is_json else [line for line in top_lines(path, encoding) if not is_empty_row(line)]
    names_photos = any(is_header(line, COLUMNS) for line in top) or 2 * sum(map(_names_a_photo, top)) > len(
        top
    )
    if is_json or names_photos:
        return (caption[:2] for caption in read_captions(path, encoding, splits=False))
    if any(is_header(line, SENTENCE_COLUMN) for line in top[:2]):
        rows = read_table(path, SENTENCE_COLUMN, free_text="caption", encoding=encoding)
        return ((number, text) for number, (text,) in rows)
    return (
        row for row in read_lines(path, encoding) if not (is_empty_row(row[1]) or row[1].startswith("# "))
    )


def sentences_of(photos: Sequence[str], path: Path) -> list[str | None]:
    """The one sentence that a captions file has for each of these paths, or None where it has none."""
    sentences: dict[str, str] = {}
    for image, text, *_ in read_captions(path, splits=False):
        if sentences.setdefault(image, text) != text:
            raise PysentiError(f"{path}: more than one sentence for {image}; keep one for each photo")
    paths = list(map(os.path.abspath, photos))
    known, index = set(paths), NameIndex(dict.fromkeys(paths))
    names: dict[str, str] = {}
    for name in sentences:
        direct = os.path.abspath(locate(name, path.parent, ""))
        matches = [direct] if direct in known or os.path.exists(direct) else index.matches(name)
        if len(matches) > 1:
            raise PysentiError(f"{path}: {name} could be any of {some_of(matches)}; give more of its path")
        if matches and (other := names.setdefault(matches[0], name)) != name:
            raise PysentiError(f"{path}: {other} and {name} both name {matches[0]}; keep one")
    return [sentences[names[photo]] if photo in names else None for photo in paths]


def _names_a_photo(line: str) -> bool:
    return bool(TOKEN_LINE.match(line) or re.match(rf'{NUMBERED_NAME.pattern}"? *[\t,;|]', line))


def _lines_above_tokens(top: list[str]) -> int | None:
    """None if this is no token file."""
    for place, line in enumerate(top):
        if KAGGLE_HEADER.match(line) or TOKEN_LINE.match(line):
            return place
        if is_header(line, COLUMNS) or re.search(SUFFIX, line):
            break
    return None


def _from_tokens(path: Path, encoding: str | None, title_lines: int) -> Iterator[Caption]:
    texts = [match[2].strip() for match in map(TOKEN_LINE.match, top_lines(path, encoding)) if match]
    # A further column follows the captions where most of them have its separator.
    separators = [mark for mark in "\t|" if 2 * sum(mark in text for text in texts) > len(texts)]
    for number, line in islice(read_lines(path, encoding), title_lines, None):
        if match := TOKEN_LINE.match(line):
            text, _, rest = match[2].strip().partition(separators[0] if separators else "\t")
            if rest and (not separators or (" " in rest.strip() and " " not in text.strip())):
                raise PysentiError(
                    f"{path}, line {number}: several cells follow the photo's number, "
                    "and it is not clear which is the caption; keep that one"
                )
            yield Caption(match[1].strip(), text.strip())
        elif not (is_empty_row(line) or is_total_row(line) or KAGGLE_HEADER.match(line)):
            raise PysentiError(f"{path}, line {number}: not a photo's name, a number and a caption")


def _from_table(path: Path, encoding: str | None, splits: bool, failed: list[str]) -> Iterator[Caption]:
    top = top_lines(path, encoding)
    if any(is_header(line, COLUMNS) for line in top):
        optional = ["split", "error", "image id"]
    else:
        optional = ["split"] if any(map(ENDS_IN_A_SPLIT.search, top)) else []
    columns = {**COLUMNS, **dict.fromkeys(optional, ())}
    for number, cells in read_table(
        path,
        columns,
        optional=optional,
        free_text="caption",
        headerless=NUMBERED_NAME.pattern,
        encoding=encoding,
    ):
        image, text, split, error, photo_id = [*cells, "", "", ""][:5]
        where = f"{path}, line {number}"
        if not image:
            raise PysentiError(f"{where}: a caption that names no photo")
        if error:
            failed.append(image)
            continue
        yield Caption(
            numbered[1] if (numbered := NUMBERED_NAME.fullmatch(image)) else image,
            text,
            split_named(split, where) if split and splits else None,
            _photo_id(photo_id) if photo_id and not splits else None,
        )


def _json_values(text: str) -> Iterator[Any]:
    """The one value of a JSON file, or each value of a JSON Lines file."""
    decoder = json.JSONDecoder(object_pairs_hook=_json_object)
    position = 0
    while (position := SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise PysentiError(f"not valid JSON: {error}") from None
        yield value


def _json_object(pairs: list[tuple[str, Any]]) -> Any:
    """Keeps only what is read, since a file may hold millions. COCO's annotation becomes (id, caption)."""
    members = dict(pairs)
    if len(members) < len(pairs):  # json would silently keep the last
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise PysentiError(f"the key {repeated!r} comes more than once")
    if "caption" in members and "image_id" in members and "image" not in members and "error" not in members:
        return members["image_id"], members["caption"]
    if "file_name" in members and "id" in members and "caption" not in members:
        return {"id": members["id"], "file_name": members["file_name"]}
    return {"raw": members["raw"]} if "raw" in members and "tokens" in members else members


def _members(entry: Any) -> Any:
    return dict(zip(("image_id", "caption"), entry)) if isinstance(entry, tuple) else entry


def _from_json(value: Any, file_name: str, splits: bool, failed: list[str]) -> Iterator[Caption]:
    if not isinstance(value, dict) or "image_id" in value or "image" in value:
        return _from_rows(value if isinstance(value, list) else [value], failed)
    if "annotations" in value or "images" in value:
        return _from_dataset(value, "val" if file_name.startswith("captions_val") else None, splits)
    failed += [photo for photo, entries in value.items() if entries == []]
    rows = (
        {**entry, "image": photo, "image_id": photo}
        if isinstance(entry, dict)
        else {"image": photo, "caption": entry}
        for photo, entries in value.items()
        for entry in map(_members, entries if isinstance(entries, list) else [entries])
    )
    return _from_rows(rows, failed)


def _from_rows(rows: Any, failed: list[str]) -> Iterator[Caption]:
    for row in map(_members, rows):
        if not isinstance(row, dict):
            raise PysentiError(f"{UNKNOWN_LAYOUT}: {json.dumps(row)[:80]} does not name its photo")
        image = str(_photo_id(row.get("image", row.get("image_id"))))
        if row.get("error"):
            failed.append(image)
        else:
            photo_id = _photo_id(row["image_id"]) if "image_id" in row else None
            yield _checked(image, row.get("caption"), None, photo_id)


def _from_dataset(stored: dict[str, Any], coco_split: str | None, splits: bool) -> Iterator[Caption]:
    try:
        if "annotations" in stored:
            names = {_photo_id(image["id"]): image.get("file_name") for image in stored.get("images", [])}
            for row in stored["annotations"]:
                number, text = row if isinstance(row, tuple) else (row["image_id"], row["caption"])
                number = _photo_id(number)
                if names and number not in names:
                    raise PysentiError(f'a caption has the image_id {number}, which is not among "images"')
                yield _checked(names.get(number) or str(number), text, coco_split, number)
        else:
            for image in stored["images"]:
                split = split_named(image["split"], image["filename"]) if splits else None
                cocoid = _photo_id(image["cocoid"]) if "cocoid" in image else None
                for sentence in image["sentences"]:
                    yield _checked(image["filename"], sentence["raw"], split, cocoid)
    except (KeyError, TypeError, AttributeError) as error:
        cause = f": no {error}" if isinstance(error, KeyError) else ""
        raise PysentiError(UNKNOWN_LAYOUT + cause) from None


def _checked(image: Any, text: Any, split: str | None, coco_id: int | str | None) -> Caption:
    if not isinstance(image, str) or not isinstance(text, str):
        raise PysentiError(f"the entry for {image!r} has no text as its name or its caption")
    return Caption(image.strip(), text.strip(), split, coco_id)


def _photo_id(value: Any) -> int | str:
    """1, 1.0 and "1" are one id."""
    if type(value) is int:
        return value
    if not isinstance(value, (str, float)) or not (text := str(value).strip()):
        raise PysentiError(f"an entry does not name its photo: it has {json.dumps(value)[:80]}")
    return int(whole[1]) if (whole := re.fullmatch(r"(0|[1-9][0-9]{0,17})(\.0)?", text)) else text
