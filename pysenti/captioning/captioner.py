"""Photos to captions, from a model folder."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError, about
from pysenti.base.files import fingerprint
from pysenti.captioning.bigrams import Bigrams
from pysenti.captioning.evidence import Steering, cautious, confidence, tactful
from pysenti.captioning.fluent.bank_view import BankView, ShippedBank
from pysenti.captioning.fluent.choice import insert_best, ranked_terms
from pysenti.captioning.fluent.chooser import TermChooser
from pysenti.captioning.fluent.model import require_fluent
from pysenti.captioning.given import GivenSentence
from pysenti.captioning.insertion import Insertion, insert_paper
from pysenti.captioning.memory import Memory, has_memory
from pysenti.captioning.methods import INSERTIONS, POLARITIES
from pysenti.captioning.search import MAX_BEAM, PHOTOS_AT_ONCE, Decoder, Guide, Sentence
from pysenti.captioning.vocabulary import UNKNOWN, Vocabulary, join_words
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine, choose_engine
from pysenti.formats.network import Network
from pysenti.models.folder import SHIPPED_BANK, ModelFolder
from pysenti.photos.decoding import Photo
from pysenti.photos.finding import find_photos

BIGRAMS_FILE = "bigrams.txt"
MAX_GIVEN_WORDS = 300
USUAL_FLUENCY = 0.55  # of our own sentences. Another writer's is no worse for being unlike them.


@dataclass(frozen=True, eq=False)
class Draft:
    """A photo's sentence before the insertion."""

    words: list[str]
    sentence: Sentence  # the LSTM's probabilities along the words
    confidence: float
    view: BankView | None


class Captioner:
    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        model.require_kind("captioner")
        self.model, self.engine = model, engine
        with model.reading():
            self.default_insert = model.settings["insert"]
            self.default_beam = int(model.settings["beam"])
            self._length_power = float(model.settings["length_power"])
        self._has_memory = has_memory(model)
        self._is_steered = self._has_memory and bool(model.settings.get("steered"))
        self.vocabulary = Vocabulary.load(model.file("vocabulary.json"))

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
        sentences: Sequence[str] | None = None,
    ) -> list[dict]:
        """A result for each photo, with the keys of `pysenti caption --json`.

        Photos are paths, folders, list files or RGB arrays. An unreadable one gives `image` and `error`.
        `polarity` overrides the photo's own, in fluent insertion. With `sentences`, one for each photo,
        the terms go into those.
        """
        found = list(find_photos(photos))
        if sentences is not None and (isinstance(sentences, str) or len(sentences) != len(found)):
            raise PysentiError(f"sentences must be a list with one for each of the {len(found):,} photos")
        return list(self.stream(found, insert, beam, polarity, sentences))

    def stream(
        self,
        photos: Iterable[Photo],
        insert: str | None = None,
        beam: int | None = None,
        polarity: str | None = None,
        sentences: Iterable[str | None] | None = None,
    ) -> Iterator[dict]:
        """As `caption`, a batch at a time, for paths of photos and arrays."""
        self.method_and_beam(insert, beam, polarity)
        _ = self._network  # a model that cannot be read fails before any output is touched
        if sentences is None:
            return self.encoder.results(
                photos, lambda rows: self.describe(rows, insert, beam, polarity), self.load_heads
            )
        encoded = self.encoder.results(photos, lambda rows: [{"row": row} for row in rows], self.load_heads)
        parts = batches(zip(encoded, sentences), self.encoder.batch_size)
        return (result for part in parts for result in self._with_sentences(part, insert, polarity))

    def describe(
        self,
        features: np.ndarray,
        insert: str | None = None,
        beam: int | None = None,
        polarity: str | None = None,
    ) -> list[dict]:
        """Caption rows of features, as `pysenti features` gives them for this model."""
        insert, beam = self.method_and_beam(insert, beam, polarity)
        results = []
        for rows in map(np.stack, batches(features, PHOTOS_AT_ONCE)):
            drafts = self._drafts(rows, insert, beam)
            for draft, made in zip(drafts, self._insertions(insert, drafts, rows, polarity)):
                factual = join_words(draft.words)
                results.append(_result(join_words(made.words) if made else factual, factual, made, draft))
        return results

    def feelings(self, features: np.ndarray) -> list[tuple[float, list[tuple[str, float]]]]:
        """For each row, its sentiment from -1 to 1, and the terms that fit with their shares, best first."""
        drafts = self._drafts(features, "fluent", self.default_beam)
        return [
            (feeling.sentiment, ranked_terms(self.fluent.candidates(draft.words, feeling, draft.view)))
            for draft, feeling in zip(drafts, self.fluent.feelings(features, [one.view for one in drafts]))
        ]

    def method_and_beam(
        self, insert: str | None, beam: int | None, polarity: str | None = None
    ) -> tuple[str, int]:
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

    def load_heads(self) -> None:
        """All but the encoder, which would otherwise be loaded at first use."""
        _ = (
            self._decoder,
            self._has_memory and self._memory,
            self._is_steered and (self._bank, self._steering),
        )

    def fingerprint(self) -> str:
        """Of the files that decide a result, which for a captioner on CLIP include the shipped bank's."""
        own = self.model.fingerprint()
        return fingerprint(own, ModelFolder.open(SHIPPED_BANK).fingerprint()) if self._has_memory else own

    def _with_sentences(
        self, photos: Sequence[tuple[dict, str | None]], insert: str | None, polarity: str | None
    ) -> list[dict]:
        """From each photo's `image` and its `row` or `error`, and its sentence."""
        insert, given = self.method_and_beam(insert, None, polarity)[0], []
        for result, text in photos:
            sentence = GivenSentence.of(text or "")
            if not 0 < len(sentence.words) <= MAX_GIVEN_WORDS:
                long = f"its sentence has more than {MAX_GIVEN_WORDS} words"
                result.setdefault("error", long if sentence.words else "there is no sentence for it")
            row = result.pop("row", None)
            given += [] if "error" in result else [(result, row, sentence)]
        if given:
            results, rows, sentences = zip(*given)
            drafts = self._drafts(np.stack(rows), insert, 1, [sentence.words for sentence in sentences])
            insertions = self._insertions(insert, drafts, np.stack(rows), polarity)
            for result, sentence, made, draft in zip(results, sentences, insertions, drafts):
                result.update(
                    _result(sentence.with_term(made) if made else sentence.text, sentence.text, made, draft)
                )
        return [result for result, _ in photos]

    def _drafts(
        self, features: np.ndarray, insert: str, beam: int, given: list[list[str]] | None = None
    ) -> list[Draft]:
        features = features.reshape(len(features), -1)
        inputs, guide = self._memory.recall(features) if self._has_memory else (features, None)
        needs_bank = self._is_steered or (insert == "fluent" and self.fluent.asks_bank)
        views = self._bank.views(features) if needs_bank else []
        if given:
            sentences = self._decoder.read(inputs, list(map(self._indices, given)))
        else:
            if guide and self._is_steered:
                guide = replace(guide, factors=guide.factors * self._steering.factors(views))
            sentences = self._decoder.search(inputs, beam, self._length_power, guide)
        said = given or [[self.vocabulary.words[word] for word in one.words] for one in sentences]
        drafts = [
            Draft(words, sentence, sentence.fluency, views[row] if views else None)
            for row, (words, sentence) in enumerate(zip(said, sentences))
        ]
        return self._checked(drafts, inputs, guide, bool(given)) if guide and self._is_steered else drafts

    def _checked(self, drafts: list[Draft], inputs: np.ndarray, guide: Guide, is_given: bool) -> list[Draft]:
        """With the bank's word on their confidence. Where that is low, our own sentences say less."""
        checked = []
        for row, draft in enumerate(drafts):
            assert draft.view
            likeness = float(guide.likeness(np.array([row]), guide.meaning(draft.sentence.words)[None])[0])
            fluency = USUAL_FLUENCY if is_given else draft.confidence
            certainty = confidence(draft.words, likeness, fluency, draft.view)
            words = draft.words if is_given else tactful(cautious(draft.words, certainty, draft.view))
            checked.append(replace(draft, words=words, confidence=certainty))
        changed = [row for row, draft in enumerate(drafts) if checked[row].words != draft.words]
        if changed:
            sentences = self._decoder.read(
                inputs[changed], [self._indices(checked[r].words) for r in changed]
            )
            for row, sentence in zip(changed, sentences):
                checked[row] = replace(checked[row], sentence=sentence)
        return checked

    def _insertions(
        self, method: str, drafts: list[Draft], features: np.ndarray, polarity: str | None
    ) -> Sequence[Insertion | None]:
        if method == "fluent":
            feelings = self.fluent.feelings(features, [draft.view for draft in drafts])
            return [
                insert_best(draft.words, self.fluent.candidates(draft.words, feeling, draft.view, polarity))
                for draft, feeling in zip(drafts, feelings)
            ]
        if method == "none":
            return [None] * len(drafts)
        insert = self._bigrams.insert if method == "bigram" else insert_paper
        made = (insert(draft.sentence, self.vocabulary) for draft in drafts)
        return [  # the draft has the words that the vocabulary lacks
            replace(one, words=[*draft.words[: one.place], one.term, *draft.words[one.place :]])
            for one, draft in zip(made, drafts)
        ]

    def _indices(self, words: Sequence[str]) -> list[int]:
        return [self.vocabulary.indices.get(word, UNKNOWN) for word in words]

    @cached_property
    def fluent(self) -> TermChooser:
        return TermChooser(self.model, self.vocabulary, self.engine)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.model.cnns(), None, self.engine)

    @cached_property
    def _network(self) -> Network:
        return self.model.network("decoder.prototxt", "decoder.caffemodel")

    @cached_property
    def _decoder(self) -> Decoder:
        network = self._network
        with about(self.model.path):
            return Decoder(network, self.vocabulary, self.engine)

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self.model, self.vocabulary, self.engine)

    @cached_property
    def _bank(self) -> ShippedBank:
        return ShippedBank(self.engine)

    @cached_property
    def _steering(self) -> Steering:
        return Steering(self.vocabulary, self._bank)

    @cached_property
    def _bigrams(self) -> Bigrams:
        own = self.model.path / BIGRAMS_FILE
        return Bigrams.read(own if own.is_file() else None, self.vocabulary)


def _result(caption: str, factual: str, made: Insertion | None, draft: Draft) -> dict:
    return {
        "caption": caption,
        "factual": factual,
        "term": made and made.term,
        "noun": made and made.noun,
        "polarity": made and made.polarity,
        "confidence": round(draft.confidence, 3),
    }
