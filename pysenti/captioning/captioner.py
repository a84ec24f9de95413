"""Photos to captions, from a model folder."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.captioning.bigrams import Bigrams
from pysenti.captioning.fluent.choice import insert_fluent, ranked_terms
from pysenti.captioning.fluent.model import FluentModel, require_fluent
from pysenti.captioning.insertion import Insertion, insert_paper
from pysenti.captioning.methods import INSERTIONS, POLARITIES
from pysenti.captioning.search import MAX_BEAM, Decoder, Sentence
from pysenti.captioning.vocabulary import Vocabulary, join_words
from pysenti.encoders.encoder import FEATURE_BLOB, Encoder
from pysenti.engines import Engine, choose_engine
from pysenti.models.folder import ModelFolder
from pysenti.photos.decoding import Photo
from pysenti.photos.finding import find_photos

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
        return cls(ModelFolder.open(model), choose_engine(engine, gpu, precision, "captions"))

    def caption(
        self,
        photos: Photo | Iterable[Photo],
        insert: str | None = None,
        beam: int | None = None,
        polarity: str | None = None,
    ) -> list[dict]:
        """A result for each photo, with the keys of `pysenti caption --json`.

        Photos are paths, folders, list files or RGB arrays. An unreadable one gives `image` and `error`.
        `polarity` overrides the photo's own, in fluent insertion.
        """
        return list(self.stream(find_photos(photos), insert, beam, polarity))

    def stream(
        self,
        photos: Iterable[Photo],
        insert: str | None = None,
        beam: int | None = None,
        polarity: str | None = None,
    ) -> Iterator[dict]:
        """As `caption`, a batch at a time, for paths of photos and arrays."""
        self.settle(insert, beam, polarity)
        return self.encoder.results(photos, lambda features: self.describe(features, insert, beam, polarity))

    def describe(
        self,
        features: np.ndarray,
        insert: str | None = None,
        beam: int | None = None,
        polarity: str | None = None,
    ) -> list[dict]:
        """Caption rows of features, as `pysenti features` gives them for this model."""
        insert, beam = self.settle(insert, beam, polarity)
        sentences = self._decoder.search(features, beam, self._length_power)
        results = []
        for sentence, made in zip(sentences, self._insertions(insert, sentences, features, polarity)):
            factual = join_words(self._words(sentence))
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

    def feelings(self, features: np.ndarray) -> list[tuple[float, list[tuple[str, float]]]]:
        """For each row, its sentiment from -1 to 1, and the terms that fit with their shares, best first."""
        sentences = self._decoder.search(features, self.default_beam, self._length_power)
        nouns, pairs = self.vocabulary.nouns, self.fluent.pair_scores
        return [
            (mood.sentiment, ranked_terms(self._words(sentence), nouns, mood, pairs))
            for sentence, mood in zip(sentences, self.fluent.moods(features))
        ]

    def settle(self, insert: str | None, beam: int | None, polarity: str | None = None) -> tuple[str, int]:
        """The method and the beam, with the model's defaults filled in. Raises if the model cannot do it."""
        insert, beam = insert or self.default_insert, self.default_beam if beam is None else beam
        if insert not in INSERTIONS or not 1 <= beam <= MAX_BEAM:
            raise PysentiError(
                f"insert must be one of {', '.join(INSERTIONS)}, and beam from 1 to {MAX_BEAM}"
            )
        if polarity and (polarity not in POLARITIES or insert != "fluent"):
            raise PysentiError(f"polarity must be {' or '.join(POLARITIES)}, and needs fluent insertion")
        if insert == "fluent":
            require_fluent(self.model)
        elif insert != "none" and not self.vocabulary.terms:
            raise PysentiError(f"{self.model.path}: its training captions had no sentiment term to insert")
        return insert, beam

    def _insertions(
        self, method: str, sentences: list[Sentence], features: np.ndarray, polarity: str | None
    ) -> Sequence[Insertion | None]:
        if method == "fluent":
            nouns, pairs = self.vocabulary.nouns, self.fluent.pair_scores
            return [
                insert_fluent(self._words(sentence), nouns, mood, pairs, polarity)
                for sentence, mood in zip(sentences, self.fluent.moods(features))
            ]
        if method == "none":
            return [None] * len(sentences)
        insert = self._bigrams.insert if method == "bigram" else insert_paper
        return [insert(sentence, self.vocabulary) for sentence in sentences]

    def _words(self, sentence: Sentence) -> list[str]:
        return [self.vocabulary.words[word] for word in sentence.words]

    @cached_property
    def fluent(self) -> FluentModel:
        return FluentModel(self.model, self.engine)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.model.cnns(), FEATURE_BLOB, self.engine)

    @cached_property
    def _bigrams(self) -> Bigrams:
        own = self.model.path / BIGRAMS_FILE
        return Bigrams.read(own if own.is_file() else None, self.vocabulary)
