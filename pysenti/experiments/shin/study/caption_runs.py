"""Reading the captions that systems wrote."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Iterator, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.base.text_files import read_json, read_lines
from pysenti.captioning.methods import SYSTEMS


def read_systems(sources: Sequence[Path], images: Path | None) -> dict[str, dict[str, dict]]:
    """Each system's captions that have a term, by photo. A source is a run folder or a JSON Lines file."""
    titles = list(map(_title, sources))
    systems: dict[str, dict[str, dict]] = {}
    for source, title in zip(sources, titles):
        name = title if titles.count(title) == 1 else f"{title} ({source.resolve().name})"
        if name in systems:
            raise PysentiError(f"{source}: another system has the same name; give each once, or rename one")
        if captions := _captions_with_terms(source / "captions.jsonl" if source.is_dir() else source, images):
            systems[name] = captions
        else:
            note(f"{source}: left out, as none of its captions has a sentiment term")
    if not systems:
        raise PysentiError(f"{sources[0]}: there are no sentiment terms to rate")
    return systems


def _title(source: Path) -> str:
    if not source.is_dir():
        return source.stem
    results = read_json(source / "results.json")
    system = str(results.get("system")) if isinstance(results, dict) else ""
    if system not in SYSTEMS:
        raise PysentiError(f"{source}: not a caption run: its results.json names no known system")
    return SYSTEMS[system].title


def _captions_with_terms(path: Path, images: Path | None) -> dict[str, dict]:
    captions: dict[str, dict] = {}
    for number, result in _objects(path):
        if result.get("error") or not result.get("term", True):
            continue
        for key in ("image", "caption", "factual", "term"):
            if not isinstance(result.get(key), str):
                raise PysentiError(f"{path}, line {number}: no text under the key {key!r}")
        if result["term"] not in result["caption"].split():
            raise PysentiError(f"{path}, line {number}: the term {result['term']!r} is not in the caption")
        photo = os.path.abspath(os.path.join(images or "", result["image"]))
        if captions.setdefault(photo, result) != result:
            raise PysentiError(f"{path}, line {number}: a second caption for {result['image']}")
    return captions


def _objects(path: Path) -> Iterator[tuple[int, dict]]:
    for number, line in read_lines(path):
        if line.isspace():
            continue
        try:
            result = json.loads(line)
        except (ValueError, RecursionError):
            result = None
        if not isinstance(result, dict):
            raise PysentiError(f"{path}, line {number}: not a JSON object, as `pysenti caption --out` writes")
        yield number, result
