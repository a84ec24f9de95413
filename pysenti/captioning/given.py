"""Sentences from elsewhere. A term goes in, and their capitals, signs and spaces stay as they were."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pysenti.captioning.insertion import Insertion

# A word, the ending of "man's", or one sign.
TOKEN = re.compile(r"\w+(?:-\w+|'(?!s\b)\w+|(?<=\d)[.,]\d+)*|'s\b|[^\w\s]", re.IGNORECASE)


@dataclass(frozen=True)
class GivenSentence:
    text: str
    words: list[str]  # in lower case. Every sign is a comma, and a name has a mark that no list knows.
    spans: list[tuple[int, int]]

    @classmethod
    def of(cls, text: str) -> GivenSentence:
        tokens = list(TOKEN.finditer(text.replace("\u2019", "'")))
        while tokens and not tokens[-1][0][-1].isalnum():
            tokens.pop()
        has_names = any(
            token[0].islower() and len(token[0]) > 3 for token in tokens
        )  # not a title's capitals
        words, before = [], "."
        for token in tokens:
            word = token[0].lower()
            is_name = has_names and token[0].istitle() and before not in '.!?:"“' and len(word) > 2
            words.append("," if not word[-1].isalnum() else f"{word}^" if is_name and word != "'s" else word)
            before = token[0]
        return cls(text, words, [token.span() for token in tokens])

    def with_term(self, made: Insertion) -> str:
        text, place = self.text, made.place
        if place >= len(self.words):  # the words that follow the sentence
            end = self.spans[-1][1]
            return f"{text[:end]} {' '.join(made.words[len(self.words) :])}{text[end:]}"
        start = self.spans[place][0]
        before, term, after = text[:start], made.term.upper() if text.isupper() else made.term, text[start:]
        if place and made.words[place - 1] != self.words[place - 1]:  # "a" or "an"
            first, last = self.spans[place - 1]
            ending = made.words[place - 1][1:]
            before = text[: first + 1] + (ending.upper() if text.isupper() else ending) + text[last:start]
        if after[: self.spans[place][1] - start].istitle() and not text.isupper():
            is_first = not re.search(r"[^\s.!?\"“][^.!?]*$", before)
            term = term.capitalize() if is_first or text.istitle() else term
            after = after[0].lower() + after[1:] if is_first and not text.istitle() else after
        return f"{before}{term} {after}"
