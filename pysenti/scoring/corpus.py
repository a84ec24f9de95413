"""Tokenised captions, and the n-gram counts that BLEU and CIDEr share."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count
from typing import Iterator, List, Sequence

import numpy as np

Words = List[str]
MAX_ORDER = 4


@dataclass(frozen=True)
class Corpus:
    """Sentences, photo by photo: a photo's result comes first, then its references."""

    sentences: list[Words]
    lengths: np.ndarray  # of each sentence, in words
    photo: np.ndarray  # of each sentence
    result: np.ndarray  # of each photo, as an index into the sentences

    @classmethod
    def of(cls, photos: Sequence[Sequence[Words]]) -> Corpus:
        sentences = list(chain.from_iterable(photos))
        sizes = np.array([len(photo) for photo in photos])
        lengths = np.array([len(sentence) for sentence in sentences])
        return cls(sentences, lengths, np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes)

    @property
    def is_reference(self) -> np.ndarray:
        return self.result[self.photo] != np.arange(len(self.sentences))

    def pairs(self) -> Iterator[tuple[Words, list[Words]]]:
        """Each photo's result and references."""
        starts = self.result.tolist()
        for start, end in zip(starts, [*starts[1:], len(self.sentences)]):
            yield self.sentences[start], self.sentences[start + 1 : end]


@dataclass(frozen=True)
class NgramCounts:
    """One entry for each distinct n-gram of each sentence, for one n. All arrays run over the entries."""

    sentence: np.ndarray
    count: np.ndarray
    count_in_result: np.ndarray  # of the same n-gram, in the same photo's result
    most_in_a_reference: np.ndarray  # of the same photo
    document_frequency: np.ndarray  # photos that have the n-gram in a reference


def count_ngrams(corpus: Corpus) -> Iterator[NgramCounts]:
    """The counts for n = 1 to MAX_ORDER."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(corpus.sentences)), np.int64)
    sentence = np.repeat(np.arange(len(corpus.sentences)), corpus.lengths)
    ends = np.cumsum(corpus.lengths)
    last, ngram = np.arange(len(words)), words  # where each n-gram ends, and its number
    for order in range(1, MAX_ORDER + 1):
        if order > 1:
            goes_on = last + 1 < ends[sentence]
            last, sentence = last[goes_on] + 1, sentence[goes_on]
            ngram = np.unique(ngram[goes_on] * len(numbers) + words[last], return_inverse=True)[1]
        yield _tally(corpus, ngram, sentence)


def _tally(corpus: Corpus, ngram: np.ndarray, sentence: np.ndarray) -> NgramCounts:
    keys, counts = np.unique(ngram * len(corpus.sentences) + sentence, return_counts=True)
    ngram, sentence = np.divmod(keys, len(corpus.sentences))
    # In this order, the entries of one n-gram in one photo are neighbours: a group.
    opens_group = np.diff(ngram * len(corpus.result) + corpus.photo[sentence], prepend=-1) != 0
    starts, group = np.flatnonzero(opens_group), np.cumsum(opens_group) - 1
    in_reference = counts * corpus.is_reference[sentence]
    most_in_a_reference = np.maximum.reduceat(in_reference, starts)
    return NgramCounts(
        sentence=sentence,
        count=counts,
        count_in_result=(counts - in_reference)[starts][group],
        most_in_a_reference=most_in_a_reference[group],
        document_frequency=np.bincount(ngram[starts], most_in_a_reference > 0)[ngram],
    )
