"""The shipped bank's feelings: sentiment and arousal from OASIS and Twitter, and emotions from words."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from pysenti.base.text_files import read_list
from pysenti.detection.scores import EMOTIONS
from pysenti.encoders.text import embed_texts
from pysenti.engines import Engine
from pysenti.experiments.polarity.data import rated_rows
from pysenti.experiments.polarity.ratings import Rating, read_ratings
from pysenti.experiments.polarity.regression import RatedRows, fit_feelings
from pysenti.formats.blobs import Weights

TWITTER_WEIGHT = 0.4  # five people rated each of its photos, and about a hundred each of OASIS's
# What an emotion's score takes from the likeness to its descriptions, from the valence and from the arousal.
WORDS_WEIGHT, VALENCE_WEIGHT, AROUSAL_WEIGHT = 20.0, 0.9, 0.6


def rated_photos(data: Path, engine: Engine) -> tuple[list[Rating], RatedRows]:
    """OASIS's, and then Twitter's."""
    oasis, oasis_rows = rated_rows(read_ratings(data / "oasis" / "OASIS.csv", data / "oasis"), engine)
    twitter, twitter_rows = rated_rows(
        read_ratings(data / "twitter" / "labels.csv", data / "twitter"), engine, weight=TWITTER_WEIGHT
    )
    return oasis + twitter, RatedRows.joined([oasis_rows, twitter_rows])


def emotion_descriptions() -> dict[str, tuple[float, float, list[str]]]:
    """How pleasant and how intense each emotion is, and photos that show it."""
    found = {}
    for line in read_list(Path(__file__).with_name("words") / "emotions.txt"):
        if not line.startswith("#"):
            head, *descriptions = line.split(" | ")
            name, pleasant, intense = head.split()
            found[name] = (float(pleasant), float(intense), descriptions)
    return {name: found[name] for name in EMOTIONS}


def fit_all_feelings(rows: RatedRows) -> Weights:
    layers = fit_feelings(rows)
    pleasant, intense, descriptions = zip(*emotion_descriptions().values())
    words = np.stack(
        [embed_texts([f"a photo of {text}" for text in own]).mean(axis=0) for own in descriptions]
    )
    words -= words.mean(axis=0)
    weights = (
        WORDS_WEIGHT * words / np.linalg.norm(words, axis=1, keepdims=True)
        + VALENCE_WEIGHT * np.outer(pleasant, layers["valence"][0])
        + AROUSAL_WEIGHT * np.outer(intense, layers["intensity"][0])
    )
    # The average photo leans to no emotion.
    return {**layers, "emotion_scores": [weights, -weights @ rows.features.mean(axis=0)]}
