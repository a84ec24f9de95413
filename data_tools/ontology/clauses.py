"""A title or a description as plain clauses, which no pair can straddle."""

from __future__ import annotations

import html
import unicodedata

import regex  # unlike those of `re`, its words take in combining marks

LONGEST_CLAUSE = 1000  # characters; a longer one is a list of words, not language

_MARKUP = regex.compile(r"</?(?:b|i|u|em|strong)>", regex.IGNORECASE)
_NOT_PROSE = regex.compile(
    r"</?[a-z][^<>]*>|(?:https?://|www\.)\S+|[@#]\w+|\.(?:jpe?g|png)\b", regex.IGNORECASE
)
_BOUNDARY = regex.compile(r"[^\w '-]|(?<!\w)[\p{M}\p{Cf}]+|\ufe0f| -+|-+ |--+| '|' ")


def clauses_of(text: str) -> list[str]:
    text = _NOT_PROSE.sub("\n", _MARKUP.sub("", html.unescape(text)))
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("_", " ")
    clauses = (" ".join(clause.split()).strip("'-") for clause in _BOUNDARY.split(text))
    return [clause for clause in clauses if 0 < len(clause) <= LONGEST_CLAUSE]


def is_heading(words: list[str]) -> bool:
    """Whether capitals are a style here, as in "Old House by the Sea", and so mark no names."""
    long_words = [word for word in words if len(word) > 3 and word.isalpha()] or words
    return all(word[0].isupper() for word in long_words)
