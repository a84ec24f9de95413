"""Figure 1 of the report: a group's photos, with a row for each language."""

from __future__ import annotations

from difflib import get_close_matches
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Iterator, Sequence

from data_tools.ontology.groups import Member, read_groups
from pysenti.analysis.pages import render_page, thumbnail
from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import read_table
from pysenti.detection.names import anp_name
from pysenti.photos.names import locate

TEMPLATE = Path(__file__).with_name("templates") / "group.html"


def write_page(
    groups: Path, anp: str, out: Path, manifests: Sequence[tuple[str, Path]], per_language: int
) -> int:
    """Returns how many photos the page shows. `manifests` pairs a language with a download's manifest."""
    members = _group_of(anp_name(anp), groups)
    rows = []
    for language in dict.fromkeys(member.language for member in members):
        anps = [member.anp for member in members if member.language == language]
        photos = _photos(anps, [path for its_language, path in manifests if its_language == language])
        rows.append((language, anps, list(islice(photos, per_language))))
    write_text(out, render_page(TEMPLATE, title=members[0].group.replace("_", " "), rows=rows))
    return sum(len(photos) for _, _, photos in rows)


def _group_of(name: str, path: Path) -> list[Member]:
    members = [member for member in read_groups(path) if member.group]
    groups = [member.group for member in members if member.group == name]
    groups += [member.group for member in members if member.anp == name]
    if not groups:
        near = get_close_matches(name, {member.anp for member in members})
        raise PysentiError(f"{path}: no group has {name}" + (f"; there is {', '.join(near)}" if near else ""))
    return [member for member in members if member.group == groups[0]]


def _photos(anps: Sequence[str], manifests: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """An ANP and a thumbnail for each readable photo. The ANPs take turns."""
    listed: dict[str, list[tuple[str, Path]]] = {anp: [] for anp in anps}
    for manifest in manifests:
        for _, (anp, image) in read_table(manifest, {"anp": (), "image": ()}):
            if image and (name := anp_name(anp)) in listed:
                listed[name].append((name, Path(locate(image, manifest.parent))))
    shown = set()
    for anp, path in filter(None, chain.from_iterable(zip_longest(*listed.values()))):
        if path not in shown and (picture := thumbnail(path)):
            shown.add(path)
            yield anp, picture
