"""ROUGE-L (Lin 2004), from the best precision and the best recall over a photo's references."""

from __future__ import annotations

import numpy as np

from pysenti.scoring.corpus import Corpus, Words

BETA = 1.2


def common_lengths(result: Words, references: list[Words]) -> list[int]:
    """The length of the longest common subsequence with each reference.

    One integer holds a whole row of the usual table: a zero bit marks a word of the result where the
    length goes up.
    """
    places: dict[int, int] = {}
    for position, word in enumerate(result):
        places[word] = places.get(word, 0) | 1 << position
    all_ones = (1 << len(result)) - 1
    lengths = []
    for reference in references:
        row = all_ones
        for place in filter(None, map(places.get, reference)):
            matched = row & place
            row = (row + matched) | (row - matched)
        lengths.append(bin(~row & all_ones).count("1"))
    return lengths


def photo_scores(corpus: Corpus) -> np.ndarray:
    common = np.zeros(len(corpus.lengths))
    common[corpus.is_reference] = [length for pair in corpus.pairs() for length in common_lengths(*pair)]
    lengths = np.maximum(corpus.lengths, 1)
    precision = np.maximum.reduceat(common, corpus.result) / lengths[corpus.result]
    recall = np.maximum.reduceat(common / lengths, corpus.result)
    return (1 + BETA**2) * precision * recall / np.where(recall > 0, recall + BETA**2 * precision, 1)
