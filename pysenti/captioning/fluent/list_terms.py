"""Terms for a captioner that cannot ask the bank: from words/terms.txt, by the photo's feeling alone."""

from __future__ import annotations

from functools import lru_cache
from hashlib import blake2b
from typing import Iterator, Sequence

from pysenti.captioning.fluent.choice import SCENE, Candidate, Feeling
from pysenti.captioning.fluent.model import PairScores
from pysenti.captioning.fluent.phrases import BEINGS, Phrase, is_joined, noun_phrases
from pysenti.captioning.fluent.words import PEOPLE, STEM, UNKNOWN, Nouns, Term, has_role, is_plural, terms

# In the units of the pair scores, which are logs of probability ratios. Set on Flickr8k's dev list.
PAIR_WEIGHT = 0.5
WELL_KNOWN = 1.0  # a pair with this score gains nothing from being said more often
STRENGTH_WEIGHT = 2.5
AROUSAL_WEIGHT = 0.5
CUE_BONUS = 1.2
SUBJECT_BONUS = 0.2
BLAND_PENALTY = 0.35  # a term that suits anything says little
AWKWARD_PENALTY = 0.5
KIND_PENALTIES = {UNKNOWN: 3.0, "clothes": 1.5, "thing": 1.0, "gear": 1.0}
CLASH_PENALTY = 4.0
SCENE_PENALTY = 100.0  # a last resort, since it adds more words than the term
VARIETY = 1.5  # a candidate this near the best may be taken in its place


def list_candidates(
    words: Sequence[str], nouns: Nouns, feeling: Feeling, pairs: PairScores, polarity: str | None = None
) -> Iterator[Candidate]:
    polarity = polarity or ("positive" if feeling.sentiment >= 0 else "negative")
    present, stems, sentence = frozenset(words), {word[:STEM] for word in words}, " ".join(words)
    undressed = any(has_role(word, "undressed") for word in words)
    for phrase in noun_phrases(words, nouns):
        kinds = frozenset({UNKNOWN}) if undressed and phrase.kinds & PEOPLE else phrase.kinds
        said = pairs.get(nouns.singular(phrase.noun)) or pairs.get(f"<{min(kinds)}>", {})
        place = _place_score(phrase, words)
        for term in terms_for(kinds, polarity, phrase.may_be_people):
            if term.word[:STEM] not in stems:
                pair = PAIR_WEIGHT * min(said.get(term.word, -WELL_KNOWN), WELL_KNOWN)
                clash = CLASH_PENALTY * _clashes(term, phrase, words)
                score = place + pair + _term_score(term, feeling, present) - clash
                yield Candidate(
                    score, term.word, polarity, phrase, _place(term, phrase, words), _variety(sentence, term)
                )
    for term in terms_for(frozenset({SCENE}), polarity):
        repeats = (term.word[:STEM] in stems) + (term.word in present)
        score = _term_score(term, feeling, present) - SCENE_PENALTY * (1 + repeats)
        yield Candidate(score, term.word, polarity, variety=_variety(sentence, term))


@lru_cache(maxsize=None)
def terms_for(kinds: frozenset[str], polarity: str, may_be_people: bool = False) -> tuple[Term, ...]:
    """The one gate on what is said of people. No learned score can open it."""
    return tuple(
        term
        for term in terms().values()
        if term.polarity == polarity and term.kinds & kinds and (term.suits_people or not may_be_people)
    )


def _variety(sentence: str, term: Term) -> float:
    """A small bonus, the same in every run and batch. Without it, each noun keeps to one or two terms."""
    return VARIETY * (blake2b(f"{term.word} {sentence}".encode(), digest_size=1).digest()[0] / 255)


def _term_score(term: Term, feeling: Feeling, present: frozenset[str]) -> float:
    """A strong word needs a strong feeling. A polarity forced against the photo's gets the mildest."""
    wanted = 1 / 3 + 2 / 3 * max(0, feeling.sentiment if term.feeling > 0 else -feeling.sentiment)
    score = AROUSAL_WEIGHT * term.arousal * feeling.arousal - STRENGTH_WEIGHT * abs(
        abs(term.feeling) - wanted
    )
    score -= BLAND_PENALTY * (UNKNOWN in term.kinds)
    return score + (CUE_BONUS if term.cues & present else -CLASH_PENALTY * has_role(term.word, "needs_cue"))


def _place_score(phrase: Phrase, words: Sequence[str]) -> float:
    """Awkward: "a happy man and a woman", which seems to leave her out, and "a nice large building"."""
    awkward = is_joined(phrase, words) + (words[phrase.start] in ("big", "large", "small"))
    by_kind = max(KIND_PENALTIES.get(kind, 0) for kind in phrase.kinds)
    return SUBJECT_BONUS * (phrase.start <= 1) - AWKWARD_PENALTY * awkward - by_kind


def _place(term: Term, phrase: Phrase, words: Sequence[str]) -> int:
    place = phrase.start
    while has_role(term.word, "condition") and has_role(words[place], "size") and place < phrase.end - 1:
        place += 1
    return place


def _clashes(term: Term, phrase: Phrase, words: Sequence[str]) -> bool:
    """Allowed, but odd: "a sad girl smiles", "two lonely dogs", "a calm peaceful lake"."""
    if term.feeling < 0 and phrase.kinds & BEINGS and any(has_role(word, "glad") for word in words):
        return True
    if term.word == "lonely" and (is_plural(phrase.noun) or is_joined(phrase, words)):
        return True
    return any(word in terms() for word in words[phrase.start : phrase.end])
