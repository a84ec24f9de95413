"""The weights of prototxt/caption_memory.prototxt, and the features that it gives the training examples.

An example is a photo with its captions, or sentences about one photo that we do not have.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Sequence

import numpy as np
from scipy import linalg, sparse

from pysenti.base.batching import batches
from pysenti.captioning.vocabulary import END, Vocabulary, caption_words, join_words
from pysenti.encoders.text import embed_texts
from pysenti.engines import Engine
from pysenti.formats.nets import find_layer
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.shapes import blob_shapes

MAX_EXAMPLES = 50_000  # in the memory, which every photo is compared with
MAX_MEANINGS = 10_000  # rarer words get none, since the fit takes the square of this in memory
ROWS_AT_ONCE, ROWS_IN_MEMORY = 500, 20_000
# These were chosen on Flickr8k's dev list.
SUBJECT_SHARE = 0.5  # of how the photos' captions differ from all sentences: this much is in the photos too
# Training blurs the memory's likeness, and most for a sentence, whose neighbours are closest.
PHOTO_LIKENESS, TEXT_LIKENESS = 2 / 3, 0.4


@dataclass(frozen=True, eq=False)
class FittedMemory:
    network: Network
    texts: np.ndarray  # for each example, the mean of its projected sentences
    places: np.ndarray  # for each example, its row in the memory, or -1

    def features(self, photos: np.ndarray, engine: Engine) -> np.ndarray:
        """The LSTM's input for photos that are not among the examples."""
        recall = engine.load(self.network, {"features": (1, photos.shape[1])}, ["meaning"])
        parts = (recall({"features": np.stack(part)})["meaning"] for part in batches(photos, ROWS_AT_ONCE))
        return np.array([row.ravel() for part in parts for row in part])

    def training_features(self, photos: np.ndarray, engine: Engine) -> np.ndarray:
        """What the LSTM learns each example from: first those with `photos`, and then the others.

        No example recalls itself, since a new photo will not find its own captions in the memory.
        """
        shapes = blob_shapes(self.network.net)
        compare = engine.load(self.network, {"projected": shapes["projected"]}, ["own", "likeness"])
        mix = engine.load(self.network, {name: shapes[name] for name in ("own", "likeness")}, ["meaning"])
        weight, bias = self.network.weights["project"]
        rows = np.concatenate([photos @ weight.T + bias, self.texts[len(photos) :]]).astype(np.float32)
        parts = []
        for numbers in map(np.array, batches(range(len(rows)), ROWS_AT_ONCE)):
            blobs, places = compare({"projected": rows[numbers]}), self.places[numbers]
            blobs["likeness"] *= np.where(numbers < len(photos), PHOTO_LIKENESS, TEXT_LIKENESS)[:, None]
            blobs["likeness"][np.flatnonzero(places >= 0), places[places >= 0]] = -1000
            parts.append(mix(blobs)["meaning"].reshape(len(numbers), -1))
        return np.concatenate(parts)


def fit_memory(
    photos: np.ndarray, examples: Sequence[Sequence[str]], vocabulary: Vocabulary, seed: int
) -> FittedMemory:
    """`photos` has CLIP's features for the first examples."""
    net, random = packaged_net("caption_memory"), np.random.RandomState(seed)
    size = find_layer(net, "project").inner_product_param.num_output
    sentences = list(chain.from_iterable(examples))
    sample = embed_sentences([sentences[row] for row in random.permutation(len(sentences))[:ROWS_IN_MEMORY]])
    centre = sample.mean(axis=0)
    axes = _main_axes(sample - centre, size, random)
    rows = np.concatenate(
        [(embed_sentences(part) - centre) @ axes.T for part in batches(sentences, ROWS_IN_MEMORY)]
    )
    counts = np.array([len(example) for example in examples])
    texts = np.add.reduceat(rows, np.cumsum(counts) - counts) / counts[:, None]
    bias = SUBJECT_SHARE * texts[: len(photos)].mean(axis=0) - axes @ photos.mean(axis=0)

    kept = np.sort(random.permutation(len(examples))[:MAX_EXAMPLES])
    places = np.full(len(examples), -1)
    places[kept] = np.arange(len(kept))
    remembered = (texts[kept] / np.maximum(np.linalg.norm(texts[kept], axis=1, keepdims=True), 1e-6)).astype(
        "f4"
    )
    find_layer(net, "compare").inner_product_param.num_output = len(kept)
    find_layer(net, "word_meanings").embed_param.input_dim = len(vocabulary.words)
    weights = {
        "project": [axes, bias.astype(np.float32)],
        "compare": [remembered],
        "average": [remembered],
        "word_meanings": [_word_meanings(sentences, rows, vocabulary)],
    }
    return FittedMemory(Network(net, weights), texts, places)


def embed_sentences(sentences: Sequence[str]) -> np.ndarray:
    """As the LSTM would write them, so that capitals and full stops do not count as meaning."""
    return embed_texts([join_words(caption_words(sentence)) for sentence in sentences], "auto")


def _main_axes(rows: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Principal axes, turned at random so that dropout and rounding cost every direction the same."""
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -count:]
    return (np.linalg.qr(random.normal(size=(count, count)))[0] @ axes.T).astype(np.float32)


def _word_meanings(sentences: Sequence[str], rows: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """A ridge regression from the sentences' words to their rows. The start token is its intercept."""
    words = [[END, *vocabulary.encode(sentence)] for sentence in sentences]
    starts, flat = np.cumsum([0, *map(len, words)]), np.concatenate(words)
    shape = (len(sentences), len(vocabulary.words))
    counts = sparse.csr_matrix((np.ones(len(flat), np.float32), flat, starts), shape)[:, :MAX_MEANINGS]
    products = (counts.T @ counts + sparse.identity(counts.shape[1], np.float32)).toarray()
    meanings = np.zeros((shape[1], rows.shape[1]), np.float32)
    meanings[:MAX_MEANINGS] = linalg.cho_solve(linalg.cho_factor(products, overwrite_a=True), counts.T @ rows)
    return meanings
