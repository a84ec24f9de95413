"""The packaged word lists: terms, kinds of nouns, and function words."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Mapping

from pysenti.captioning.lexicon import word_rows

WORDS = Path(__file__).with_name("words")
PEOPLE = frozenset({"person", "child", "baby", "crowd"})
UNKNOWN = "any"  # the kind of a noun that is in no list
PLURAL_ENDINGS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"))
IRREGULAR_PLURALS = {
    "men": "man",
    "women": "woman",
    "children": "child",
    "people": "people",
    "geese": "goose",
    "leaves": "leaf",
}


@dataclass(frozen=True)
class Term:
    word: str
    feeling: float  # from -1 to 1
    energy: float  # from -1 to 1
    kinds: frozenset[str]
    cues: frozenset[str]

    @property
    def polarity(self) -> str:
        return "positive" if self.feeling > 0 else "negative"

    @property
    def suits_people(self) -> bool:
        return UNKNOWN in self.kinds or not PEOPLE.isdisjoint(self.kinds)


@lru_cache(maxsize=None)
def terms() -> Mapping[str, Term]:
    cues: dict[str, list[str]] = defaultdict(list)
    for row in word_rows(WORDS / "cues.txt"):
        colon = row.index(":")
        for word in row[:colon]:
            cues[word] += row[colon + 1 :]
    return {
        word: Term(word, int(feeling) / 3, int(energy), frozenset(kinds), frozenset(cues[word]))
        for word, feeling, energy, *kinds in word_rows(WORDS / "terms.txt")
    }


@lru_cache(maxsize=None)
def _classes_by_word(name: str) -> Mapping[str, frozenset[str]]:
    classes: dict[str, frozenset[str]] = {}
    for heading, *words in word_rows(WORDS / name):
        classes.update({word: classes.get(word, frozenset()) | {heading} for word in words})
    return classes


def has_role(word: str, *roles: str) -> bool:
    """Whether the word is in any of these classes of function_words.txt. Figures count as "two"."""
    found = _classes_by_word("function_words.txt").get("two" if word.isdigit() else word, frozenset())
    return not found.isdisjoint(roles)


def listed_nouns() -> Mapping[str, frozenset[str]]:
    return _classes_by_word("nouns.txt")


@lru_cache(maxsize=1 << 14)
def singular(noun: str) -> str:
    """Of a listed noun. Any other word stays as it is."""
    if noun in listed_nouns():
        return IRREGULAR_PLURALS.get(noun, noun)
    stems = (noun[: -len(ending)] + stem for ending, stem in PLURAL_ENDINGS if noun.endswith(ending))
    return next((stem for stem in stems if stem in listed_nouns()), noun)


def is_plural(noun: str) -> bool:
    return noun in IRREGULAR_PLURALS or (noun.endswith("s") and not noun.endswith(("ss", "us", "is", "'s")))


@lru_cache(maxsize=1 << 14)
def kinds(noun: str) -> frozenset[str]:
    """Empty for a word that is in no list."""
    return listed_nouns().get(singular(noun), frozenset()) - {"mass"}


def needs_no_article(noun: str) -> bool:
    return is_plural(noun) or "mass" in listed_nouns().get(noun, ())
