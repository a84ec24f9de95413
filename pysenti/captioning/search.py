"""Batched beam search over the LSTM. A beam of 1 is greedy search."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.captioning.fluent.phrases import BEINGS
from pysenti.captioning.fluent.words import Nouns, content_stem, has_role, is_plural
from pysenti.captioning.lexicon import colours
from pysenti.captioning.phrasing import Phrasing
from pysenti.captioning.vocabulary import END, UNKNOWN, Vocabulary, article_for
from pysenti.engines import Engine
from pysenti.formats.network import Network
from pysenti.formats.shapes import blob_shapes

MAX_WORDS = 20
OPENING_WORDS = 3  # where the subject usually is
GUIDED_HORIZON = 4  # words: a guided sentence that cannot catch up within these is given up
MAX_BEAM = 100
PHOTOS_AT_ONCE = 128  # more would leave the cache, and memory would grow with the job
# What a guide's likeness counts against a log probability, and against one that the length has divided.
LIKENESS_IN_BEAM, LIKENESS_AT_END = 5.0, 2.0  # chosen on Flickr8k's dev list
NOVELTY_PENALTY = 2.0  # of a run of words that no training sentence has
NUMBERS = ("two", "three", "several")
STEP_INPUTS = ("words", "photo", "hidden_before", "cell_before")
STEP_OUTPUTS = ("scores", "hidden_after", "cell_after")


@dataclass(frozen=True)
class Sentence:
    """Each array has an entry for each word, taken at the step that gave the word."""

    words: np.ndarray
    probabilities: np.ndarray
    term_probabilities: np.ndarray  # words x V_senti, in the order of `Vocabulary.terms`

    @property
    def fluency(self) -> float:
        """The geometric mean of the words' probabilities."""
        return float(np.exp(np.log(np.maximum(self.probabilities, 1e-37), dtype=float).mean()))


@dataclass(frozen=True, eq=False)
class Guide:
    """Steers the search towards sentences that mean what the photos show, and that repeat no content word."""

    photos: np.ndarray  # a row of length 1 for each photo
    word_meanings: np.ndarray  # a row for each word; a sentence means their sum, with the start token's
    # photos x 2 x words: what a word's probability is multiplied by, in a sentence's opening and after it
    factors: np.ndarray
    phrasing: Phrasing | None = None

    def meaning(self, words: np.ndarray) -> np.ndarray:
        """Of one sentence."""
        return self.word_meanings[[END, *words]].sum(axis=0)

    def likeness(self, owners: np.ndarray, meanings: np.ndarray) -> np.ndarray:
        """The cosine of each sentence's meaning to the photo that `owners` names."""
        lengths = np.sqrt(np.einsum("ij,ij->i", meanings, meanings))
        return np.einsum("ij,ij->i", meanings, self.photos[owners]) / np.maximum(lengths, 1e-6)

    def part(self, photos: slice) -> Guide:
        return replace(self, photos=self.photos[photos], factors=self.factors[photos])


class Decoder:
    def __init__(self, network: Network, vocabulary: Vocabulary, engine: Engine) -> None:
        shapes = blob_shapes(network.net)
        self._embed_photo = engine.load(network, {"features": shapes.get("features", ())}, ["photo"])
        self._step = engine.load(network, {name: shapes.get(name, ()) for name in STEP_INPUTS}, STEP_OUTPUTS)
        if shapes["scores"][-1] != len(vocabulary.words):
            raise PysentiError(
                f"the net knows {shapes['scores'][-1]} words, the vocabulary {len(vocabulary.words)}"
            )
        self._state_size, self._vocabulary = shapes["hidden_before"][-1], vocabulary
        self._term_ids = np.array([vocabulary.indices[term] for term in vocabulary.terms], int)

    def search(
        self, features: np.ndarray, beam: int, length_power: float, guide: Guide | None = None
    ) -> list[Sentence]:
        """For each photo, the finished sentence with the best log probability / length ** length_power.

        At each step the `beam` best continuations are kept; those among them that end are set aside.
        """
        parts = (slice(start, start + PHOTOS_AT_ONCE) for start in range(0, len(features), PHOTOS_AT_ONCE))
        return [
            sentence
            for part in parts
            for sentence in self._search(features[part], beam, length_power, guide and guide.part(part))
        ]

    def read(self, features: np.ndarray, sentences: Sequence[Sequence[int]]) -> list[Sentence]:
        """Given sentences, one for each photo, with the probabilities that the LSTM has along them."""
        photos, hidden, cell = self._start(features)
        words = np.full((max(map(len, sentences)) + 1, len(sentences)), END)
        for column, sentence in zip(words.T, sentences):
            column[1 : len(sentence) + 1] = sentence
        chosen, terms = [], []
        for previous, following in zip(words, words[1:]):
            probabilities, hidden, cell = self._next(previous, photos, hidden, cell)
            chosen.append(probabilities[np.arange(len(photos)), following])
            terms.append(probabilities[:, self._term_ids])
        rows = zip(sentences, np.stack(chosen, axis=1), np.stack(terms, axis=1))
        return [Sentence(np.array(ids), own[: len(ids)], of_terms[: len(ids)]) for ids, own, of_terms in rows]

    def _start(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        empty = np.zeros((1, len(features), self._state_size), np.float32)
        return self._embed_photo({"features": np.asarray(features)})["photo"], empty, empty

    def _next(
        self, words: np.ndarray, *photo_and_state: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        outputs = self._step(dict(zip(STEP_INPUTS, (words[None].astype(np.float32), *photo_and_state))))
        return _softmax(outputs["scores"][0]), outputs["hidden_after"], outputs["cell_after"]

    def _search(
        self, features: np.ndarray, beam: int, length_power: float, guide: Guide | None
    ) -> list[Sentence]:
        photos, hidden, cell = self._start(features)
        best_scores = np.full(len(photos), -np.inf)
        best_ends = np.zeros((len(photos), 2), int)  # a step, and a row in it
        # One row a live sentence, grouped by photo.
        owners, scores = np.arange(len(photos)), np.zeros(len(photos))
        words, said = np.full(len(photos), END), np.zeros((len(photos), 0), int)
        meanings = guide.word_meanings[words] if guide else np.zeros((len(photos), 0))
        trail = []
        for length in range(MAX_WORDS + 1):
            probabilities, hidden, cell = self._next(words, photos[owners], hidden, cell)
            rows, words, weights = self._continuations(probabilities, owners, said, beam, guide)
            scores = scores[rows] + np.log(np.maximum(weights, 1e-37), dtype=float)
            owners, said, ends = owners[rows], np.column_stack([said[rows], words]), words == END
            meanings, likeness = meanings[rows], np.zeros(len(rows))
            if guide:
                np.add(meanings, guide.word_meanings[words], out=meanings, where=~ends[:, None])
                likeness = guide.likeness(owners, meanings)
                scores -= NOVELTY_PENALTY * guide.phrasing.novelty(said) if guide.phrasing else 0
            kept = _best_of_each(owners, scores + LIKENESS_IN_BEAM * likeness, beam)
            for row in kept[ends[kept]]:
                score = scores[row] / (length + 1) ** length_power + LIKENESS_AT_END * likeness[row]
                if score > best_scores[owners[row]]:
                    best_scores[owners[row]], best_ends[owners[row]] = score, (length, rows[row])
            # A log probability only falls, so a sentence that is this far behind will not catch up.
            longest = length + GUIDED_HORIZON if guide else MAX_WORDS + 1
            hopeful = scores / longest**length_power + LIKENESS_AT_END * likeness > best_scores[owners]
            live = kept[(~ends & hopeful)[kept]]
            if not len(live):
                break
            rows, words, scores, owners, said, meanings = (
                column[live] for column in (rows, words, scores, owners, said, meanings)
            )
            trail.append((rows, words, probabilities[rows, words], probabilities[:, self._term_ids][rows]))
            hidden, cell = hidden[:, rows], cell[:, rows]
        return [_trace_back(trail[:length], row) for length, row in best_ends]

    def _continuations(
        self, probabilities: np.ndarray, owners: np.ndarray, said: np.ndarray, beam: int, guide: Guide | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `beam` best words that each row may go on with, as rows, words and their probabilities."""
        every_row, length = np.arange(len(said)), said.shape[1]
        if length == MAX_WORDS:
            return every_row, np.full(len(said), END), probabilities[:, END]
        part = int(length >= OPENING_WORDS)
        open_words = probabilities * (guide.factors[owners, part] if guide else 1)
        if guide:
            open_words[every_row[:, None, None], self._repeats[said]] = -1
            last = np.full(len(said), END)
            for words in said.T:  # a number governs the noun after its colours too
                last = np.where(self._is_number[last] & self._is_colour[words], last, words)
            for previous, barred in self._barred_after.items():
                open_words[np.ix_(last == previous, barred)] = -1
        open_words[:, [UNKNOWN] if length else [UNKNOWN, END]] = -1
        choices, weights = np.empty((len(said), beam), int), np.empty((len(said), beam), np.float32)
        for column in range(beam):  # for a narrow beam, much quicker than a partial sort
            choices[:, column] = best = open_words.argmax(axis=1)
            weights[:, column] = open_words[every_row, best]
            open_words[every_row, best] = -1
        is_open = weights >= 0
        return is_open.nonzero()[0], choices[is_open], weights[is_open]

    @cached_property
    def _barred_after(self) -> dict[int, np.ndarray]:
        """What cannot follow an article, a number or the start: "a apple", "a stars", "two kitten"."""
        words, nouns, kinds = self._vocabulary.words, self._vocabulary.nouns, Nouns().kinds
        plural = np.array([word in nouns and is_plural(word) and word != "sports" for word in words])
        articles = np.array(list(map(article_for, words)))
        one_being = ~plural & [
            bool(kinds(word) & BEINGS) and not has_role(word, "attributive") for word in words
        ]
        barred = {article: plural | (articles != article) for article in ("a", "an")}
        barred.update(dict.fromkeys((words[END], *NUMBERS), one_being))
        indices = self._vocabulary.indices
        return {indices[word]: np.flatnonzero(own) for word, own in barred.items() if word in indices}

    @cached_property
    def _is_number(self) -> np.ndarray:
        return np.array([word in NUMBERS for word in self._vocabulary.words])

    @cached_property
    def _is_colour(self) -> np.ndarray:
        """With the "and" of "black and white"."""
        return np.array([word in colours() or word == "and" for word in self._vocabulary.words])

    @cached_property
    def _repeats(self) -> np.ndarray:
        """For each word, those that would repeat it, such as "dog" and "dogs", padded with UNKNOWN."""
        stems = list(map(content_stem, self._vocabulary.words))
        by_stem: dict[str | None, list[int]] = {}
        for index, stem in enumerate(stems):
            by_stem.setdefault(stem, []).append(index)
        by_stem[None] = [UNKNOWN]
        width = max(map(len, by_stem.values()))
        return np.array([by_stem[stem] + [UNKNOWN] * (width - len(by_stem[stem])) for stem in stems])


def _softmax(scores: np.ndarray) -> np.ndarray:
    """The net's `prob`. Caffe's layer takes one exponential at a time, which is a quarter of a step."""
    highest = scores.max(axis=1, keepdims=True)
    if not np.isfinite(highest).all():
        raise PysentiError("the LSTM's scores are not numbers; its weights do not suit these features")
    scores -= highest
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def _best_of_each(owners: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The places of each owner's `count` best scores, grouped by owner."""
    order = np.lexsort((-scores, owners))
    return order[np.arange(len(order)) - np.searchsorted(owners[order], owners[order]) < count]


def _trace_back(trail: list[tuple], row: int) -> Sentence:
    steps = []
    for parents, *columns in reversed(trail):
        steps.append([column[row] for column in columns])
        row = parents[row]
    return Sentence(*map(np.array, zip(*reversed(steps))))
