"""Checks by dictionary on the English tagger, which reads much before a noun as an adjective."""

from __future__ import annotations

import re
from functools import lru_cache

from textblob.en import lexicon

from data_tools.labels.word_lists import words_of
from pysenti.captioning.lexicon import colours, scored_adjectives

OFTEN_NOUNS = ("antique", "giant", "elite", "miniature", "plaid", "vintage", "derelict", "male", "female")
ADJECTIVE_ENDING = re.compile(r"(?:ed|ing|y|al|ic|ous|ive|ful|less|ble|ish|an|ese|like|est)$")

_colours = lru_cache(maxsize=None)(colours)


@lru_cache(maxsize=None)
def _adjectives() -> frozenset[str]:
    return colours().union(scored_adjectives(), words_of("wordnet_adjectives"), OFTEN_NOUNS)


def _usual_tag(word: str) -> str:
    return lexicon.get(word, "")


def can_be_adjective(word: str) -> bool:
    """Not the first word of "skateboard trick"."""
    if word in _adjectives():
        return True
    if tag := _usual_tag(word):
        return tag.startswith("JJ") or tag in ("VBN", "VBD", "VBG")
    return bool(ADJECTIVE_ENDING.search(word))


def may_be_verb(words: list[str], adjective: int, noun: int) -> bool:
    """The tagger sees a noun at the end of "a soft drink poses" and "a girl in pink runs"."""
    before, word = words[adjective - 1].lower() if adjective else "", words[noun].lower()
    is_plural = re.search("[^isu]s$", word) is not None
    is_gerund = word.endswith("ing")
    if word.endswith("ed") and _usual_tag(word) in ("VBN", "VBD"):
        return True
    if noun > adjective + 1:
        return is_plural or is_gerund or noun > adjective + 2
    if before in ("a", "an"):
        return is_plural
    if before in ("in", "wearing") and words[adjective] in _colours():
        is_action = _usual_tag(word) == "VBZ" or _usual_tag(word[:-1]) == "VB"
        return (is_plural and is_action) or (is_gerund and word != "clothing")
    return False
