"""Choosing the noun, the place and the term together: every allowed triple is a candidate with one score."""

from __future__ import annotations

from dataclasses import dataclass
from math import exp
from typing import Iterable, Sequence

from pysenti.captioning.fluent.phrases import Phrase
from pysenti.captioning.insertion import Insertion
from pysenti.captioning.vocabulary import article_for

SCENE = "scene"


@dataclass(frozen=True)
class Feeling:
    sentiment: float  # from -1 to 1
    arousal: float  # from -1 (calm) to 1 (intense)


@dataclass(frozen=True)
class Candidate:
    score: float
    term: str
    polarity: str
    phrase: Phrase | None = None  # None puts the term on "scene", after the sentence
    place: int = 0  # in the sentence
    variety: float = 0.0  # added to the score when the term is chosen, but not when terms are ranked


def insert_best(words: Sequence[str], candidates: Iterable[Candidate]) -> Insertion:
    best = max(candidates, key=lambda candidate: candidate.score + candidate.variety)
    term, place = best.term, best.place
    if not best.phrase:
        return Insertion(
            [*words, "in", article_for(term), term, SCENE], term, SCENE, best.polarity, len(words) + 2
        )
    before = list(words[:place])
    if before[-1:] in (["a"], ["an"]):
        before[-1] = article_for(term)
    return Insertion([*before, term, *words[place:]], term, words[best.phrase.end - 1], best.polarity, place)


def ranked_terms(candidates: Iterable[Candidate]) -> list[tuple[str, float]]:
    """The terms, best first, with shares that add up to 1."""
    weights: dict[str, float] = {}
    ranked = sorted(candidates, key=lambda candidate: -candidate.score)
    for candidate in ranked:
        weights.setdefault(candidate.term, exp(candidate.score - ranked[0].score))
    total = sum(weights.values())
    return [(word, weight / total) for word, weight in weights.items()]
