"""The captioner's words: V, V_noun and V_senti of section 3.2 of Shin et al."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Iterable, Mapping

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_json
from pysenti.base.text_files import read_json
from pysenti.captioning.lexicon.tokenizer import is_word, tokenize

END = 0  # also the start token
UNKNOWN = 1
MARKERS = ("<end>", "<unk>")
FORMAT = 1


def caption_words(caption: str) -> list[str]:
    """The scorer's tokens, less the brackets and signs that it keeps."""
    return list(filter(is_word, tokenize(caption)))


def join_words(words: Iterable[str]) -> str:
    """As a sentence, with "man 's" and "is n't" closed up again."""
    return re.sub(r" (?='(s|re|ve|ll|d|m)\b|n't\b)", "", " ".join(words))


def article_for(word: str) -> str:
    """The indefinite article, by the sound that the word starts with."""
    sounds_like_a_vowel = re.match(
        r"(?!uni(?![mn])|us[eu]|ut|eu|one\b|uk)[aeiou]|hour|honest|x-", word.lower()
    )
    return "an" if sounds_like_a_vowel else "a"


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]  # the markers, then V by falling frequency
    nouns: frozenset[str]
    terms: Mapping[str, tuple[float, float]]  # positive and negative scores

    @cached_property
    def indices(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    def encode(self, caption: str) -> list[int]:
        """The caption's words as indices, with no start or end token."""
        return [self.indices.get(word, UNKNOWN) for word in caption_words(caption)]

    def save(self, path: Path) -> None:
        terms = dict(sorted(self.terms.items()))
        write_json(path, {"format": FORMAT, "words": self.words, "nouns": sorted(self.nouns), "terms": terms})

    @classmethod
    def load(cls, path: Path) -> Vocabulary:
        stored = read_json(path)
        fault = _fault_in(stored)
        if fault:
            raise PysentiError(f"{path}: not a usable vocabulary: {fault}")
        terms = {word: (float(scores[0]), float(scores[1])) for word, scores in stored["terms"].items()}
        return cls(tuple(stored["words"]), frozenset(stored["nouns"]), terms)


def _fault_in(stored: Any) -> str | None:
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        return f'this version of pysenti reads "format": {FORMAT}'
    words, nouns, terms = stored.get("words"), stored.get("nouns"), stored.get("terms")
    if not _is_word_list(words) or not _is_word_list(nouns):
        return '"words" and "nouns" must be lists of words'
    if tuple(stored["words"][: len(MARKERS)]) != MARKERS or len(set(stored["words"])) < len(stored["words"]):
        return f'"words" must start with {" and ".join(MARKERS)}, and have no word twice'
    if not isinstance(terms, dict) or not all(map(_is_score_pair, terms.values())):
        return '"terms" must give each term two scores from 0 to 1'
    strays = {*stored["nouns"], *terms}.difference(stored["words"][len(MARKERS) :])
    return f'{min(strays)!r} is a noun or a term, but is not among "words"' if strays else None


def _is_word_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(word, str) and word for word in value)


def _is_score_pair(value: Any) -> bool:
    return (
        isinstance(value, list)
        and len(value) == 2
        and all(isinstance(score, (int, float)) and 0 <= score <= 1 for score in value)
    )
