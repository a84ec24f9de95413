"""Which words are sentiment terms. The tables travel in the package, so nothing is downloaded."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from types import MappingProxyType
from typing import Mapping

WORDS = Path(__file__).with_name("words")
SCORES_FILE = WORDS / "sentiwordnet.tsv"


def word_rows(path: Path) -> list[list[str]]:
    """The words of each line of a packaged list, less its comments."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def word_set(path: Path) -> frozenset[str]:
    return frozenset(word for row in word_rows(path) for word in row)


@lru_cache(maxsize=None)
def scored_adjectives() -> Mapping[str, tuple[float, float]]:
    """Every adjective with a SentiWordNet score of 0.5 or more: its positive and its negative score."""
    rows = word_rows(SCORES_FILE)
    return MappingProxyType({word: (float(positive), float(negative)) for word, positive, negative in rows})


@lru_cache(maxsize=None)
def colours() -> frozenset[str]:
    return word_set(WORDS / "colours.txt")


def quantifiers() -> frozenset[str]:
    return word_set(WORDS / "quantifiers.txt")


@lru_cache(maxsize=None)
def sentiment_terms() -> Mapping[str, tuple[float, float]]:
    """The scored adjectives, less colours, quantifiers and determiners."""
    left_out = colours() | quantifiers()
    return MappingProxyType(
        {word: pair for word, pair in scored_adjectives().items() if word not in left_out}
    )
