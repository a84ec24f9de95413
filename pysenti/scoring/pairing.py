"""Finding each result's photo among the references."""

from __future__ import annotations

from pathlib import Path

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.captioning.caption_files import read_captions
from pysenti.photos.names import NameIndex


def read_pair(results_path: Path, references_path: Path) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The results and the references, both under the references' ids."""
    references, file_names = captions_by_photo(references_path)
    results, result_names = captions_by_photo(results_path)
    if repeated := [photo for photo, captions in results.items() if len(captions) > 1]:
        looks_swapped = all(len(captions) == 1 for captions in references.values())
        advice = "the files look swapped: RESULTS comes first" if looks_swapped else "keep one for each photo"
        raise PysentiError(f"{results_path}: more than one result for {some_of(repeated)}; {advice}")
    needs_names = not results.keys() <= references.keys()
    index = NameIndex(references if needs_names else (), lambda photo: file_names.get(photo, photo))
    matched: dict[str, str] = {}
    unknown = []
    for name in results:
        file_name = result_names.get(name, name)
        is_other_id = file_names and file_name.isdigit()  # COCO's image 7 need not be 7.jpg
        photos = [name] if name in references else [] if is_other_id else index.matches(file_name)
        if not photos:
            unknown.append(name)
        elif len(photos) > 1:
            raise PysentiError(f"{results_path}: {name!r} could be any of the references' {some_of(photos)}")
        elif (other := matched.setdefault(photos[0], name)) != name:
            raise PysentiError(f"{results_path}: {other!r} and {name!r} are both results for {photos[0]!r}")
    if unknown:
        names = f" ({some_of(file_names.values())})" if file_names else ""
        raise PysentiError(
            f"{results_path}: {len(unknown)} of {len(results)} photos are not in {references_path}: "
            f"{some_of(unknown)}. The references have {some_of(references)}{names}"
        )
    if len(matched) < len(references):
        note(f"Scoring the {len(matched)} of {len(references)} photos that have a result.")
    return {photo: results[name][0] for photo, name in matched.items()}, references


def captions_by_photo(path: Path) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Each photo's captions under its id or else its name, and the file names of those that have both."""
    captions: dict[str, list[str]] = {}
    file_names = {}
    for image, text, _, coco_id in read_captions(path, splits=False):
        photo = image if coco_id is None else str(coco_id)
        captions.setdefault(photo, []).append(text)
        if image != photo:
            file_names[photo] = image
    if not captions:
        raise PysentiError(f"{path}: holds no captions")
    return captions, file_names
