"""A CLIP captioner's memory of its training sentences: prototxt/caption_memory.prototxt."""

from __future__ import annotations

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.captioning.fluent.words import content_stem
from pysenti.captioning.phrasing import PHRASING_FILE, Phrasing
from pysenti.captioning.search import Guide
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.engines import Engine
from pysenti.formats.shapes import blob_shapes
from pysenti.models.folder import ModelFolder

MEMORY = "memory"  # the name of its files
# A noun whose meaning has less than this cosine to the photo is doubted, by this much log probability a unit.
SHOWN, DOUBT = 0.15, 10.0


def has_memory(model: ModelFolder) -> bool:
    """Only a captioner on CLIP's features alone has one."""
    return (model.path / f"{MEMORY}.prototxt").exists()


class Memory:
    def __init__(self, model: ModelFolder, vocabulary: Vocabulary, engine: Engine) -> None:
        network = model.network(f"{MEMORY}.prototxt", f"{MEMORY}.caffemodel")
        shapes = blob_shapes(network.net)
        self._word_meanings = network.weights.get("word_meanings", [np.zeros(0)])[0]
        with about(model.path / f"{MEMORY}.prototxt"):
            self._run = engine.load(network, {"features": shapes.get("features", ())}, ["own", "meaning"])
            if self._word_meanings.shape != (len(vocabulary.words), shapes["own"][1]):
                raise PysentiError(
                    "its layer 'word_meanings' does not have a row for each word of the vocabulary"
                )
        self._is_noun = np.array(
            [word in vocabulary.nouns and bool(content_stem(word)) for word in vocabulary.words]
        )
        nouns = self._word_meanings[self._is_noun]
        self._noun_directions = nouns / np.maximum(np.linalg.norm(nouns, axis=1, keepdims=True), 1e-12)
        phrasing = model.path / PHRASING_FILE
        self._phrasing = Phrasing.load(phrasing, vocabulary) if phrasing.exists() else None

    def recall(self, features: np.ndarray) -> tuple[np.ndarray, Guide]:
        """The LSTM's input for each photo, and what steers its search."""
        blobs = self._run({"features": features})
        own, meaning = (blobs[name].reshape(len(features), -1) for name in ("own", "meaning"))
        photos = own / own.shape[1] ** 0.5
        factors = np.ones((len(photos), 1, len(self._is_noun)), np.float32)
        for row, photo in zip(factors[:, 0], photos):  # one product for all would round by the batch's size
            row[self._is_noun] = np.exp(DOUBT * np.minimum(self._noun_directions @ photo - SHOWN, 0))
        return meaning, Guide(photos, self._word_meanings, factors.repeat(2, axis=1), self._phrasing)
