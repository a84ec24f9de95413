"""Which terms a noun phrase may take, and where in it they go."""

from __future__ import annotations

from functools import lru_cache
from typing import Mapping, Sequence

from pysenti.captioning.fluent.phrases import Phrase
from pysenti.captioning.fluent.words import PEOPLE, UNKNOWN, WORDS, classes_by_word, has_role, is_plural
from pysenti.captioning.lexicon import colours, word_rows
from pysenti.detection import ontology

ORDER = ("opinion", "size", "state", "age", "colour", "material", "purpose")
OPPOSED = (
    "size",
    "age",
    "colour",
    "material",
    "traffic",
    "weather",
    "order",
    "shut",
    "ripeness",
    "stature",
    "fire",
    "moisture",
)


def is_allowed(term: str, phrase: Phrase, words: Sequence[str]) -> bool:
    """The one gate on what is said of people, which no score can open, and then on contradictions."""
    classes = word_classes(term)
    if phrase.may_be_people and term not in _said_of_people():
        return False
    if phrase.kinds & PEOPLE and "modest" not in classes and says(words, "undressed"):
        return False
    if any(_echoes(term, word) for word in words[phrase.start : phrase.end]):
        return False
    if {"action", "mood"} <= classes and says(words, "glad"):  # "a laughing woman smiling"
        return False
    if "alone" in classes and (is_plural(phrase.noun) or "and" in words or "with" in words):
        return False
    if "action" in classes and any(map(_is_verb, words[phrase.end : phrase.end + 2])):
        return False
    # "a bus that is red" has its colour after the noun.
    nearby = words[phrase.start :] if classes & {"colour", "fire"} else words[phrase.start : phrase.end]
    return not any(classes.intersection(OPPOSED) & word_classes(word) for word in nearby)


def _echoes(term: str, word: str) -> bool:
    """Two words of one feeling in a phrase say the same twice: "a collapsed destroyed building"."""
    return term_feelings().get(term, 0) * term_feelings().get(word, 0) > 1


def _is_verb(word: str) -> bool:
    return (
        has_role(word, "verb", "takes_object") or word in ("is", "are") or word.endswith(("ing", "ed", "s"))
    )


def place_of(term: str, polarity: str, phrase: Phrase, words: Sequence[str]) -> int:
    """After the words that English puts before it: "a large dirty truck", "a black wooden table"."""
    rank = _rank(term, ORDER.index("state" if polarity == "neutral" else "opinion"))
    place, noun_start = phrase.start, phrase.end - len(phrase.noun.split("_"))
    while place < noun_start and (words[place] == "and" or _rank(words[place], len(ORDER)) < rank):
        place += 1
    return place


def _rank(word: str, default: int) -> int:
    return next((rank for rank, name in enumerate(ORDER) if name in word_classes(word)), default)


@lru_cache(maxsize=1 << 14)
def word_classes(word: str) -> frozenset[str]:
    listed = classes_by_word("modifiers.txt").get(word, frozenset())
    return listed | {"colour"} if word in colours() else listed


@lru_cache(maxsize=1)
def term_feelings() -> Mapping[str, int]:
    return {adjective.word: adjective.feeling for adjective in ontology.adjectives()}


@lru_cache(maxsize=1)
def _said_of_people() -> frozenset[str]:
    from_bank = (term for noun in ontology.nouns() if noun.category == "person" for term in noun.adjectives)
    return frozenset([*from_bank, *general_table()["person"], *general_table()[UNKNOWN]])


@lru_cache(maxsize=1)
def general_table() -> Mapping[str, list[str]]:
    return {
        kind: row[-5:] for row in word_rows(WORDS / "general_terms.txt") for kind in row[: row.index(":")]
    }


def says(words: Sequence[str], role: str) -> bool:
    return any(has_role(word, role) for word in words)
