"""Photos to captions, from a model folder."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator

import numpy as np

from pysenti.captioning.bigrams import Bigrams
from pysenti.captioning.insertion import Insertion, insert_paper
from pysenti.captioning.methods import INSERTIONS
from pysenti.captioning.search import MAX_BEAM, Decoder, Sentence
from pysenti.captioning.vocabulary import Vocabulary, join_words
from pysenti.cnn import FEATURE_BLOB, Encoder
from pysenti.engines import Engine, choose_engine
from pysenti.errors import PysentiError, about
from pysenti.images import Photo
from pysenti.model_folder import ModelFolder
from pysenti.photo_lists import find_photos

BIGRAMS_FILE = "bigrams.txt"


class Captioner:
    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        model.require_kind("captioner")
        self.model, self.engine = model, engine
        with model.reading():
            self.default_insert = model.settings["insert"]
            self.default_beam = int(model.settings["beam"])
            self._length_power = float(model.settings["length_power"])
        self.vocabulary = Vocabulary.load(model.file("vocabulary.json"))
        network = model.network("decoder.prototxt", "decoder.caffemodel")
        with about(model.path):
            self._decoder = Decoder(network, self.vocabulary, engine)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        engine: str | None = None,
        gpu: str | int | None = None,
        precision: str = "auto",
    ) -> Captioner:
        """Open a model folder, or the shipped model."""
        return cls(ModelFolder.open(model), choose_engine(engine, gpu, precision))

    def caption(
        self, photos: Photo | Iterable[Photo], insert: str | None = None, beam: int | None = None
    ) -> list[dict]:
        """A result for each photo, with the keys of `pysenti caption --json`.

        Photos are paths, folders, list files or RGB arrays. An unreadable one gives `image` and `error`.
        """
        return list(self.stream(find_photos(photos), insert, beam))

    def stream(
        self, photos: Iterable[Photo], insert: str | None = None, beam: int | None = None
    ) -> Iterator[dict]:
        """As `caption`, a batch at a time, for paths of photos and arrays."""
        self._settle(insert, beam)
        return self._encoder.results(photos, lambda features: self.describe(features, insert, beam))

    def describe(
        self, features: np.ndarray, insert: str | None = None, beam: int | None = None
    ) -> list[dict]:
        """Caption rows of features, as `pysenti features` gives them for this model."""
        insert, beam = self._settle(insert, beam)
        results = []
        for sentence in self._decoder.search(features, beam, self._length_power):
            factual = join_words(self.vocabulary.words[word] for word in sentence.words)
            made = self._insert(insert, sentence)
            results.append(
                {
                    "caption": join_words(made.words) if made else factual,
                    "factual": factual,
                    "term": made and made.term,
                    "noun": made and made.noun,
                    "polarity": made and made.polarity,
                }
            )
        return results

    def _settle(self, insert: str | None, beam: int | None) -> tuple[str, int]:
        insert, beam = insert or self.default_insert, self.default_beam if beam is None else beam
        if insert not in INSERTIONS or not 1 <= beam <= MAX_BEAM:
            raise PysentiError(
                f"insert must be one of {', '.join(INSERTIONS)}, and beam from 1 to {MAX_BEAM}"
            )
        if insert != "none" and not self.vocabulary.terms:
            raise PysentiError(f"{self.model.path}: its training captions had no sentiment term to insert")
        return insert, beam

    def _insert(self, method: str, sentence: Sentence) -> Insertion | None:
        if method == "bigram":
            return self._bigrams.insert(sentence, self.vocabulary)
        return insert_paper(sentence, self.vocabulary) if method == "paper" else None

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.model.cnns(), FEATURE_BLOB, self.engine)

    @cached_property
    def _bigrams(self) -> Bigrams:
        own = self.model.path / BIGRAMS_FILE
        return Bigrams.read(own if own.is_file() else None, self.vocabulary)
