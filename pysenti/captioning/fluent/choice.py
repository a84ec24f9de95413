"""Choosing the noun, the place and the term together: every allowed triple gets one score."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from math import exp
from typing import Collection, Iterator, Sequence

from pysenti.captioning.fluent.model import Mood, PairScores
from pysenti.captioning.fluent.phrases import BEINGS, Phrase, noun_phrases
from pysenti.captioning.fluent.words import PEOPLE, UNKNOWN, Term, has_role, is_plural, singular, terms
from pysenti.captioning.insertion import Insertion

# In the units of the pair scores, which are logs of probability ratios. Set on Flickr8k's dev list.
PAIR_WEIGHT = 0.5
WELL_KNOWN = 1.0  # a pair with this score gains nothing from being said more often
STRENGTH_WEIGHT = 2.5
ENERGY_WEIGHT = 0.5
CUE_BONUS = 1.2
SUBJECT_BONUS = 0.2
BLAND_PENALTY = 0.35  # a term that suits anything says little
AWKWARD_PENALTY = 0.5
KIND_PENALTIES = {UNKNOWN: 3.0, "clothes": 1.5, "thing": 1.0, "gear": 1.0}
CLASH_PENALTY = 4.0
SCENE_PENALTY = 100.0  # a last resort, since it adds more words than the term
VARIETY = 1.5  # a candidate this near the best may be taken in its place

SCENE = "scene"
STEM = 4  # letters: "a playful dog plays" and "a dirty dirt bike" are repeats


@dataclass(frozen=True)
class Candidate:
    score: float
    term: Term
    phrase: Phrase | None  # None puts the term on "scene", after the sentence


def insert_fluent(
    words: Sequence[str], nouns: Collection[str], mood: Mood, pairs: PairScores, polarity: str | None = None
) -> Insertion:
    sentence = " ".join(words)
    best = max(
        candidates(words, nouns, mood, pairs, polarity),
        key=lambda candidate: candidate.score + VARIETY * _lot(sentence, candidate.term),
    )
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
    present, stems = frozenset(words), {word[:STEM] for word in words}
    undressed = any(has_role(word, "undressed") for word in words)
    for phrase in noun_phrases(words, nouns):
        kinds = frozenset({UNKNOWN}) if undressed and phrase.kinds & PEOPLE else phrase.kinds
        said = pairs.get(singular(phrase.noun)) or pairs.get(f"<{min(kinds)}>", {})
        place = _place_score(phrase, words)
        for term in terms_for(kinds, polarity, phrase.may_be_people):
            if term.word[:STEM] not in stems:
                pair = PAIR_WEIGHT * min(said.get(term.word, -WELL_KNOWN), WELL_KNOWN)
                clash = CLASH_PENALTY * _clashes(term, phrase, words)
                yield Candidate(place + pair + _term_score(term, mood, present) - clash, term, phrase)
    for term in terms_for(frozenset({SCENE}), polarity):
        repeats = (term.word[:STEM] in stems) + (term.word in present)
        yield Candidate(_term_score(term, mood, present) - SCENE_PENALTY * (1 + repeats), term, None)


@lru_cache(maxsize=None)
def terms_for(kinds: frozenset[str], polarity: str, may_be_people: bool = False) -> tuple[Term, ...]:
    """The one gate on what is said of people. No learned score can open it."""
    return tuple(
        term
        for term in terms().values()
        if term.polarity == polarity and term.kinds & kinds and (term.suits_people or not may_be_people)
    )


def _lot(sentence: str, term: Term) -> float:
    """From 0 to 1, and the same in every run and batch. Without it, each noun keeps to one or two terms."""
    return blake2b(f"{term.word} {sentence}".encode(), digest_size=1).digest()[0] / 255


def _term_score(term: Term, mood: Mood, present: frozenset[str]) -> float:
    """A strong word needs a strong feeling. A polarity forced against the photo's gets the mildest."""
    wanted = 1 / 3 + 2 / 3 * max(0, mood.sentiment if term.feeling > 0 else -mood.sentiment)
    score = ENERGY_WEIGHT * term.energy * mood.energy - STRENGTH_WEIGHT * abs(abs(term.feeling) - wanted)
    score -= BLAND_PENALTY * (UNKNOWN in term.kinds)
    return score + (CUE_BONUS if term.cues & present else -CLASH_PENALTY * has_role(term.word, "needs_cue"))


def _place_score(phrase: Phrase, words: Sequence[str]) -> float:
    """Awkward: "a happy man and a woman", which seems to leave her out, and "a nice large building"."""
    awkward = _is_joined(phrase, words) + (words[phrase.start] in ("big", "large", "small"))
    by_kind = max(KIND_PENALTIES.get(kind, 0) for kind in phrase.kinds)
    return SUBJECT_BONUS * (phrase.start <= 1) - AWKWARD_PENALTY * awkward - by_kind


def _is_joined(phrase: Phrase, words: Sequence[str]) -> bool:
    return "and" in (*words[max(phrase.start - 2, 0) : phrase.start], *words[phrase.end : phrase.end + 1])


def _clashes(term: Term, phrase: Phrase, words: Sequence[str]) -> bool:
    """Allowed, but odd: "a sad girl smiles", "two lonely dogs", "a calm peaceful lake"."""
    if term.feeling < 0 and phrase.kinds & BEINGS and any(has_role(word, "glad") for word in words):
        return True
    if term.word == "lonely" and (is_plural(phrase.noun) or _is_joined(phrase, words)):
        return True
    return any(word in terms() for word in words[phrase.start : phrase.end])
