"""A space in which a photo lies near its captions, fitted to CLIP's features of a dataset's photos.

The model is linear: a photo is a map of its captions' mean embedding, plus what they leave unsaid. The space
shrinks the directions in which photos leave most unsaid, such as light and framing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# These were chosen on Flickr8k's dev list and on model-captioned photos of OASIS and Twitter.
WORDING = 0.85  # how much of a sentence's embedding is its wording, for each part that is its photo
# The map stays near this multiple of the identity, so that it suits new subjects.
TEXT_GAIN, MAP_PENALTY = 0.5, 36.0
NOISE_FLOOR = 1e-3  # added to the variance of each direction
FEW_PHOTOS = 500  # far fewer than this say little about the directions


@dataclass(frozen=True, eq=False)
class SharedSpace:
    centre: np.ndarray  # of all sentences
    text_axes: np.ndarray
    photo_axes: np.ndarray
    photo_bias: np.ndarray

    def of_texts(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings - self.centre) @ self.text_axes

    def of_photos(self, features: np.ndarray) -> np.ndarray:
        return features @ self.photo_axes + self.photo_bias


def photo_share(counts: np.ndarray) -> np.ndarray:
    """How much of the mean of so many captions is their photo, as a column."""
    return (counts / (counts + WORDING)).astype(np.float32)[:, None]


def fit_space(
    photos: np.ndarray, captions: np.ndarray, counts: np.ndarray, sentences: np.ndarray, size: int, seed: int
) -> SharedSpace:
    """`captions` has the mean embedding of each photo's `counts` captions. `sentences` is a sample of all."""
    centre, identity = sentences.mean(axis=0), np.eye(photos.shape[1])
    said = photo_share(counts) * (captions - centre)
    texts, seen = said - said.mean(axis=0), photos - photos.mean(axis=0)
    text_map = TEXT_GAIN * identity + np.linalg.solve(
        texts.T @ texts + MAP_PENALTY * identity, texts.T @ (seen - TEXT_GAIN * texts)
    )
    unsaid = seen - texts @ text_map
    variances, directions = np.linalg.eigh(unsaid.T @ unsaid / (len(photos) + FEW_PHOTOS))
    whitening = directions / np.sqrt(variances + NOISE_FLOOR)
    photo_axes = whitening @ _main_axes((sentences - centre) @ (text_map @ whitening), size, seed)
    photo_bias = (said.mean(axis=0) @ text_map - photos.mean(axis=0)) @ photo_axes
    return SharedSpace(
        centre, *(part.astype(np.float32) for part in (text_map @ photo_axes, photo_axes, photo_bias))
    )


def _main_axes(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Principal axes, turned at random so that dropout and rounding cost every direction the same."""
    turn = np.linalg.qr(np.random.RandomState(seed).normal(size=(count, count)))[0]
    return np.linalg.eigh(rows.T @ rows)[1][:, -count:] @ turn
