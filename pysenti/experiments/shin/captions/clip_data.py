"""The data of a run on CLIP's features, whose LSTM learns from photos and from sentences alone."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from pysenti.analysis.feature_file import write_features
from pysenti.base.errors import PysentiError
from pysenti.captioning.dataset import CaptionDataset, CaptionedPhoto
from pysenti.captioning.memory import MEMORY
from pysenti.captioning.phrasing import PHRASING_FILE
from pysenti.encoders.encoder import Encoder
from pysenti.experiments.run_folder import RunFolder
from pysenti.experiments.shin.captions.memory import fit_memory
from pysenti.experiments.shin.captions.net import time_steps
from pysenti.experiments.shin.captions.records import write_caption_lmdb
from pysenti.formats.blobs import write_weights
from pysenti.formats.nets import find_layer
from pysenti.formats.schema import Message
from pysenti.models.folder import write_network

WORD_DEVIATION = 0.1  # of the word vectors at the start


def write_clip_data(run: RunFolder, dataset: CaptionDataset, encoder: Encoder, net: Message) -> None:
    """The memory, the LMDBs, the starting word vectors, and the features that are scored."""
    seed, vocabulary = run.record["seed"], dataset.vocabulary
    photos, rows = {}, {}
    for split, listed in dataset.splits.items():
        photos[split], rows[split] = _readable(listed, encoder)
    examples = [*(photo.captions for photo in photos["train"]), *dataset.texts]
    memory = fit_memory(rows["train"], examples, vocabulary, seed)
    write_network(run.path, MEMORY, memory.network)
    memory.phrasing.save(run.path / PHRASING_FILE)
    # Each record has features of its own.
    sentences = [CaptionedPhoto(row, str(row), (text,)) for row, text in enumerate(memory.sentences)]
    inputs = {
        "train": (sentences, memory.training_features(encoder.engine)),
        "val": (photos["val"], memory.features(rows["val"], encoder.engine)),
    }
    for split, (captioned, meanings) in inputs.items():
        named = (([one.path], meaning[None]) for one, meaning in zip(captioned, meanings))
        write_caption_lmdb(run.path / f"{split}_lmdb", captioned, named, vocabulary, 1, time_steps(net), seed)
    for split in ("val", "test"):
        write_features(run.path / f"{split}_features.npy", [([p.path for p in photos[split]], rows[split])])
    width = find_layer(net, "embed_word").embed_param.num_output
    vectors = _word_vectors(memory.network.weights["word_meanings"][0][:, :width], seed)
    write_weights(run.start, {"embed_word": [vectors]}, name=net.name)


def _readable(photos: Sequence[CaptionedPhoto], encoder: Encoder) -> tuple[list[CaptionedPhoto], np.ndarray]:
    rows = dict(encoder.readable([photo.path for photo in photos]))
    kept = [photos[index] for index in rows]
    if photos and not kept:
        raise PysentiError(f"none of {len(photos):,} photos could be read")
    return kept, np.array(list(rows.values()), np.float32).reshape(len(kept), encoder.size)


def _word_vectors(meanings: np.ndarray, seed: int) -> np.ndarray:
    """All of one length. A word with no meaning gets a random one."""
    vectors = meanings + np.random.RandomState(seed).normal(0, 1e-5, meanings.shape)
    return (WORD_DEVIATION * vectors / vectors.std(axis=1, keepdims=True)).astype(np.float32)
