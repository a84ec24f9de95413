"""Labels in other languages to rows in CLIP's space, whose own text side reads only English."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping, Sequence

import numpy as np
from safetensors.numpy import load_file

from pysenti.encoders.text import cached_rows

MAP = Path(__file__).parents[1] / "shipped" / "languages" / "map.safetensors"


def meanings(texts: Sequence[str]) -> np.ndarray:
    """The multilingual MiniLM's rows, of length 1, in which a phrase lies near its translations."""
    return cached_rows(texts, "multilingual", "multilingual_model", "fp32")


def embed_foreign(texts: Sequence[str]) -> np.ndarray:
    return mapped(meanings(texts), load_file(MAP))


def mapped(rows: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """One hidden layer gives the direction in which each text lies from the centre of CLIP's texts."""
    weight = {name: values.astype(np.float32) for name, values in weights.items()}
    hidden = np.maximum(rows @ weight["hidden.weight"].T + weight["hidden.bias"], 0)
    away = hidden @ weight["out.weight"].T + weight["out.bias"]
    # An unsure answer lies near the centre, and would suit every photo. So all go the usual distance.
    away *= weight["distance"] / np.linalg.norm(away, axis=1, keepdims=True)
    rows = weight["centre"] + away
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
