"""Our own adjective-noun pairs. The lists in words/ are model-made; docs/pairs.md describes them."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.detection.names import anp_name, language_name
from pysenti.encoders.text import embed_texts

LANGUAGES = ("english",)
PROMPTS = ("a photo of {}.", "{}")


@dataclass(frozen=True)
class Noun:
    word: str  # in lower case, and perhaps several words: "teddy bear"
    category: str
    article: str  # "count" takes "a" or "an"; "mass" and "plural" take none
    adjectives: tuple[str, ...]  # the first is true of most photos of the noun
    prompt: str  # the word, or a phrase that settles its sense: "computer mouse"


@dataclass(frozen=True)
class Adjective:
    word: str
    feeling: int  # from -3 to 3; 0 for a word that only describes


@dataclass(frozen=True)
class Pair:
    label: str
    adjective: str
    noun: str


def word_table(name: str) -> list[dict[str, str]]:
    with (Path(__file__).with_name("words") / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@lru_cache(maxsize=1)
def nouns() -> tuple[Noun, ...]:
    return tuple(
        Noun(
            row["word"],
            row["category"],
            row["article"],
            tuple(row["adjectives"].split()),
            row["prompt"] or row["word"],
        )
        for row in word_table("nouns")
    )


@lru_cache(maxsize=1)
def adjectives() -> tuple[Adjective, ...]:
    return tuple(Adjective(row["word"], int(row["feeling"])) for row in word_table("adjectives"))


@lru_cache(maxsize=None)
def pairs(language: str = "english") -> tuple[Pair, ...]:
    """Each noun of `nouns()` with each of its adjectives, in the same order in every language."""
    if language_name(language) not in LANGUAGES:
        raise PysentiError(f"there are no pairs in {language}; the languages are {', '.join(LANGUAGES)}")
    return tuple(
        Pair(anp_name(f"{adjective} {noun.word}"), adjective, noun.word)
        for noun in nouns()
        for adjective in noun.adjectives
    )


def embed_words(texts: Sequence[str], language: str = "english") -> np.ndarray:
    """A row of length 1 in CLIP's space for each label, such as "old house"."""
    if language_name(language) != "english":
        raise PysentiError(f"labels in {language} cannot be read")
    rows = np.sum([embed_texts([prompt.format(text) for text in texts]) for prompt in PROMPTS], axis=0)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
