"""From search results to the hybrid pool and the tag pool (sections 4.1 and 4.2 of the MVSO report)."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Dict, List, Mapping

from data_tools.pools.contents import PhotoContents
from data_tools.pools.folder import POOLS, claim_pools, write_pools
from data_tools.pools.inputs import read_hits
from data_tools.pools.selection import select_photos
from data_tools.pools.splitting import split_pool
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import exclusive
from pysenti.base.progress import note
from pysenti.captioning.dataset import SPLITS
from pysenti.experiments.label_lists import LabelledPhotos

Groups = Dict[str, List[str]]  # an ANP's checksums, by group of near copies. A group counts as one photo.


@dataclass(frozen=True)
class Settings:
    min_photos: int = 125
    max_photos: int = 1000
    test: float = 0.2
    val: float = 0.0
    seed: int = 0


def build_pools(
    data: Path,
    out: Path,
    settings: Settings,
    images: Path | None = None,
    tag_list: Path | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
) -> dict[str, dict]:
    """Returns the counts of each pool that was written."""
    claim_pools(out, [path for path in (data, tag_list) if path and path.is_file()], overwrite)
    hits = read_hits(data, tag_list, images, encoding)
    if hits.missing:
        note(f"Missing photos, left out: {len(hits.missing):,} ({some_of(hits.missing, 3)})")
    with exclusive(out, wait=True):
        contents = PhotoContents()
        selection = select_photos(hits, contents, settings.max_photos)
        if unreadable := contents.unreadable():
            note(f"Unreadable photos, left out: {len(unreadable):,} ({some_of(unreadable, 3)})")
        paths, groups = contents.canonical_paths(), contents.copy_groups()
        pools, dropped_anps = {}, {}
        for pool in POOLS:
            photos = {anp: _by_group(members, groups) for anp, members in selection.pools[pool].items()}
            lists, dropped_anps[pool] = _pool(pool, photos, paths, settings)
            if len(lists.classes) >= 2:
                pools[pool] = lists
            elif pool == "hybrid":
                raise PysentiError(f"{data}: {_shortfall(photos, settings.min_photos)}")
            elif any(photos.values()):
                note(f"No tag pool: {_shortfall(photos, settings.min_photos)}")
            else:
                note("No tag pool: no photo is a tag hit. A `source` column or --tag-list marks those.")
        counts = {pool: _counts(lists) for pool, lists in pools.items()}
        inputs = {"input": data, "tag_list": tag_list, "images": images}
        record = {
            "settings": {
                **{name: path and os.path.abspath(path) for name, path in inputs.items()},
                **asdict(settings),
            },
            "pools": counts,
            "dropped": {
                "rows": {"not_downloaded": hits.not_downloaded, **selection.dropped},
                "photos": {"missing": hits.missing, "unreadable": unreadable},
                "anps": dropped_anps,
            },
        }
        write_pools(out, pools, record)
    return counts


def _by_group(checksums: list[str], groups: Mapping[str, str]) -> Groups:
    copies: Groups = {}
    for checksum in checksums:
        copies.setdefault(groups[checksum], []).append(checksum)
    return copies


def _pool(
    name: str, photos: Mapping[str, Groups], paths: Mapping[str, str], settings: Settings
) -> tuple[LabelledPhotos, dict]:
    """The pool's lists, and the ANPs that it drops."""
    too_few = {anp: len(members) for anp, members in photos.items() if len(members) < settings.min_photos}
    enough = {anp: list(members) for anp, members in photos.items() if anp not in too_few}
    splits = split_pool(enough, settings.test, settings.val, f"{settings.seed} {name}")
    if stuck := [anp for anp in enough if anp not in splits]:
        note(f"ANPs left out of the {name} pool, as their shared photos allow no split: {some_of(stuck)}")
    lists = LabelledPhotos(sorted(splits), {split: {} for split in SPLITS})
    for label, anp in enumerate(lists.classes):
        for split, members in splits[anp].items():
            for checksum in chain.from_iterable(photos[anp][group] for group in members):
                lists.splits[split].setdefault(paths[checksum], []).append(label)
    return lists, {"too_few_photos": too_few, "no_split": stuck}


def _counts(lists: LabelledPhotos) -> dict:
    return {
        "anps": len(lists.classes),
        "photos": sum(map(len, lists.splits.values())),
        "rows": {split: sum(map(len, photos.values())) for split, photos in lists.splits.items()},
    }


def _shortfall(photos: Mapping[str, Groups], least: int) -> str:
    best = sorted(photos, key=lambda anp: -len(photos[anp]))[:5]
    sizes = ", ".join(f"{anp} has {len(photos[anp]):,}" for anp in best)
    runner_up = len(photos[best[1]]) if len(best) > 1 else 0
    if runner_up >= least:
        return f"the ANPs that reach --min-photos {least} share too many photos to be split ({sizes})"
    advice = f"; --min-photos {runner_up} would keep two" if runner_up > 1 else ""
    return f"fewer than two ANPs have the {least:,} readable photos of --min-photos ({sizes}){advice}"
