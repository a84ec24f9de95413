"""Table 1's baseline: a bag of SIFT words and an RGB histogram, under a linear SVM."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, Sequence

import cv2
import numpy as np
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.svm import LinearSVC

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.base.progress import note, progress_bar
from pysenti.experiments.fine_tuning import STORED_SIZE
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.shin.classifiers.experiment import accuracy_figures
from pysenti.photos.decoding import UnreadablePhoto, load_ahead, load_pixels

# The paper gives none of these.
VISUAL_WORDS = 1000
KEYPOINTS = 300
CODEBOOK_PHOTOS = 500
COLOUR_LEVELS = 4
PENALTIES = (0.01, 0.1, 1.0)  # the SVM's C, chosen on the validation photos


def run_sift(dataset: LabelledPhotos, out: Path, seed: int) -> dict[str, Any]:
    codebook = _learn_codebook(list(dataset.splits["train"]), seed)
    photos, features = {}, {}
    for split in filter(dataset.splits.get, dataset.splits):
        photos[split], features[split] = _histograms(list(dataset.splits[split]), codebook)
    # As for the network, a photo is a training example once for each of its labels.
    rows, labels = zip(
        *(
            (row, label)
            for row, photo in enumerate(photos["train"])
            for label in dataset.splits["train"][photo]
        )
    )
    if len(set(labels)) < 2:
        raise PysentiError("an SVM needs training photos of two classes or more")
    examples = features["train"][list(rows)]
    penalties = PENALTIES if "val" in photos else PENALTIES[-1:]
    machines = [
        LinearSVC(C=penalty, dual=True, random_state=seed).fit(examples, labels) for penalty in penalties
    ]
    if "val" in photos:
        truth = [dataset.splits["val"][photo][0] for photo in photos["val"]]
        machines.sort(key=lambda machine: -machine.score(features["val"], truth))
    margins = machines[0].decision_function(features["test"])
    scores = np.full((len(margins), len(dataset.classes)), -np.inf)
    scores[:, machines[0].classes_] = margins if margins.ndim == 2 else np.outer(margins, [-1, 1])
    return {"penalty": machines[0].C, **accuracy_figures(dataset, "test", photos["test"], scores, out)}


def _describe(photo: str) -> tuple[np.ndarray, np.ndarray]:
    """The photo's SIFT descriptors and its colour counts."""
    pixels = load_pixels(photo, STORED_SIZE)
    _, descriptors = cv2.SIFT.create(KEYPOINTS).detectAndCompute(pixels, None)
    colours = cv2.calcHist([pixels], [0, 1, 2], None, [COLOUR_LEVELS] * 3, [0, 256] * 3)
    return np.zeros((0, 128), np.float32) if descriptors is None else descriptors, colours.ravel()


def _described(photos: Sequence[str], report: bool) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    with progress_bar("SIFT", len(photos), "photos") as bar:
        for photo, outcome in load_ahead(_describe, photos):
            bar.update()
            if not isinstance(outcome, UnreadablePhoto):
                yield (photo, *outcome)
            elif report:
                note(f"Skipped {outcome}")


def _learn_codebook(photos: list[str], seed: int) -> np.ndarray:
    sample = [
        photos[index] for index in np.random.RandomState(seed).permutation(len(photos))[:CODEBOOK_PHOTOS]
    ]
    found = [descriptors for _, descriptors, _ in _described(sample, report=False) if len(descriptors)]
    if not found:
        raise PysentiError("no training photo is readable and has SIFT keypoints")
    descriptors = np.concatenate(found)
    means = MiniBatchKMeans(min(VISUAL_WORDS, len(descriptors)), batch_size=4096, n_init=1, random_state=seed)
    return means.fit(descriptors).cluster_centers_


def _histograms(photos: Sequence[str], codebook: np.ndarray) -> tuple[list[str], sparse.csr_matrix]:
    """Each half is the square root of its shares, which gives both the same length."""

    def histogram(descriptors: np.ndarray, colours: np.ndarray) -> np.ndarray:
        nearest = pairwise_distances_argmin(descriptors, codebook) if len(descriptors) else np.zeros(0, int)
        halves = (np.bincount(nearest, minlength=len(codebook)), colours)
        return np.concatenate([np.sqrt(counts / max(counts.sum(), 1)) for counts in halves])

    readable, blocks = [], []
    for batch in batches(_described(photos, report=True), 256):
        readable += [photo for photo, _, _ in batch]
        blocks.append(
            sparse.csr_matrix([histogram(descriptors, colours) for _, descriptors, colours in batch])
        )
    if not blocks:
        raise PysentiError(f"none of {len(photos):,} photos could be read")
    return readable, sparse.vstack(blocks, format="csr")
