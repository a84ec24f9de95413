"""The packaged word lists: terms, kinds of nouns, and function words."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Collection, Mapping

from pysenti.captioning.lexicon import word_rows

WORDS = Path(__file__).with_name("words")
PEOPLE = frozenset({"person", "child", "baby", "crowd"})
UNKNOWN = "any"  # the kind of a noun that is in no list
DETERMINERS = ("singular", "plural", "determiner")
FUNCTION_WORDS = (*DETERMINERS, "preposition", "other")
STEM = 4  # letters: "a playful dog plays" and "a dirty dirt bike" are repeats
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
    arousal: float  # from -1 to 1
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
        word: Term(word, int(feeling) / 3, int(arousal), frozenset(kinds), frozenset(cues[word]))
        for word, feeling, arousal, *kinds in word_rows(WORDS / "terms.txt")
    }


@lru_cache(maxsize=None)
def classes_by_word(name: str) -> Mapping[str, frozenset[str]]:
    """From a list whose rows are a class and then its words."""
    classes: dict[str, frozenset[str]] = {}
    for heading, *words in word_rows(WORDS / name):
        classes.update({word: classes.get(word, frozenset()) | {heading} for word in words})
    return classes


def has_role(word: str, *roles: str) -> bool:
    """Whether the word is in any of these classes of function_words.txt. Figures count as "two"."""
    found = classes_by_word("function_words.txt").get("two" if word.isdigit() else word, frozenset())
    return not found.isdisjoint(roles)


def is_plural(noun: str) -> bool:
    return noun in IRREGULAR_PLURALS or (
        noun.endswith("s")
        and not noun.endswith(("ss", "us", "is", "'s", "gas", "mas", "lens", "canvas", "news"))
    )


def listed_nouns() -> Mapping[str, frozenset[str]]:
    return classes_by_word("nouns.txt")


class Nouns:
    """The nouns that a captioner knows, and the kinds of those that are `listed`."""

    def __init__(
        self, known: Collection[str] = (), listed: Mapping[str, frozenset[str]] | None = None
    ) -> None:
        self.known, self.listed = known, listed or listed_nouns()
        self.kinds = lru_cache(maxsize=1 << 14)(self._kinds)

    def singular(self, noun: str) -> str:
        """Of a listed noun. Any other word stays as it is."""
        if noun in self.listed:
            return IRREGULAR_PLURALS.get(noun, noun)
        return next((stem for stem in singular_forms(noun) if stem in self.listed), noun)

    def needs_no_article(self, noun: str) -> bool:
        return is_plural(noun) or "mass" in self.listed.get(noun, ())

    def _kinds(self, noun: str) -> frozenset[str]:
        """Empty for a word that is in no list."""
        return self.listed.get(self.singular(noun), frozenset()) - {"mass"}


def singular_forms(noun: str) -> list[str]:
    """What it may be the regular plural of."""
    return [noun[: -len(ending)] + stem for ending, stem in PLURAL_ENDINGS if noun.endswith(ending)]


def content_stem(word: str) -> str | None:
    """The same for "dog", "dogs" and "pup". None for a function word, which a sentence may repeat."""
    if has_role(word, *FUNCTION_WORDS):
        return None
    synonyms = classes_by_word("synonyms.txt")
    word = next((min(synonyms[form]) for form in (word, *singular_forms(word)) if form in synonyms), word)
    return IRREGULAR_PLURALS.get(word) or re.sub(
        r"(?<=\w\w[^s])s$|(?<=ch|sh|ss)es$", "", word.replace("buses", "bus")
    )
