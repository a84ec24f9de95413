"""Our own adjective-noun pairs. The lists in words/ are model-made; docs/pairs.md describes them."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import mode
from typing import Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.detection.grammar import GENDERS, agreeing, comes_first
from pysenti.detection.names import NOUN_FIRST, anp_name, language_name
from pysenti.encoders.multilingual import embed_foreign
from pysenti.encoders.text import SIZE, embed_texts

LANGUAGES = ("english", "spanish", "italian", "french", "german", "chinese")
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
    return tuple(_pair(word, noun, language_name(language)) for noun in nouns() for word in noun.adjectives)


def translated_noun(noun: Noun, language: str) -> tuple[str, str]:
    """The word and its gender, which is "" in Chinese."""
    cell = _translations("nouns")[noun.word][0][language]
    word, _, gender = cell.rpartition(" ")
    return (word, gender) if gender in GENDERS else (cell, "")


@lru_cache(maxsize=None)
def _translations(name: str) -> dict[str, list[dict[str, str]]]:
    rows = defaultdict(list)
    for row in word_table(f"translated_{name}"):
        rows[row["word"]].append(row)
    return dict(rows)


def _pair(adjective: str, noun: Noun, language: str) -> Pair:
    if language == "english":
        return Pair(anp_name(f"{adjective} {noun.word}"), adjective, noun.word)
    names = {anp_name(noun.word), f"@{noun.category}"}
    *_, entry = (
        row[language]
        for row in _translations("adjectives")[adjective]
        if row[language] and (not row["with"] or names.intersection(row["with"].split()))
    )
    word, gender = translated_noun(noun, language)
    form = agreeing(entry, word, gender, language)
    phrase = f"{form} {word}" if comes_first(entry, language) else f"{word} {form}"
    return Pair(phrase.replace(" ", "_"), form.rstrip("的"), word)


def embed_words(texts: Sequence[str], language: str = "english") -> np.ndarray:
    """A row of length 1 in CLIP's space for each label, such as "old house", in any language."""
    language = language_name(language)
    english = [in_english(text, language) for text in texts]
    known = np.array([text is not None for text in english], bool)
    rows = np.empty((len(texts), SIZE), np.float32)
    rows[known] = embed_english([text for text in english if text is not None])
    if not known.all():
        rows[~known] = embed_foreign([text for text, found in zip(texts, known) if not found])
    return rows


def embed_english(texts: Sequence[str]) -> np.ndarray:
    rows = np.sum([embed_texts([prompt.format(text) for text in texts]) for prompt in PROMPTS], axis=0)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def in_english(text: str, language: str) -> str | None:
    """The label by our own lists, if it is one of their pairs or nouns, or a noun beside an adjective."""
    if language not in LANGUAGES[1:]:
        return text if language == "english" else None
    phrases, adjective_of, noun_of = _dictionaries(language)
    key, gap = _key(text, language), "" if language == "chinese" else "_"
    cuts = [(key[:cut], key[cut + len(gap) :]) for cut in range(len(key)) if key.startswith(gap, cut)]
    if language in NOUN_FIRST:
        cuts = [*(cut[::-1] for cut in cuts), *cuts]
    joined = (f"{adjective_of[a]} {noun_of[n]}" for a, n in cuts if a in adjective_of and n in noun_of)
    return phrases.get(key) or noun_of.get(key) or next(joined, None)


def _key(text: str, language: str) -> str:
    return re.sub("[_的]", "", anp_name(text)) if language == "chinese" else anp_name(text)


@lru_cache(maxsize=None)
def _dictionaries(language: str) -> tuple[dict[str, str], ...]:
    """The English for each pair, for each adjective in its most frequent sense, and for each noun."""
    phrases, senses, noun_of = {}, defaultdict(list), {}
    english = ((adjective, noun.prompt) for noun in nouns() for adjective in noun.adjectives)
    for (adjective, noun), pair in zip(english, pairs(language)):
        phrases[_key(pair.label, language)] = f"{adjective} {noun}"
        senses[_key(pair.adjective, language)].append(adjective)
        noun_of[_key(pair.noun, language)] = noun
    return phrases, {form: mode(words) for form, words in senses.items()}, noun_of
