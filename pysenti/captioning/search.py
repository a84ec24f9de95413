"""Batched beam search over the LSTM. A beam of 1 is greedy search."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.captioning.vocabulary import END, UNKNOWN, Vocabulary
from pysenti.engines import Engine
from pysenti.formats.network import Network
from pysenti.formats.shapes import blob_shapes

MAX_WORDS = 20
MAX_BEAM = 100
PHOTOS_AT_ONCE = 128  # more would leave the cache, and memory would grow with the job
STEP_INPUTS = ("words", "photo", "hidden_before", "cell_before")
STEP_OUTPUTS = ("scores", "hidden_after", "cell_after")


@dataclass(frozen=True)
class Sentence:
    """Each array has an entry for each word, taken at the step that gave the word."""

    words: np.ndarray
    probabilities: np.ndarray
    term_probabilities: np.ndarray  # words x V_senti, in the order of `Vocabulary.terms`


class Decoder:
    def __init__(self, network: Network, vocabulary: Vocabulary, engine: Engine) -> None:
        shapes = blob_shapes(network.net)
        self._embed_photo = engine.load(network, {"features": shapes.get("features", ())}, ["photo"])
        self._step = engine.load(network, {name: shapes.get(name, ()) for name in STEP_INPUTS}, STEP_OUTPUTS)
        if shapes["scores"][-1] != len(vocabulary.words):
            raise PysentiError(
                f"the net knows {shapes['scores'][-1]} words, the vocabulary {len(vocabulary.words)}"
            )
        self._state_size = shapes["hidden_before"][-1]
        self._term_ids = np.array([vocabulary.indices[term] for term in vocabulary.terms], int)

    def search(self, features: np.ndarray, beam: int, length_power: float) -> list[Sentence]:
        """For each photo, the finished sentence with the best log probability / length ** length_power.

        At each step the `beam` best continuations are kept; those among them that end are set aside.
        """
        parts = map(np.stack, batches(features, PHOTOS_AT_ONCE))
        return [sentence for part in parts for sentence in self._search(part, beam, length_power)]

    def _search(self, features: np.ndarray, beam: int, length_power: float) -> list[Sentence]:
        photos = self._embed_photo({"features": features})["photo"]
        best_scores = np.full(len(photos), -np.inf)
        best_ends = np.zeros((len(photos), 2), int)  # a step, and a row in it
        # One row a live sentence, grouped by photo.
        owners, scores = np.arange(len(photos)), np.zeros(len(photos))
        words = np.full(len(photos), END)
        hidden = cell = np.zeros((1, len(photos), self._state_size), np.float32)
        trail = []
        for length in range(MAX_WORDS + 1):
            inputs = (words[None].astype(np.float32), photos[owners], hidden, cell)
            outputs = self._step(dict(zip(STEP_INPUTS, inputs)))
            probabilities = _softmax(outputs["scores"][0])
            rows, words, scores = _best_continuations(probabilities, owners, scores, beam, length)
            owners, ends = owners[rows], words == END
            for row, owner, score in zip(
                rows[ends], owners[ends], scores[ends] / (length + 1) ** length_power
            ):
                if score > best_scores[owner]:
                    best_scores[owner], best_ends[owner] = score, (length, row)
            # A score only falls, so this is the most that a sentence can still reach.
            live = ~ends & (scores / (MAX_WORDS + 1) ** length_power > best_scores[owners])
            rows, words, scores, owners = rows[live], words[live], scores[live], owners[live]
            if not len(rows):
                break
            trail.append((rows, words, probabilities[rows, words], probabilities[:, self._term_ids][rows]))
            hidden, cell = outputs["hidden_after"][:, rows], outputs["cell_after"][:, rows]
        return [_trace_back(trail[:length], row) for length, row in best_ends]


def _softmax(scores: np.ndarray) -> np.ndarray:
    """The net's `prob`. Caffe's layer takes one exponential at a time, which is a quarter of a step."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def _best_continuations(
    probabilities: np.ndarray, owners: np.ndarray, scores: np.ndarray, beam: int, length: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `beam` best (row, word, score) of each photo."""
    every_row = np.arange(len(owners))
    if length == MAX_WORDS:
        choices = np.full((len(owners), 1), END)
    else:
        open_words = probabilities.copy()
        open_words[:, [UNKNOWN] if length else [UNKNOWN, END]] = -1
        choices = np.empty((len(owners), min(beam, probabilities.shape[1] - 1 - (not length))), int)
        for column in choices.T:  # for a narrow beam, much quicker than a partial sort
            column[:] = open_words.argmax(axis=1)
            open_words[every_row, column] = -1
    rows, words = every_row.repeat(choices.shape[1]), choices.ravel()
    totals = scores[rows] + np.log(np.maximum(probabilities[rows, words], 1e-37), dtype=float)
    order = np.lexsort((-totals, owners[rows]))
    sorted_owners = owners[rows[order]]
    kept = order[np.arange(len(order)) - np.searchsorted(sorted_owners, sorted_owners) < beam]
    return rows[kept], words[kept], totals[kept]


def _trace_back(trail: list[tuple], row: int) -> Sentence:
    steps = []
    for parents, *columns in reversed(trail):
        steps.append([column[row] for column in columns])
        row = parents[row]
    return Sentence(*map(np.array, zip(*reversed(steps))))
