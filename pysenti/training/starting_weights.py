"""Which layers start from a caffemodel and which start fresh. Caffe itself says so only deep in its log."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from pysenti.base.errors import PysentiError, about
from pysenti.base.progress import note
from pysenti.formats.blobs import Weights, read_weights
from pysenti.formats.network import match_weights
from pysenti.formats.params import learnables
from pysenti.formats.shapes import ShapedLayer


def starting_weights(shaped: Sequence[ShapedLayer], paths: Sequence[Path], allow_fresh: bool) -> Weights:
    """Later files win, as in Caffe."""
    weights: Weights = {}
    for path in paths:
        saved = read_weights(path)
        with about(path):
            matched = match_weights(shaped, saved)
            if not matched:
                raise PysentiError(f"none of its layers ({', '.join(saved)}) is in the net")
        weights.update(matched)
        note(f"Copied from {path}: {', '.join(matched)}")
        if len(matched) < len(saved):
            note(f"Not used from {path}: {', '.join(name for name in saved if name not in matched)}")
    blobs = learnables(shaped)
    fresh = {blob.users[0][0]: None for blob in blobs if not any(name in weights for name, _ in blob.users)}
    if fresh:
        note(f"Starting fresh: {', '.join(fresh)}")
    below = _layers_below(shaped, weights)
    trunk = [name for name in fresh if name in below]
    if trunk and not allow_fresh:
        raise PysentiError(
            f"{paths[-1]}: it has no weights for {', '.join(trunk)}, so random values would feed layers that "
            "were copied. Check the names, or add --allow-fresh (with make, ALLOW_FRESH=yes)"
        )
    return weights


def _layers_below(shaped: Sequence[ShapedLayer], copied: Weights) -> set[str]:
    feeding: set[str] = set()
    below = set()
    for layer in (step.layer for step in reversed(shaped)):
        if feeding.intersection(layer.top):
            below.add(layer.name)
        if layer.name in below or layer.name in copied:
            feeding.update(layer.bottom)
    return below
