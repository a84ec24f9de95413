"""Corpus BLEU (Papineni et al. 2002), with the closest reference length in the brevity penalty."""

from __future__ import annotations

import numpy as np

from pysenti.scoring.corpus import MAX_ORDER, Corpus, NgramCounts

# pycocoevalcap's guards against 0 / 0. They show in the score when an order has no match.
NUMERATOR_GUARD, DENOMINATOR_GUARD = 1e-15, 1e-9


def clipped_matches(corpus: Corpus, ngrams: NgramCounts) -> np.ndarray:
    """For each photo, the result's n-grams that a reference has, each at most as often as it has them."""
    clipped = np.minimum(ngrams.count, ngrams.most_in_a_reference)
    return np.bincount(ngrams.sentence, clipped, len(corpus.lengths))[corpus.result]


def statistics(corpus: Corpus, matches: np.ndarray) -> np.ndarray:
    """A row a photo: the matches of each order, the result's n-grams of each order, the reference length."""
    length = corpus.lengths[corpus.result]
    distance = np.abs(corpus.lengths - length[corpus.photo])
    ranked = np.lexsort((corpus.lengths, distance, corpus.is_reference, corpus.photo))
    closest = corpus.lengths[ranked[corpus.result + 1]]  # the shorter of two that are equally close
    return np.column_stack([*matches, *(np.maximum(length - n, 0) for n in range(MAX_ORDER)), closest])


def from_totals(totals: np.ndarray) -> np.ndarray:
    """BLEU-1 to BLEU-4 along the last axis, from sums of `statistics`."""
    matches, ngrams, reference_length = np.split(totals, [MAX_ORDER, 2 * MAX_ORDER], axis=-1)
    precisions = (matches + NUMERATOR_GUARD) / (ngrams + DENOMINATOR_GUARD)
    shortfall = (reference_length + DENOMINATOR_GUARD) / (ngrams[..., :1] + NUMERATOR_GUARD)
    brevity_penalty = np.exp(np.minimum(1 - shortfall, 0))
    return brevity_penalty * np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, MAX_ORDER + 1))
