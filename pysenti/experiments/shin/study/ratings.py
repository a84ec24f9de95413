"""From picked options to ratings. A unit is one thing that was rated, as the list of its raters' values."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean
from typing import Sequence

from pysenti.experiments.shin.study.answers import RatedStudy
from pysenti.experiments.shin.study.folder import Item
from pysenti.experiments.shin.study.tasks import YES_OR_NO


@dataclass(frozen=True)
class LabelVerdict:
    photo: str
    label: str
    marks: list[bool]  # whether each rater found it inappropriate

    @property
    def inappropriate(self) -> bool:
        """The two-rater rule of section 4.2 of Shin et al. With more raters, it takes most of them."""
        return sum(self.marks) > len(self.marks) / 2


def label_verdicts(rated: RatedStudy) -> list[LabelVerdict]:
    """For the photos that have two raters or more."""
    questions = rated.study.questions
    return [
        LabelVerdict(questions[index].photo, item.names[0], [option in picked for picked in raters.values()])
        for index, raters in rated.answers.items()
        if len(raters) > 1
        for option, item in enumerate(questions[index].items)
    ]


def class_hits(rated: RatedStudy) -> list[list[bool]]:
    """For each photo, whether each rater picked its class."""
    study = rated.study
    return [
        [study.choices[choice] in study.questions[index].items[0].names for (choice,) in raters.values()]
        for index, raters in rated.answers.items()
    ]


def term_units(rated: RatedStudy) -> dict[str, list[list[float]]]:
    """For each system and photo, 1 from each rater who found the term appropriate, and 0 from the others."""
    units: dict[str, list[list[float]]] = {system: [] for system in rated.study.systems}
    for index, raters in rated.answers.items():
        for system in rated.study.questions[index].items[0].names:
            units[system].append([YES_OR_NO[choice] == "Yes" for (choice,) in raters.values()])
    return units


def rank_units(rated: RatedStudy) -> dict[str, list[list[float]]]:
    """For each system and photo, the rank from each rater."""
    units: dict[str, list[list[float]]] = {system: [] for system in rated.study.systems}
    for index, raters in rated.answers.items():
        items = rated.study.questions[index].items
        rankings = [system_ranks([items[option] for option in order]) for order in raters.values()]
        for system in units:
            units[system].append([ranks[system] for ranks in rankings])
    return units


def system_ranks(best_first: Sequence[Item]) -> dict[str, float]:
    """Systems that wrote the same caption share the mean of the places that they fill."""
    ranks: dict[str, float] = {}
    for item in best_first:
        ranks.update(dict.fromkeys(item.names, len(ranks) + (len(item.names) + 1) / 2))
    return ranks


def mean_of_units(units: Sequence[Sequence[float]]) -> float | None:
    """Each unit weighs the same, however many rated it."""
    return fmean(map(fmean, units)) if units else None
