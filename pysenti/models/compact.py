"""Weights in a half or a quarter of a caffemodel's size, for the models that travel in the package."""

from __future__ import annotations

from pathlib import Path
from typing import Collection

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_bytes
from pysenti.formats.blobs import Weights, read_weights

SUFFIX = ".safetensors"


def compact(caffemodel: Path, int8_layers: Collection[str] = ()) -> None:
    """Replace a caffemodel. Matrices take 16 bits a value or, in the named layers, 8 and a scale a row."""
    tensors = {}
    for layer, arrays in read_weights(caffemodel).items():
        for index, array in enumerate(arrays):
            if array.ndim == 2 and layer in int8_layers:
                scale = np.maximum(np.abs(array).max(axis=1, keepdims=True), 1e-30) / 127
                tensors[f"{layer} {index}"] = np.rint(array / scale).astype(np.int8)
                tensors[f"{layer} {index}.scale"] = scale.astype(np.float32)
            else:
                tensors[f"{layer} {index}"] = array.astype(np.float16 if array.ndim > 1 else np.float32)
    write_bytes(caffemodel.with_suffix(SUFFIX), save(tensors))
    caffemodel.unlink()


def read_compact(path: Path) -> Weights:
    try:
        tensors = load_file(path)
    except (SafetensorError, TypeError) as error:
        raise PysentiError(f"{path}: not a file of weights: {error}") from None
    weights: Weights = {}
    for name in sorted(name for name in tensors if name[-1:].isdigit()):
        array, scale = tensors[name].astype(np.float32), tensors.get(f"{name}.scale")
        if scale is not None:
            if scale.shape != (*array.shape[:1], 1) or array.ndim != 2:
                raise PysentiError(f"{path}: '{name}' does not have one scale for each row")
            array *= scale
        weights.setdefault(name.rpartition(" ")[0], []).append(array)
    return weights
