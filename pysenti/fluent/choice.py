"""Choosing the noun, the place and the term together: every allowed triple gets one score."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from math import exp
from typing import Collection, Iterator, Sequence

from pysenti.captioning.insertion import Insertion
from pysenti.fluent.model import Mood, PairScores
from pysenti.fluent.phrases import BEINGS, Phrase, noun_phrases
from pysenti.fluent.words import PEOPLE, UNKNOWN, Term, has_role, is_plural, singular, terms

# In the units of the pair scores, which are log probabilities. Set on Flickr8k's dev list.
PAIR_WEIGHT = 0.5
STRENGTH_WEIGHT = 3.0
ENERGY_WEIGHT = 1.0
CUE_BONUS = 1.2
SUBJECT_BONUS = 0.5
KIND_PENALTIES = {UNKNOWN: 3.0, "clothes": 1.5, "thing": 1.0, "gear": 1.0}
CLASH_PENALTY = 4.0
SCENE = "scene"
SCENE_PENALTY = 100.0  # a last resort, since it adds more words than the term


@dataclass(frozen=True)
class Candidate:
    score: float
    term: Term
    phrase: Phrase | None  # None puts the term on "scene", after the sentence


def insert_fluent(
    words: Sequence[str], nouns: Collection[str], mood: Mood, pairs: PairScores, polarity: str | None = None
) -> Insertion:
    best = max(candidates(words, nouns, mood, pairs, polarity), key=lambda candidate: candidate.score)
    term, phrase = best.term, best.phrase
    article = "an" if term.word[0] in "aeiou" else "a"
    if not phrase:
        return Insertion([*words, "in", article, term.word, SCENE], term.word, SCENE, term.polarity)
    place = phrase.start
    while has_role(term.word, "condition") and has_role(words[place], "size") and place < phrase.end - 1:
        place += 1
    before = list(words[:place])
    if before[-1:] in (["a"], ["an"]):
        before[-1] = article
    noun = words[phrase.end - 1]
    return Insertion([*before, term.word, *words[place:]], term.word, noun, term.polarity)


def ranked_terms(
    words: Sequence[str], nouns: Collection[str], mood: Mood, pairs: PairScores
) -> list[tuple[str, float]]:
    """The terms that the sentence can take, best first, with shares that add up to 1."""
    weights: dict[str, float] = {}
    ranked = sorted(candidates(words, nouns, mood, pairs), key=lambda candidate: -candidate.score)
    for candidate in ranked:
        weights.setdefault(candidate.term.word, exp(candidate.score - ranked[0].score))
    total = sum(weights.values())
    return [(word, weight / total) for word, weight in weights.items()]


def candidates(
    words: Sequence[str], nouns: Collection[str], mood: Mood, pairs: PairScores, polarity: str | None = None
) -> Iterator[Candidate]:
    polarity = polarity or ("positive" if mood.sentiment >= 0 else "negative")
    present = frozenset(words)
    undressed = any(has_role(word, "undressed") for word in words)
    for phrase in (*noun_phrases(words, nouns), None):
        kinds = phrase.kinds if phrase else frozenset({SCENE})
        noun = singular(phrase.noun) if phrase else SCENE
        said = pairs.get(noun if phrase else "") or pairs.get(f"<{min(kinds)}>", {})
        place = _place_score(phrase, words) if phrase else -SCENE_PENALTY
        if undressed and kinds & PEOPLE:
            kinds = frozenset({UNKNOWN})
        allowed = terms_for(kinds, polarity, bool(phrase and phrase.may_be_people))
        fresh = [term for term in allowed if term.word not in present]
        for term in fresh if phrase else fresh or allowed:
            score = place + PAIR_WEIGHT * said.get(term.word, -10) + _mood_score(term, mood)
            score += CUE_BONUS * bool(term.cues & present)
            score -= CLASH_PENALTY * bool(phrase and _clashes(term, phrase, words))
            yield Candidate(score, term, phrase)


@lru_cache(maxsize=None)
def terms_for(kinds: frozenset[str], polarity: str, may_be_people: bool = False) -> tuple[Term, ...]:
    """The one gate on what is said of people. No learned score can open it."""
    return tuple(
        term
        for term in terms().values()
        if term.polarity == polarity and term.kinds & kinds and (term.suits_people or not may_be_people)
    )


def _mood_score(term: Term, mood: Mood) -> float:
    """A strong word needs a strong feeling. A polarity forced against the photo's gets the mildest."""
    wanted = 1 / 3 + 2 / 3 * max(0, mood.sentiment if term.feeling > 0 else -mood.sentiment)
    return ENERGY_WEIGHT * term.energy * mood.energy - STRENGTH_WEIGHT * abs(abs(term.feeling) - wanted)


def _place_score(phrase: Phrase, words: Sequence[str]) -> float:
    return SUBJECT_BONUS * (phrase.start <= 1) - max(KIND_PENALTIES.get(kind, 0) for kind in phrase.kinds)


def _clashes(term: Term, phrase: Phrase, words: Sequence[str]) -> bool:
    """Allowed, but odd: "a sad girl smiles", "two lonely dogs", "a calm peaceful lake"."""
    if term.feeling < 0 and phrase.kinds & BEINGS and any(has_role(word, "glad") for word in words):
        return True
    if term.word == "lonely" and is_plural(phrase.noun):
        return True
    return any(word in terms() for word in words[phrase.start : phrase.end])
