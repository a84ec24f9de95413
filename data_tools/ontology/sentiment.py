"""The sentiment of words, from a user's lexicon or estimated, and of the pairs that they make."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import Collection, Mapping

from sklearn.kernel_ridge import KernelRidge

from data_tools.ontology.embeddings import embed
from data_tools.ontology.extra import library
from data_tools.ontology.frequencies import frequencies
from pysenti.base.errors import PysentiError
from pysenti.base.tables import finite_number, read_table
from pysenti.detection.names import anp_name

VADER_SCALE = 4  # its ratings run from -4 to 4
NEUTRAL_WORDS = 1500


def pair_sentiment(adjective: float, noun: float) -> float:
    """The sum, unless the two disagree: a "dead flower" is as sad as "dead" is."""
    return adjective if adjective * noun < 0 else adjective + noun


def read_lexicon(path: Path) -> dict[str, float]:
    columns = {"word": ("term", "lemma"), "sentiment": ("score", "value", "polarity", "valence")}
    lexicon = {}
    for line, (word, cell) in read_table(path, columns):
        score = finite_number(cell)
        if score is None:
            raise PysentiError(f"{path}, line {line}: {cell[:40]!r} is not a number")
        lexicon[anp_name(word)] = score
    if not lexicon:
        raise PysentiError(f"{path}: no words in it")
    return lexicon


def estimate_lexicon(words: Collection[str], language: str, model: str) -> Mapping[str, float]:
    """From -1 to 1. VADER's English ratings reach other words and languages through the embeddings."""
    if not words:
        return {}
    rated = library("vaderSentiment.vaderSentiment").SentimentIntensityAnalyzer().lexicon
    common = [word for word in frequencies("en") if word.isalpha() and len(word) > 2]
    known = {word: rated[word] / VADER_SCALE for word in common if word in rated}
    neutral = dict.fromkeys(islice((word for word in common if word not in rated), NEUTRAL_WORDS), 0.0)
    examples = {**known, **neutral}
    regression = KernelRidge(alpha=0.5, kernel="rbf", gamma=1.0)
    regression.fit(embed(list(examples), model), list(examples.values()))
    ordered = sorted(words)
    estimates = dict(zip(ordered, regression.predict(embed(ordered, model)).clip(-1, 1).tolist()))
    return (
        {word: known.get(word, value) for word, value in estimates.items()}
        if language == "english"
        else estimates
    )
