"""All the scores of a set of captions, and their confidence intervals, from one pass over the text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import numpy as np

from pysenti import __version__
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.captioning.lexicon.tokenizer import are_tokenized, tokenize
from pysenti.scoring import bleu, cider, rouge
from pysenti.scoring import meteor as meteor_metric
from pysenti.scoring.corpus import MAX_ORDER, Corpus, count_ngrams

METRICS = {
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "bleu3": "BLEU-3",
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "meteor": "METEOR",
}
RESAMPLES_AT_ONCE = 10  # bounds the memory of the bootstrap


@dataclass(frozen=True)
class Evaluation:
    """Each metric's statistics, a row a photo. A set's score depends only on their sums."""

    photos: tuple[str, ...]
    bleu: np.ndarray
    rouge_l: np.ndarray
    cider: np.ndarray | None
    meteor: np.ndarray | None
    signature: str

    def scores(self) -> dict[str, Any]:
        """The value of each of METRICS, None where it was not computed, and the signature."""
        values = self._weighted_scores(np.ones(len(self.photos)))
        scores = {name: float(values[name]) if name in values else None for name in METRICS}
        return {**scores, "signature": self.signature}

    def intervals(self, samples: int = 1000, seed: int = 0) -> dict[str, tuple[float, float] | None]:
        """95% percentile intervals from resampling the photos. CIDEr keeps the whole set's word weights."""
        if samples < 1:
            raise PysentiError(f"a bootstrap needs at least one sample, not {samples}")
        random, size = np.random.default_rng(seed), len(self.photos)
        batches = []
        for start in range(0, samples, RESAMPLES_AT_ONCE):
            draws = random.integers(size, size=(min(RESAMPLES_AT_ONCE, samples - start), size))
            batches.append(
                self._weighted_scores(np.array([np.bincount(d, minlength=size) for d in draws], float))
            )
        intervals: dict[str, tuple[float, float] | None] = dict.fromkeys(METRICS)
        for name in batches[0]:
            low, high = np.percentile(np.concatenate([batch[name] for batch in batches]), [2.5, 97.5])
            intervals[name] = (float(low), float(high))
        return intervals

    def _weighted_scores(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """The scores when each photo counts as many times as the last axis of `times` says."""
        scores = {f"bleu{n}": value for n, value in enumerate(bleu.from_totals(times @ self.bleu).T, 1)}
        scores["rouge_l"] = times @ self.rouge_l / len(self.photos)
        if self.cider is not None:
            scores["cider"] = times @ self.cider / len(self.photos)
        if self.meteor is not None:
            scores["meteor"] = meteor_metric.from_totals(times @ self.meteor)
        return scores


def evaluate(
    results: Mapping[str, str], references: Mapping[str, Sequence[str]], meteor: bool = True
) -> Evaluation:
    """Compare each photo's result with its references. Photos without a result play no part."""
    _check(results, references)
    photos = tuple(sorted(results, key=str))  # so that the intervals do not depend on the results' order
    is_tokenized = are_tokenized([text for photo in photos for text in _as_list(references[photo])])
    split = str.split if is_tokenized else tokenize
    corpus = Corpus.of(
        [tokenize(results[photo]), *map(split, _as_list(references[photo]))] for photo in photos
    )
    matches, cider_totals = np.zeros((MAX_ORDER, len(photos))), np.zeros((MAX_ORDER, 2, len(corpus.lengths)))
    for order, ngrams in count_ngrams(corpus):
        matches[order - 1] += bleu.clipped_matches(corpus, ngrams)
        for total, part in zip(cider_totals[order - 1], cider.statistics(corpus, ngrams)):
            total += part
        del ngrams  # before the next are counted
    if len(photos) == 1:
        note("CIDEr is undefined for a single photo: it weighs words by how few photos have them.")
    if meteor and (missing := meteor_metric.missing_requirement()):
        note(f"METEOR is left out: it needs {missing}.")
        meteor = False
    return Evaluation(
        photos=photos,
        bleu=bleu.statistics(corpus, matches),
        rouge_l=rouge.photo_scores(corpus),
        cider=cider.photo_scores(corpus, cider_totals) if len(photos) > 1 else None,
        meteor=meteor_metric.statistics(corpus) if meteor else None,
        signature=_signature(corpus, is_tokenized, meteor),
    )


def score(
    results: Mapping[str, str], references: Mapping[str, Sequence[str]], meteor: bool = True
) -> dict[str, Any]:
    return evaluate(results, references, meteor).scores()


def confidence_intervals(
    results: Mapping[str, str],
    references: Mapping[str, Sequence[str]],
    meteor: bool = True,
    samples: int = 1000,
    seed: int = 0,
) -> dict[str, tuple[float, float] | None]:
    return evaluate(results, references, meteor).intervals(samples, seed)


def _check(results: Mapping[str, str], references: Mapping[str, Sequence[str]]) -> None:
    if not results:
        raise PysentiError("there are no results to score")
    if several := [photo for photo, result in results.items() if not isinstance(result, str)]:
        raise PysentiError(f"a result is one string, but not for {some_of(several)}; results come first")
    if unknown := [photo for photo in results if not references.get(photo)]:
        raise PysentiError(f"no references for {len(unknown)} of {len(results)} results: {some_of(unknown)}")


def _as_list(captions: Sequence[str]) -> Sequence[str]:
    return [captions] if isinstance(captions, str) else captions


def _signature(corpus: Corpus, is_tokenized: bool, meteor: bool) -> str:
    references = np.bincount(corpus.photo) - 1
    fewest, most = references.min(), references.max()
    settings = {
        "photos": len(corpus.result),
        "refs": fewest if fewest == most else f"{fewest}-{most}",
        "tok": "ptb-lc-nopunct",
        "reftok": "given" if is_tokenized else "same",
        "bleu": "closest",
        "cider": "d-corpus",
        "meteor": "1.5" if meteor else "no",
        "pysenti": __version__,
    }
    return "|".join(f"{name}:{value}" for name, value in settings.items())
