"""CIDEr-D (Vedantam et al. 2015), which the COCO evaluation reports as CIDEr."""

from __future__ import annotations

import numpy as np

from pysenti.scoring.corpus import Corpus, NgramCounts

SIGMA = 6.0  # of the length penalty, in words
SCALE = 10.0


def similarities(corpus: Corpus, ngrams: NgramCounts) -> np.ndarray:
    """For each sentence, the clipped cosine between its TF-IDF vector and that of its photo's result."""
    size = len(corpus.sentences)
    idf_squared = np.log(len(corpus.result) / np.maximum(ngrams.document_frequency, 1)) ** 2
    norms = np.sqrt(np.bincount(ngrams.sentence, ngrams.count**2 * idf_squared, size))
    clipped = np.minimum(ngrams.count_in_result, ngrams.count)
    products = np.bincount(ngrams.sentence, clipped * ngrams.count * idf_squared, size)
    divisors = norms * norms[corpus.result][corpus.photo]
    return products / np.where(divisors > 0, divisors, 1)


def photo_scores(corpus: Corpus, similarities_by_order: list[np.ndarray]) -> np.ndarray:
    excess = corpus.lengths - corpus.lengths[corpus.result][corpus.photo]
    penalised = np.mean(similarities_by_order, axis=0) * np.exp(-(excess**2) / (2 * SIGMA**2))
    is_reference = corpus.is_reference
    return (
        SCALE * np.bincount(corpus.photo, penalised * is_reference) / np.bincount(corpus.photo, is_reference)
    )
