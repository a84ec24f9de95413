"""The weights of prototxt/caption_memory.prototxt, and the features that it gives the training sentences.

An example is a photo with its captions, or sentences about one photo that we do not have.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Iterator, Sequence

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from pysenti.base.batching import batches
from pysenti.captioning.phrasing import Phrasing
from pysenti.captioning.vocabulary import END, Vocabulary, caption_words, join_words
from pysenti.encoders.text import embed_texts
from pysenti.engines import Engine
from pysenti.experiments.shin.captions.shared_space import fit_space, photo_share
from pysenti.experiments.shin.captions.typicality import typicality
from pysenti.formats.nets import find_layer
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.shapes import blob_shapes

MAX_EXAMPLES = 50_000  # in the memory, which every photo is compared with
MAX_MEANINGS = 10_000  # rarer words get none, since the fit takes the square of this in memory
ROWS_AT_ONCE, ROWS_IN_MEMORY = 500, 20_000
STRANGENESS = 1.1  # a photo of a new subject lies this much further from its captions than the dataset's do
SIMULATIONS = 2  # photos for each sentence that has none. With one, the LSTM learns that photo by heart.
# Values of the blob "style".
PHOTO_WORDING, ANY_WORDING, TEXT_WORDING = -1.0, 0.0, 1.0
TYPICAL = 0.85


@dataclass(frozen=True, eq=False)
class FittedMemory:
    network: Network
    phrasing: Phrasing
    places: np.ndarray  # for each example, its row in the memory, or -1
    # An entry for each training record:
    sentences: list[str]
    owners: np.ndarray  # its example
    photos: np.ndarray  # in the shared space, real or simulated
    styles: np.ndarray

    def features(self, photos: np.ndarray, engine: Engine) -> Iterator[np.ndarray]:
        """The LSTM's input for photos that are not among the examples."""
        recall = engine.load(self.network, {"features": (1, photos.shape[1])}, ["meaning"])
        for part in batches(photos, ROWS_AT_ONCE):
            yield from recall({"features": np.stack(part)})["meaning"]

    def training_features(self, engine: Engine) -> Iterator[np.ndarray]:
        """What the LSTM learns each record from.

        No example recalls itself, since a new photo will not find its own captions in the memory.
        """
        shapes = blob_shapes(self.network.net)
        compare = engine.load(self.network, {"projected": shapes["projected"]}, ["own", "likeness"])
        join = engine.load(
            self.network, {name: shapes[name] for name in ("own", "likeness", "style")}, ["meaning"]
        )
        for rows in map(np.array, batches(range(len(self.owners)), ROWS_AT_ONCE)):
            blobs, places = compare({"projected": self.photos[rows]}), self.places[self.owners[rows]]
            blobs["likeness"][np.flatnonzero(places >= 0), places[places >= 0]] = -1000
            yield from join({**blobs, "style": self.styles[rows]})["meaning"]


def fit_memory(
    photos: np.ndarray, examples: Sequence[Sequence[str]], vocabulary: Vocabulary, seed: int
) -> FittedMemory:
    """`photos` has CLIP's features for the first examples."""
    net, random = packaged_net("caption_memory"), np.random.RandomState(seed)
    size = find_layer(net, "project").inner_product_param.num_output
    sentences, counts = list(chain.from_iterable(examples)), np.array(list(map(len, examples)))
    owners = np.repeat(np.arange(len(examples)), counts)
    sample = embed_sentences([sentences[row] for row in random.permutation(len(sentences))[:ROWS_IN_MEMORY]])
    captions = np.concatenate(
        [_mean_embeddings(part) for part in batches(examples[: len(photos)], ROWS_IN_MEMORY // 5)]
    )
    wordings = np.array([len(set(example)) for example in examples])
    space = fit_space(photos, captions, wordings[: len(photos)], sample, size, seed)
    rows = np.concatenate(
        [space.of_texts(embed_sentences(part)) for part in batches(sentences, ROWS_IN_MEMORY)]
    )
    texts = photo_share(wordings) * _means(rows, counts)

    kept = np.sort(random.permutation(len(examples))[:MAX_EXAMPLES])
    places = np.full(len(examples), -1)
    places[kept] = np.arange(len(kept))
    directions, words = normalize(texts), list(map(vocabulary.encode, sentences))
    find_layer(net, "compare").inner_product_param.num_output = len(kept)
    find_layer(net, "word_meanings").embed_param.input_dim = len(vocabulary.words)
    weights = {
        "project": [np.ascontiguousarray(space.photo_axes.T), space.photo_bias],
        "compare": [directions[kept]],
        "average": [directions[kept]],
        "style": [np.zeros((2, size), np.float32), np.array([ANY_WORDING, TYPICAL], np.float32)],
        "word_meanings": [_word_meanings(words, rows, len(vocabulary.words))],
    }
    sources = np.where(owners < len(photos), PHOTO_WORDING, TEXT_WORDING)
    styles = np.column_stack([sources, typicality(words, owners, directions, kept)]).astype(np.float32)
    records = np.repeat(np.arange(len(owners)), np.where(owners < len(photos), 1, SIMULATIONS))
    seen = _sentence_photos(space.of_photos(photos), texts, owners[records], random)
    said = [sentences[record] for record in records]
    phrasing = Phrasing.of(words, vocabulary)
    return FittedMemory(Network(net, weights), phrasing, places, said, owners[records], seen, styles[records])


def embed_sentences(sentences: Sequence[str]) -> np.ndarray:
    """As the LSTM would write them, so that capitals and full stops do not count as meaning."""
    return embed_texts([join_words(caption_words(sentence)) for sentence in sentences], "auto")


def _mean_embeddings(examples: Sequence[Sequence[str]]) -> np.ndarray:
    return _means(embed_sentences(list(chain.from_iterable(examples))), np.array(list(map(len, examples))))


def _means(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(rows, np.cumsum(counts) - counts) / counts[:, None].astype(np.float32)


def _sentence_photos(
    photos: np.ndarray, texts: np.ndarray, owners: np.ndarray, random: np.random.RandomState
) -> np.ndarray:
    """A sentence with no photo gets one: its example's text, plus what some real photo has beyond its own."""
    unsaid = STRANGENESS * (photos - texts[: len(photos)])
    real, simulated = owners[owners < len(photos)], owners[owners >= len(photos)]
    return np.concatenate(
        [photos[real], texts[simulated] + unsaid[random.randint(len(photos), size=len(simulated))]]
    )


def _word_meanings(sentences: Sequence[Sequence[int]], rows: np.ndarray, vocabulary_size: int) -> np.ndarray:
    """A ridge regression from the sentences' words to their rows. The start token is its intercept."""
    words = [[END, *sentence] for sentence in sentences]
    starts, flat = np.cumsum([0, *map(len, words)]), np.concatenate(words)
    shape = (len(sentences), vocabulary_size)
    counts = sparse.csr_matrix((np.ones(len(flat), np.float32), flat, starts), shape)[:, :MAX_MEANINGS]
    products = (counts.T @ counts + sparse.identity(counts.shape[1], np.float32)).toarray()
    meanings = np.zeros((shape[1], rows.shape[1]), np.float32)
    meanings[:MAX_MEANINGS] = linalg.cho_solve(linalg.cho_factor(products, overwrite_a=True), counts.T @ rows)
    return meanings
