"""A split for each ANP, in which a photo with several ANPs stays on one side.

Only the shared photos need thought: an ANP's own photos then fill its quota. The shared ones are drawn at
random, and moved across only where an ANP has too few of its own to make up the difference.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from random import Random
from typing import Mapping, Sequence, TypeVar

from pysenti.photos.splits import shuffled

Choice = TypeVar("Choice")

# The exact problem is NP-hard, so the search is bounded.
ROUNDS = 4  # over all ANPs
ATTEMPTS = 60  # for an ANP that is off its quota
CHAIN = 8  # moves in an attempt
SAMPLE = 6  # photos weighed for a move
OUT_OF_BOUNDS = 10**12  # a cost above any sum of squared misses


@dataclass(frozen=True)
class Quota:
    least: int
    wanted: int
    most: int


def split_pool(
    photos: Mapping[str, Sequence[str]], test: float, val: float, seed: str
) -> dict[str, dict[str, list[str]]]:
    """By ANP and split, the photos. An ANP that cannot have both a train and a test photo is left out."""
    quotas = {anp: _quota(test * len(members), 1, len(members) - 1) for anp, members in photos.items()}
    in_test = _hold_out(photos, quotas, f"{seed} test")
    rest = {anp: [photo for photo in members if photo not in in_test] for anp, members in photos.items()}
    rest = {anp: members for anp, members in rest.items() if 0 < len(members) < len(photos[anp])}
    in_val: set[str] = set()
    if val:
        quotas = {anp: _quota(val * len(photos[anp]), 0, len(members) - 1) for anp, members in rest.items()}
        in_val = _hold_out(rest, quotas, f"{seed} val")
        for anp in sorted(rest):
            if in_val.issuperset(rest[anp]):
                in_val.remove(min(rest[anp]))
    return {
        anp: {
            "train": [photo for photo in members if photo not in in_val],
            "val": [photo for photo in members if photo in in_val],
            "test": [photo for photo in photos[anp] if photo in in_test],
        }
        for anp, members in rest.items()
    }


def _quota(share: float, least: int, most: int) -> Quota:
    return Quota(least, min(max(1, int(share + 0.5)), most), most)


def _hold_out(photos: Mapping[str, Sequence[str]], quotas: Mapping[str, Quota], seed: str) -> set[str]:
    anps_of = defaultdict(list)
    for anp in sorted(photos):
        for photo in photos[anp]:
            anps_of[photo].append(anp)
    order = [photo for _, photo in shuffled(((seed, photo) for photo in anps_of), 0)]
    own: dict[str, list[str]] = {anp: [] for anp in photos}
    shared = {}
    for photo in order:
        if len(anps_of[photo]) == 1:
            own[anps_of[photo][0]].append(photo)
        else:
            shared[photo] = anps_of[photo]
    search = _Search(shared, {anp: len(own[anp]) for anp in sorted(photos)}, quotas, seed)
    share = sum(quota.wanted for quota in quotas.values()) / max(1, sum(map(len, photos.values())))
    for photo in list(shared)[: round(share * len(shared))]:
        search.move(photo)
    search.improve()
    fillers = (own[anp][: max(0, quotas[anp].wanted - search.counts[anp])] for anp in photos)
    return search.held.union(*fillers)


class _Search:
    """Which shared photos are held out."""

    def __init__(
        self, anps_of: Mapping[str, list[str]], own: Mapping[str, int], quotas: Mapping[str, Quota], seed: str
    ) -> None:
        self.anps_of, self.own, self.quotas = anps_of, own, quotas
        self.held: set[str] = set()
        self.counts = dict.fromkeys(own, 0)
        self.photos_of: dict[str, list[str]] = {anp: [] for anp in own}
        for photo, anps in anps_of.items():
            for anp in anps:
                self.photos_of[anp].append(photo)
        self.random = Random(seed).random  # the one method whose sequence Python promises to keep

    def improve(self) -> None:
        for _ in range(ROUNDS):
            improved = False
            for anp in self.own:
                while self._excess(anp) and any(self._attempt(anp) for _ in range(ATTEMPTS)):
                    improved = True
            if not improved:
                break

    def move(self, photo: str) -> None:
        for anp in self.anps_of[photo]:
            self.counts[anp] += -1 if photo in self.held else 1
        self.held ^= {photo}

    def _attempt(self, anp: str) -> bool:
        """Move a photo for this ANP, then one for an ANP that this upset, and so on. Keep only a gain."""
        moved: list[str] = []
        change = 0
        while len(moved) < CHAIN:
            too_many = self._excess(anp) > 0
            movable = [p for p in self.photos_of[anp] if (p in self.held) == too_many and p not in moved]
            if not movable:
                break
            photo = min((self._any(movable) for _ in range(self._any([1, SAMPLE]))), key=self._change)
            change += self._change(photo)
            self.move(photo)
            moved.append(photo)
            if change < 0:
                return True
            anp = self._any(
                [other for photo in moved for other in self.anps_of[photo] if self._excess(other)]
            )
        for photo in moved:
            self.move(photo)
        return False

    def _any(self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self.random() * len(choices))]

    def _excess(self, anp: str, step: int = 0) -> int:
        """How far above its quota the ANP ends, once its own photos have done what they can."""
        count, wanted = self.counts[anp] + step, self.quotas[anp].wanted
        return min(max(count, wanted), count + self.own[anp]) - wanted

    def _cost(self, anp: str, step: int = 0) -> int:
        excess, quota = self._excess(anp, step), self.quotas[anp]
        return excess**2 + (0 if quota.least <= quota.wanted + excess <= quota.most else OUT_OF_BOUNDS)

    def _change(self, photo: str) -> int:
        step = -1 if photo in self.held else 1
        return sum(self._cost(anp, step) - self._cost(anp) for anp in self.anps_of[photo])
