"""The sentiment terms of one comment, each with the filter that removes it."""

from __future__ import annotations

from sys import intern
from typing import Collection, Sequence

from data_tools.labels import filters
from data_tools.labels.tokens import Tokeniser
from pysenti.captioning.lexicon import scored_adjectives

KEPT = "kept"
SPAM = "spam and URLs"
INFLECTION = "inflection"
GENERAL = "general, non-visual"
COLOUR_OR_MOTION = "colour and motion"
DUAL = "dual part of speech"
NEGATION = "negation"
FIRST_PERSON = "first-person subject"
FILTERS = (NEGATION, SPAM, COLOUR_OR_MOTION, FIRST_PERSON, INFLECTION, DUAL, GENERAL)  # the paper's order


class Labeller:
    def __init__(self, wanted: Collection[str] = ()) -> None:
        """`wanted` words are terms whatever their score, and no word list removes them."""
        terms = {**{term: term for term in scored_adjectives()}, **filters.BASE_FORMS}
        # What the word lists say of a word is the same in every comment, so it is worked out once.
        self.verdicts = {
            intern(word): (
                term,
                KEPT if term in wanted and word not in filters.DUAL else _verdict_on_word(word, term),
            )
            for word, term in terms.items()
        }
        self.verdicts.update({word: (word, KEPT) for word in wanted})
        self.tokenise = Tokeniser({*self.verdicts, *filters.BEFORE_A_TERM, *filters.NEGATORS})

    def __call__(self, comment: str) -> list[tuple[str, str]]:
        """Each term in its base form, with KEPT or one of FILTERS."""
        return [judgement for _, judgement in self.judge(self.tokenise(comment))]

    def judge(self, words: Sequence[str]) -> list[tuple[int, tuple[str, str]]]:
        """The same for a comment's words, with the place of each term."""
        verdicts = self.verdicts
        found = [(place, verdicts[word]) for place, word in enumerate(words) if word in verdicts]
        if found and filters.is_spam(words):
            return [(place, (term, SPAM)) for place, (term, _) in found]
        for index, (place, (term, verdict)) in enumerate(found):
            if words[place] in filters.ADVERBS and filters.modifies_an_adjective(words, place):
                found[index] = place, (term, INFLECTION)
            elif verdict == KEPT:
                found[index] = place, (term, _verdict_in_context(words, place))
        return found


def _verdict_on_word(word: str, term: str) -> str:
    if filters.is_general(term):
        return GENERAL
    if filters.is_colour_or_motion(term):
        return COLOUR_OR_MOTION
    if filters.is_dual_part_of_speech(word) or filters.is_dual_part_of_speech(term):
        return DUAL
    return KEPT


def _verdict_in_context(words: Sequence[str], place: int) -> str:
    if filters.has_first_person_subject(words, place):
        return FIRST_PERSON
    if filters.is_negated(words, place) or filters.is_wished_for(words, place):
        return NEGATION
    return GENERAL if filters.is_in_set_phrase(words, place) else KEPT
