"""The table of groups that both ways of matching write: a row for each ANP."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import NamedTuple, Sequence

from pysenti.base.files import write_text
from pysenti.base.tables import csv_text, read_table
from pysenti.detection.names import anp_name


class Member(NamedTuple):
    group: str  # empty for an ANP with no translation
    language: str
    anp: str


def write_groups(path: Path, members: Sequence[Member]) -> None:
    """The largest groups first."""
    sizes = Counter(member.group for member in members if member.group)
    ordered = sorted(members, key=lambda member: (-sizes[member.group], member.group))
    write_text(path, csv_text([Member._fields, *ordered]))


def read_groups(path: Path) -> list[Member]:
    rows = read_table(path, {"group": ("cluster",), "language": (), "anp": ()})
    return [Member(anp_name(group), language.lower(), anp_name(anp)) for _, (group, language, anp) in rows]


def describe(members: Sequence[Member]) -> str:
    languages = Counter(group for group, _ in {member[:2] for member in members if member.group})
    left = sum(not member.group for member in members)
    return (
        f"{len(members) - left:,} ANPs in {len(languages):,} groups, "
        f"{sum(count > 1 for count in languages.values()):,} of them in several languages"
        + (f"; {left:,} more have no translation" if left else "")
    )
