"""Dividing photos into train, val and test."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from itertools import chain, combinations
from typing import Callable, Iterable, Mapping, Sequence, TypeVar

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note

Name = TypeVar("Name")

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "restval"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def split_named(name: str, where: str) -> str:
    if name.lower() not in SPLIT_NAMES:
        raise PysentiError(f"{where}: the split is {name!r}, not train, val or test")
    return SPLIT_NAMES[name.lower()]


def shuffled(names: Iterable[Name], seed: int) -> list[Name]:
    """An order set by the names and the seed alone, not by their order or the version of Python."""
    return sorted(names, key=lambda name: hashlib.sha256(ascii((seed, name)).encode()).digest()[:8])


def split_photos(
    given: Mapping[str, Sequence[Name]], paths: Mapping[Name, str], seed: int, most: int | None = None
) -> dict[str, list[Name]]:
    """`completed`, with the copies found among `paths`. Copies across given splits are reported."""
    from pysenti.photos.copies import copy_groups  # it imports the photo decoders

    names = [name for members in given.values() for name in members if name in paths]
    groups = copy_groups([paths[name] for name in names])
    sizes = Counter(groups)
    copies = {name: group for name, group in zip(names, groups) if sizes[group] > 1}
    splits = completed(given, seed, most, copies)
    for earlier, split in combinations(splits, 2):
        seen = {copies[name]: name for name in splits[earlier] if name in copies}
        if repeats := [name for name in splits[split] if copies.get(name) in seen]:
            examples = [f"{name} = {seen[copies[name]]}" for name in repeats]
            note(
                f"The given split is kept, but {split} has copies of {earlier} photos: {len(repeats):,} "
                f"({some_of(examples, 3)})"
            )
    return splits


def completed(
    given: Mapping[str, Sequence[Name]],
    seed: int,
    most: int | None = None,
    copies: Mapping[Name, int] | None = None,
) -> dict[str, list[Name]]:
    """Keep the splits that are given, and draw the others with at most `most` photos each.

    With train and val alone, val is halved. Otherwise a missing split takes a tenth of train. Photos with
    the same number in `copies` are drawn together, and not at all if one of them is in another given split.
    """
    copies = copies or {}
    train, val, test = (list(given.get(split, ())) for split in ("train", "val", "test"))
    if not train:
        train, val, test = val + test, [], []
    if len(val) > 1 and not test:
        size = min(len(val) // 2, most or len(val))
        groups, taken = _shuffled_groups(val, copies, seed), {copies.get(name) for name in train} - {None}
        val, test = (_draw(groups, size, lambda name: copies.get(name) not in taken) for _ in range(2))
        train += chain(*groups)
    if not val or not test:
        size = min(max(1, len(train) // 10), most or len(train))
        groups, taken = _shuffled_groups(train, copies, seed), set(map(copies.get, val + test)) - {None}
        for held_out in (test, val):
            if not held_out and len(groups) > 1:
                held_out += _draw(groups, size, lambda name: copies.get(name) not in taken)
        train = list(chain(*groups))
    return {"train": train, "val": val, "test": test}


def _shuffled_groups(names: Sequence[Name], copies: Mapping[Name, int], seed: int) -> list[tuple[Name, ...]]:
    """A group takes the place of one fixed member, so that large groups are no likelier to come early."""
    members = defaultdict(list)
    for name in sorted((name for name in names if name in copies), key=ascii):
        members[copies[name]].append(name)
    groups = {group[0]: tuple(group) for group in members.values()}
    firsts = (name for name in names if name in groups or name not in copies)
    return [groups.get(name, (name,)) for name in shuffled(firsts, seed)]


def _draw(groups: list[tuple[Name, ...]], size: int, is_free: Callable[[Name], bool]) -> list[Name]:
    """Take out the first groups that fit in `size` photos, or the smallest if none does."""
    drawn: list[Name] = []
    rest = []
    for group in groups:
        if len(drawn) + len(group) <= size and is_free(group[0]):
            drawn += group
        else:
            rest.append(group)
    if not drawn and (smallest := min((g for g in rest if is_free(g[0])), key=len, default=None)):
        drawn += smallest
        rest.remove(smallest)
    groups[:] = rest
    return drawn
