"""Ranking photos by the cosine between their CLIP features and those of a sentence or another photo."""

from __future__ import annotations

import heapq
from typing import Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.encoders.backbones import backbone_cnn
from pysenti.encoders.encoder import Encoder
from pysenti.encoders.text import embed_texts
from pysenti.engines import choose_engine
from pysenti.photos.decoding import Photo, UnreadablePhoto


def clip_encoder(engine: str | None, gpu: str | int | None, precision: str) -> Encoder:
    """That of the shipped models, so that it finds the features that they have cached."""
    chosen = choose_engine(engine, gpu, precision, "classes")
    return Encoder([backbone_cnn("clip")], None, chosen)


def query_row(encoder: Encoder, text: str | None, like: Photo | None) -> np.ndarray:
    if like is not None:
        (row,) = encoder.cached([like])
        if isinstance(row, UnreadablePhoto):
            raise row
        return row
    if not isinstance(text, str) or not text.strip():
        raise PysentiError(f"a search needs words or a photo to look for, not {text!r:.60}")
    return embed_texts([text])[0]


def best_matches(
    encoder: Encoder, query: np.ndarray, photos: Sequence[Photo], top: int
) -> tuple[list[tuple[int, float]], int]:
    """The indices and scores of the best photos, best first, and the number of unreadable ones."""
    if top < 1:
        raise PysentiError(f"top must be 1 or more, not {top}")
    unreadable = len(photos)

    def scores() -> Iterator[tuple[int, float]]:
        nonlocal unreadable
        for index, row in encoder.readable(photos, "Searching"):
            unreadable -= 1
            # Rows have length 1 only as nearly as the precision allows.
            yield index, round(float(row @ query / np.sqrt((row @ row) * (query @ query))), 6)

    best = heapq.nlargest(top, scores(), key=lambda match: match[1])
    return best, unreadable
