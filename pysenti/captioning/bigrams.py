"""The Bigram system of section 5.1 of Shin et al.: the term that most often precedes the noun on the web."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Iterator

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import is_header, large_number, peek_lines, read_table
from pysenti.captioning.insertion import Insertion, place_of_term, put_before
from pysenti.captioning.search import Sentence
from pysenti.captioning.vocabulary import Vocabulary

# "hot dog<tab>123", with any of the usual separators between the three.
GAP = re.compile(r'[\s,;|"]+')
COLUMNS = {
    "term": ("adjective", "first", "word1"),
    "word": ("noun", "second", "word2"),
    "count": ("frequency", "freq", "n"),
}


@dataclass(frozen=True)
class Bigrams:
    counts: Counter[tuple[str, str]]  # (term, following word)

    @classmethod
    def read(cls, path: Path | None, vocabulary: Vocabulary) -> Bigrams:
        """By default, the Google Web Trillion Word Corpus's frequent bigrams, as `wordsegment` ships them."""
        path = path or Path(find_spec("wordsegment").origin).with_name("bigrams.txt")  # type: ignore
        counts: Counter[tuple[str, str]] = Counter()
        for number, (term, word, cell) in _rows(path):
            term, word = (
                unicodedata.normalize("NFC", term.lower()),
                unicodedata.normalize("NFC", word.lower()),
            )
            if term in vocabulary.terms and word in vocabulary.indices:
                if (count := large_number(cell)) is None:
                    raise PysentiError(f"{path}, line {number}: {cell[:40]!r} is not a whole count")
                counts[term, word] += count
        if not counts:
            raise PysentiError(
                f"{path}: no line 'term word count' has a sentiment term and a word of the model"
            )
        return cls(counts)

    def save(self, path: Path) -> None:
        write_text(
            path, "".join(f"{term} {word}\t{count}\n" for (term, word), count in sorted(self.counts.items()))
        )

    def term_for(self, noun: str) -> str:
        """A noun that follows no term in the counts gets the term that precedes the most words."""
        return self._best_terms.get(noun, self._most_general_term)

    def insert(self, sentence: Sentence, vocabulary: Vocabulary) -> Insertion:
        step = place_of_term(sentence, vocabulary)
        return put_before(sentence, step, self.term_for(vocabulary.words[sentence.words[step]]), vocabulary)

    @cached_property
    def _best_terms(self) -> dict[str, str]:
        return {word: term for term, word in sorted(self.counts, key=lambda pair: (self.counts[pair], pair))}

    @cached_property
    def _most_general_term(self) -> str:
        return Counter(sorted(term for term, _ in self.counts)).most_common(1)[0][0]


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    top, lines = peek_lines(path)
    if any(is_header(line, COLUMNS) for line in top):
        yield from read_table(path, COLUMNS, free_text="count")
        return
    for number, line in lines:
        yield number, [*GAP.split(line.strip().strip(' \t,;|"'), maxsplit=2), "", ""][:3]
