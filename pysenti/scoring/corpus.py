"""Tokenised captions, and the n-gram counts that BLEU and CIDEr share."""

from __future__ import annotations

from array import array
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Iterable, Iterator, List

import numpy as np

Words = List[int]  # as indices into the corpus's vocabulary
MAX_ORDER = 4
PARTS = 16  # in which n-grams are counted: counting takes twenty times the memory of the words


@dataclass(frozen=True)
class Corpus:
    """Sentences, photo by photo: a photo's result comes first, then its references."""

    vocabulary: list[str]
    words: np.ndarray  # of all the sentences, end to end
    lengths: np.ndarray  # of each sentence, in words
    photo: np.ndarray  # of each sentence
    is_reference: np.ndarray  # of each sentence
    result: np.ndarray  # of each photo, as an index into the sentences

    @classmethod
    def of(cls, photos: Iterable[Iterable[list[str]]]) -> Corpus:
        numbers: dict[str, int] = defaultdict(count().__next__)
        words, lengths, result = array("i"), array("i"), array("i")
        for sentences in photos:
            result.append(len(lengths))
            for sentence in sentences:
                words.extend(map(numbers.__getitem__, sentence))
                lengths.append(len(sentence))
        is_reference = np.ones(len(lengths), bool)
        is_reference[result] = False
        photo = np.cumsum(~is_reference, dtype=np.int32) - 1
        return cls(
            list(numbers), np.asarray(words), np.asarray(lengths), photo, is_reference, np.asarray(result)
        )

    def pairs(self) -> Iterator[tuple[Words, list[Words]]]:
        """Each photo's result and references."""
        words, lengths, end = self.words.data, self.lengths.data, 0
        starts = self.result.tolist()
        for first, last in zip(starts, [*starts[1:], len(lengths)]):
            result, *references = [words[end : (end := end + size)].tolist() for size in lengths[first:last]]
            yield result, references


@dataclass(frozen=True)
class NgramCounts:
    """One entry for each distinct n-gram of each sentence, for one n. All arrays run over the entries."""

    sentence: np.ndarray
    count: np.ndarray
    count_in_result: np.ndarray  # of the same n-gram, in the same photo's result
    most_in_a_reference: np.ndarray  # of the same photo
    document_frequency: np.ndarray  # photos that have the n-gram in a reference


def count_ngrams(corpus: Corpus) -> Iterator[tuple[int, NgramCounts]]:
    """Each n from 1 to MAX_ORDER with its counts, in parts. An n-gram's first word decides its part."""
    slices = np.array_split(corpus.words, PARTS)  # bincount copies what it is given, at twice the size
    uses = np.sum([np.bincount(words, minlength=len(corpus.vocabulary)) for words in slices], axis=0)
    part_of_word = ((np.cumsum(uses) - uses) * PARTS // max(len(corpus.words), 1)).astype(np.uint8)
    parts, ends = part_of_word[corpus.words], np.cumsum(corpus.lengths)
    for part in np.unique(part_of_word):
        last = np.flatnonzero(parts == part)  # where each n-gram ends
        sentence = np.searchsorted(ends, last, side="right").astype(np.int32)
        ngram = corpus.words[last].astype(np.int64)  # its number
        for order in range(1, MAX_ORDER + 1):
            if order > 1:
                goes_on = last + 1 < ends[sentence]
                last, sentence = last[goes_on] + 1, sentence[goes_on]
                ngram = np.unique(ngram[goes_on] * len(uses) + corpus.words[last], return_inverse=True)[1]
            yield order, _tally(corpus, ngram, sentence)


def _tally(corpus: Corpus, ngram: np.ndarray, sentence: np.ndarray) -> NgramCounts:
    ngram, counts = np.unique(ngram * len(corpus.lengths) + sentence, return_counts=True)
    counts, sentence = counts.astype(np.int32), (ngram % len(corpus.lengths)).astype(np.int32)
    ngram //= len(corpus.lengths)
    # In this order, the entries of one n-gram in one photo are neighbours: a group.
    opens_group = np.diff(ngram * len(corpus.result) + corpus.photo[sentence], prepend=-1) != 0
    starts, group = np.flatnonzero(opens_group), np.cumsum(opens_group, dtype=np.int32) - 1
    in_reference = counts * corpus.is_reference[sentence]
    most_in_a_reference = np.maximum.reduceat(in_reference, starts)
    return NgramCounts(
        sentence=sentence,
        count=counts,
        count_in_result=(counts - in_reference)[starts][group],
        most_in_a_reference=most_in_a_reference[group],
        document_frequency=np.bincount(ngram[starts], most_in_a_reference > 0).astype(np.int32)[ngram],
    )
