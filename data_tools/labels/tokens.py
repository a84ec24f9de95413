"""A raw comment as lower-case words, with a mark where a clause ends."""

from __future__ import annotations

import html
import re
import unicodedata
from itertools import chain, product
from sys import intern
from typing import Container, Dict, Tuple

import regex

from data_tools.labels.word_lists import words_of

BREAK = "."
COMMA = ","
URL = "<url>"

_URL = re.compile(rf"https?:|\bwww\.|\w\.(?:{'|'.join(sorted(words_of('domains')))})\b")
_LINE_TAG = re.compile(r"</?(?:br|p|div|li)\b[^<>]*>")
_TAG = re.compile(r"</?[a-z][^<>]*>")
# Unlike those of `re`, its words take in combining marks.
_TOKEN = regex.compile(r"((?![\p{M}\p{Cf}])\w+(?:'\w+)*)|(,)|[.;:!?()\u2013\u2014\u2026]|^-+$|--")
_APOSTROPHES = str.maketrans("\u2019\u2018\u02bc\u00b4`", "'''''", "\ufe0f")
_STRETCH = re.compile(r"([a-z])\1+")
_STRETCHED = re.compile(r"([a-z])\1(?:\1|$)")  # a doubled letter inside a word is spelling
MOST_STRETCHES = 6
MOST_REMEMBERED = 1 << 17
LONGEST_REMEMBERED = 40


class Tokeniser(Dict[str, Tuple[str, ...]]):
    """Remembers the words of each run of characters between spaces: a dict is quicker than lru_cache."""

    def __init__(self, known: Container[str]) -> None:
        self.known = known

    def __call__(self, comment: str) -> list[str]:
        text = comment.lower()
        if "&" in text:
            text = html.unescape(text)
        if "<" in text:
            linked = " www." if "href=" in text or "src=" in text else ""
            text = _TAG.sub(" ", _LINE_TAG.sub("\n", text)) + linked
        return list(chain.from_iterable(map(self.__getitem__, text.replace("\n", " . ").split())))

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        words = tuple(map(intern, self._split(chunk)))
        if len(self) == MOST_REMEMBERED:
            self.clear()
        if len(chunk) <= LONGEST_REMEMBERED:
            self[chunk] = words
        return words

    def _split(self, chunk: str) -> list[str]:
        if chunk.isalnum() and chunk.isascii():
            return [self._plain(chunk)]
        if _URL.search(chunk):
            return [URL]
        tokens = _TOKEN.findall(unicodedata.normalize("NFC", chunk).translate(_APOSTROPHES))
        return [self._plain(word) if word else comma or BREAK for word, comma in tokens]

    def _plain(self, word: str) -> str:
        """Spell "isn't" as "isnt", and "cuuute" as "cute"."""
        if word.endswith("n't"):
            return word[:-2] + "t"
        if word in self.known or not _STRETCHED.search(word):
            return word
        letters = _STRETCH.findall(word)
        if len(letters) > MOST_STRETCHES:
            return word
        template = _STRETCH.sub("{}", word)
        spellings = (template.format(*parts) for parts in product(*((2 * one, one) for one in letters)))
        return next((spelling for spelling in spellings if spelling in self.known), word)
