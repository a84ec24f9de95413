"""Comparing groups of photos: their sentiment, polarity and emotions, and the pairs that set each apart."""

from __future__ import annotations

import os
import sys
import unicodedata
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import repeat
from math import sqrt
from typing import Any, Collection, Hashable, Iterable, Mapping, Sequence

import numpy as np
from scipy import stats

from pysenti.analysis.detections import POLARITIES, cells, main_labels
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.tables import find_columns
from pysenti.detection.scores import EMOTIONS
from pysenti.photos.copies import copy_groups

CONFIDENCE = 0.95
SMALL_GROUP = 30  # with fewer photos, an interval leans on the sentiment's being normally distributed
FALSE_DISCOVERY_RATE = 0.05
PAIRS_SHOWN = 5
BLANK = "(blank)"


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None  # the ends of its confidence interval; None where one photo gives no spread
    high: float | None


@dataclass(frozen=True)
class Pair:
    label: str
    share: float  # of the group's photos that have it among their main labels
    others_share: float
    significant: bool


@dataclass(frozen=True)
class Group:
    name: str
    photos: int
    copies: int  # left out
    sentiment: Estimate | None
    polarities: dict[str, float]  # shares
    emotions: dict[str, float]  # means, the strongest first
    pairs: list[Pair]

    @property
    def small(self) -> bool:
        return self.photos < SMALL_GROUP


@dataclass(frozen=True)
class Difference:
    """In mean sentiment: the first group's less the second's."""

    sentiment: Estimate
    effect_size: float  # Hedges' g
    p: float


@dataclass(frozen=True)
class Comparison:
    column: str
    groups: list[Group]  # the most positive first
    difference: Difference | None
    shared: int  # photos that are in more than one group


@dataclass
class _Sums:
    photos: int = 0
    copies: int = 0
    sentiments: array = field(default_factory=lambda: array("d"))
    polarities: Counter = field(default_factory=Counter)
    labels: Counter = field(default_factory=Counter)
    emotions: np.ndarray = field(default_factory=lambda: np.zeros(len(EMOTIONS)))
    with_emotions: int = 0


class Tally:
    """Takes flat results one at a time, and keeps little more than a number for each."""

    def __init__(self, column: str) -> None:
        self.column = column
        self._sums: dict[str, _Sums] = defaultdict(_Sums)
        self._groups_of: dict[Hashable, tuple[str, ...]] = {}

    def add(self, group: str, photo: Hashable, row: Mapping[str, Any]) -> None:
        """`photo` is equal for copies, of which only the first counts in a group."""
        if row.get("error"):
            return
        sums, groups = self._sums[group], self._groups_of.get(photo, ())
        if group in groups:
            sums.copies += 1
            return
        self._groups_of[photo] = (*groups, group)
        sums.photos += 1
        sums.labels.update(main_labels(row))
        if row.get("sentiment") is not None:
            sums.sentiments.append(row["sentiment"])
        if row.get("polarity"):
            sums.polarities[row["polarity"]] += 1
        if None not in (emotions := list(map(row.get, EMOTIONS))):
            sums.emotions += np.array(emotions, float)
            sums.with_emotions += 1

    def comparison(self) -> Comparison:
        pairs = _distinctive_pairs(self._sums)
        groups = [_group(name, sums, pairs[name]) for name, sums in sorted(self._sums.items())]
        groups.sort(key=lambda group: -group.sentiment.value if group.sentiment else np.inf)
        compared = [np.array(self._sums[group.name].sentiments) for group in groups if group.name != BLANK]
        groups.sort(key=lambda group: group.name == BLANK)
        shared = sum(len(names) > 1 for names in self._groups_of.values())
        return Comparison(self.column, groups, _difference(*compared) if len(compared) == 2 else None, shared)


class Grouping:
    """Sorts the results of these photos into groups: by a column or, if that is None, by folder."""

    def __init__(self, photos: Sequence[str | None], column: str | None) -> None:
        self._column, self._tally = column, Tally(column or "folder")
        self._spellings: dict[str, str] = {}
        self._folders = [] if column else _folder_names(photos)
        files = [index for index, photo in enumerate(photos) if photo]
        self._originals = np.arange(len(photos))
        self._originals[files] = self._originals[files][copy_groups(list(filter(None, photos)))]

    def name_of(self, index: int, result: dict) -> str:
        """Cells that were typed a little differently, as Acme and ACME, get the first one's spelling."""
        if not self._column:
            return self._folders[index] or BLANK
        cell = cells(result).get(self._column)
        name = ("" if cell is None else " ".join(str(cell).split())) or BLANK
        return self._spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)

    def add(self, index: int, result: dict) -> None:
        self._tally.add(self.name_of(index, result), int(self._originals[index]), cells(result))

    def comparison(self) -> Comparison:
        return self._tally.comparison()


def group_column(by: str, columns: Collection[str]) -> str | None:
    """The column that `by` names, whatever its case. None stands for the photo's folder."""
    names = list(columns)
    place = names.index(by) if by in names else find_columns(names, {by: ()})[0]
    if place is None and by.lower() != "folder":
        raise PysentiError(f"there is no column '{by}' to group by; there are folder, {some_of(names, 12)}")
    return None if place is None else names[place]


def _folder_names(photos: Iterable[str | None]) -> list[str | None]:
    """Each photo's folder, less the start that they all share."""
    folders = [photo and sys.intern(os.path.dirname(os.path.abspath(photo))) for photo in photos]
    distinct = set(filter(None, folders))
    shared = os.path.commonpath(list(distinct)) if distinct else ""
    start = os.path.dirname(shared) if shared in distinct else shared
    names = {folder: folder[len(start) :].lstrip(os.sep) or folder for folder in distinct}
    return [folder and names[folder] for folder in folders]


def _group(name: str, sums: _Sums, pairs: list[Pair]) -> Group:
    rated = sum(sums.polarities.values())
    polarities = {polarity: sums.polarities[polarity] / rated for polarity in POLARITIES if rated}
    means = zip(EMOTIONS, (sums.emotions / sums.with_emotions).tolist()) if sums.with_emotions else ()
    emotions = dict(sorted(means, key=lambda mean: -mean[1]))
    return Group(
        name, sums.photos, sums.copies, _mean(np.array(sums.sentiments)), polarities, emotions, pairs
    )


def _estimate(value: float, error: float, degrees: float) -> Estimate:
    margin = error * stats.t.ppf((1 + CONFIDENCE) / 2, degrees)
    return Estimate(float(value), float(value - margin), float(value + margin))


def _mean(values: np.ndarray) -> Estimate | None:
    """With Student's interval."""
    if len(values) < 2:
        return Estimate(float(values[0]), None, None) if len(values) else None
    return _estimate(values.mean(), values.std(ddof=1) / sqrt(len(values)), len(values) - 1)


def _difference(first: np.ndarray, second: np.ndarray) -> Difference | None:
    """Welch's interval and test, which let the groups' variances differ."""
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2 or not (np.ptp(first) or np.ptp(second)):
        return None
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    difference, squared_errors = first.mean() - second.mean(), variances / sizes
    error = sqrt(squared_errors.sum())
    degrees = error**4 / np.sum(squared_errors**2 / (sizes - 1))
    cohens_d = difference / sqrt(np.average(variances, weights=sizes - 1))
    hedges_g = cohens_d * (1 - 3 / (4 * sizes.sum() - 9))
    p = 2 * stats.t.sf(abs(difference) / error, degrees)
    return Difference(_estimate(difference, error, degrees), float(hedges_g), float(p))


def _distinctive_pairs(groups: Mapping[str, _Sums]) -> dict[str, list[Pair]]:
    """Labels by Fisher's one-sided test of a group against the rest, with Benjamini and Hochberg's cut."""
    total = sum(sums.photos for sums in groups.values())
    everywhere: Counter = Counter()
    for sums in groups.values():
        everywhere.update(sums.labels)
    tests = len(groups) * sum(count > 1 for count in everywhere.values())
    found: list[tuple[float, str, str, float, float]] = []
    for name, sums in groups.items():
        size = sums.photos
        labels = [
            label
            for label, count in sums.labels.items()
            if count > 1 and count * total > everywhere[label] * size
        ]
        counts, totals = (np.array([tally[label] for label in labels]) for tally in (sums.labels, everywhere))
        ps = stats.hypergeom.sf(counts - 1, total, totals, size) if labels else ()
        shares, others_shares = counts / size, (totals - counts) / max(total - size, 1)
        found += zip(ps, labels, repeat(name), shares.tolist(), others_shares.tolist())
    found.sort()
    passing = (rank for rank, (p, *_) in enumerate(found, 1) if p <= FALSE_DISCOVERY_RATE * rank / tests)
    significant = max(passing, default=0)
    pairs: dict[str, list[Pair]] = {name: [] for name in groups}
    for rank, (_, label, name, share, others_share) in enumerate(found):
        if len(pairs[name]) < PAIRS_SHOWN:
            pairs[name].append(Pair(label, share, others_share, rank < significant))
    return pairs
