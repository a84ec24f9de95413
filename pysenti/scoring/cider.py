"""CIDEr-D (Vedantam et al. 2015), which the COCO evaluation reports as CIDEr."""

from __future__ import annotations

import numpy as np

from pysenti.scoring.corpus import Corpus, NgramCounts

SIGMA = 6.0  # of the length penalty, in words
SCALE = 10.0


def statistics(corpus: Corpus, ngrams: NgramCounts) -> tuple[np.ndarray, np.ndarray]:
    """For each sentence, its TF-IDF vector's squared norm, and clipped product with its photo's result's."""
    size = len(corpus.lengths)
    weights = ngrams.count * np.log(len(corpus.result) / np.maximum(ngrams.document_frequency, 1)) ** 2
    clipped = np.minimum(ngrams.count_in_result, ngrams.count)
    return (
        np.bincount(ngrams.sentence, ngrams.count * weights, size),
        np.bincount(ngrams.sentence, clipped * weights, size),
    )


def photo_scores(corpus: Corpus, totals_by_order: np.ndarray) -> np.ndarray:
    """From the sums of `statistics` for each order."""
    cosine = np.zeros(len(corpus.lengths))
    for squared_norms, products in totals_by_order:
        divisors = np.sqrt(squared_norms * squared_norms[corpus.result][corpus.photo])
        cosine += products / np.where(divisors > 0, divisors, 1) / len(totals_by_order)
    excess = (corpus.lengths - corpus.lengths[corpus.result][corpus.photo]).astype(float)
    penalised = cosine * np.exp(-(excess**2) / (2 * SIGMA**2))
    is_reference = corpus.is_reference
    return (
        SCALE * np.bincount(corpus.photo, penalised * is_reference) / np.bincount(corpus.photo, is_reference)
    )
