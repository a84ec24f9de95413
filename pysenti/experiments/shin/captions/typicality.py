"""How well a training sentence agrees with what is written about similar photos.

The LSTM is told this while it learns, and is later asked for a typical sentence. Those are seldom wrong.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from pysenti.base.batching import batches

NEIGHBOURS = 20
ORDERS = (1, 2, 3, 4)  # of the n-grams
ROWS_AT_ONCE = 1000


def typicality(
    sentences: Sequence[Sequence[int]], owners: np.ndarray, examples: np.ndarray, remembered: np.ndarray
) -> np.ndarray:
    """From -1 to 1: a sentence's rank among its neighbours', so that a rare subject has typical ones too.

    `owners` has each sentence's example, in order. Neighbours are drawn from the `remembered` examples.
    """
    neighbours = _neighbours(examples, remembered)
    ngrams = sparse.hstack([_weighted_ngrams(sentences, order) for order in ORDERS], format="csr")
    counts = np.bincount(owners)
    starts = np.concatenate([[0], np.cumsum(counts)])
    by_example = sparse.csr_matrix((1 / counts[owners], np.arange(len(owners)), starts), dtype="f4") @ ngrams
    parts = []
    for rows in map(np.array, batches(range(len(owners)), ROWS_AT_ONCE)):
        near = neighbours[owners[rows]]
        chosen = sparse.csr_matrix(
            (np.ones(near.size, "f4"), near.ravel(), np.arange(len(rows) + 1) * near.shape[1]),
            (len(rows), len(examples)),
        )
        parts.append(np.asarray(ngrams[rows].multiply(chosen @ by_example).sum(axis=1)))
    agreement = np.concatenate(parts)
    return np.sign(agreement - agreement[starts[neighbours[owners]], 0]).mean(axis=1)


def _neighbours(examples: np.ndarray, remembered: np.ndarray) -> np.ndarray:
    count, known, parts = max(min(NEIGHBOURS, len(remembered) - 1), 1), examples[remembered], []
    for rows in map(np.array, batches(range(len(examples)), ROWS_AT_ONCE)):
        likeness = examples[rows] @ known.T
        likeness[rows[:, None] == remembered] = -np.inf
        parts.append(remembered[np.argpartition(likeness, -count)[:, -count:]])
    return np.concatenate(parts)


def _weighted_ngrams(sentences: Sequence[Sequence[int]], order: int) -> sparse.csr_matrix:
    """TF-IDF rows of length 1, as in CIDEr."""
    columns: dict[tuple[int, ...], int] = {}
    rows = [
        [columns.setdefault(ngram, len(columns)) for ngram in zip(*(words[skip:] for skip in range(order)))]
        for words in sentences
    ]
    starts, flat = np.cumsum([0, *map(len, rows)]), [column for row in rows for column in row]
    counts = sparse.csr_matrix((np.ones(len(flat), "f4"), flat, starts), (len(rows), len(columns) + 1))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)
