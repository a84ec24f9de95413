"""A raw comment as lower-case words, with a mark where a clause ends."""

from __future__ import annotations

import html
import re
from functools import lru_cache
from itertools import product
from typing import Container

from data_tools.labels.word_lists import words_of

BREAK = "."
COMMA = ","
URL = "<url>"

_URL = re.compile(rf"https?:|\bwww\.|\w\.(?:{'|'.join(sorted(words_of('domains')))})\b")
_LINE_TAG = re.compile(r"</?(?:br|p|div|li)\b[^<>]*>")
_TAG = re.compile(r"</?[a-z][^<>]*>")
_TOKEN = re.compile(r"(\w+(?:'\w+)*)|(,)|[.;:!?()\u2013\u2014\u2026]|^-+$|--")
_APOSTROPHES = str.maketrans("\u2019\u2018\u02bc\u00b4`", "'''''")
_STRETCH = re.compile(r"([a-z])\1+")
MOST_STRETCHES = 6


class Tokeniser:
    def __init__(self, known: Container[str]) -> None:
        self.known = known
        # Most runs of characters between spaces have been seen before.
        self._split = lru_cache(maxsize=1 << 17)(self._split_chunk)

    def __call__(self, comment: str) -> list[str]:
        text = comment.lower()
        if "&" in text:
            text = html.unescape(text)
        if "<" in text:
            linked = " www." if "href=" in text or "src=" in text else ""
            text = _TAG.sub(" ", _LINE_TAG.sub("\n", text)) + linked
        split = self._split
        return [token for chunk in text.replace("\n", " . ").split() for token in split(chunk)]

    def _split_chunk(self, chunk: str) -> tuple[str, ...]:
        if _URL.search(chunk):
            return (URL,)
        return tuple(
            self._plain(word) if word else comma or BREAK
            for word, comma in _TOKEN.findall(chunk.translate(_APOSTROPHES))
        )

    def _plain(self, word: str) -> str:
        """Spell "isn't" as "isnt", and "cuuute" as "cute"."""
        if word.endswith("n't"):
            return word[:-2] + "t"
        stretches = [match[0] for match in _STRETCH.finditer(word)]
        if word in self.known or len(stretches) > MOST_STRETCHES:
            return word
        if not (word[-2:] == word[-1] * 2 or any(len(stretch) > 2 for stretch in stretches)):
            return word  # a doubled letter inside a word is spelling: "dinner" is not "diner"
        template = _STRETCH.sub("{}", word)
        spellings = product(*((stretch[:2], stretch[0]) for stretch in stretches))
        return next((s for s in (template.format(*parts) for parts in spellings) if s in self.known), word)
