"""A CLIP captioner's memory of its training sentences: prototxt/caption_memory.prototxt."""

from __future__ import annotations

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.captioning.search import Guide
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.engines import Engine
from pysenti.formats.shapes import blob_shapes
from pysenti.models.folder import ModelFolder

MEMORY = "memory"  # the name of its files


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

    def recall(self, features: np.ndarray) -> tuple[np.ndarray, Guide]:
        """The LSTM's input for each photo, and what steers its search."""
        blobs = self._run({"features": features})
        own, meaning = (blobs[name].reshape(len(features), -1) for name in ("own", "meaning"))
        return meaning, Guide(own / own.shape[1] ** 0.5, self._word_meanings)
