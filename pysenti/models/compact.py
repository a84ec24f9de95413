"""Weights in a half or a quarter of a caffemodel's size, for the models that travel in the package."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Collection

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_bytes
from pysenti.formats.blobs import Weights, read_weights

SUFFIX = ".safetensors"


def compact(caffemodel: Path, int8_layers: Collection[str] = ()) -> None:
    """Replace a caffemodel. Matrices take 16 bits a value or, in the named layers, 8 and a scale a row.

    A blob that layers share is stored once.
    """
    tensors: dict[str, np.ndarray] = {}
    stored: dict[str, np.ndarray] = {}
    shared = {}
    for layer, arrays in read_weights(caffemodel).items():
        for index, array in enumerate(arrays):
            name = f"{layer} {index}"
            if first := next((other for other in stored if np.array_equal(stored[other], array)), None):
                shared[name] = first
                continue
            stored[name] = array
            if array.ndim == 2 and layer in int8_layers:
                scale = np.maximum(np.abs(array).max(axis=1, keepdims=True), 1e-30) / 127
                tensors[name], tensors[f"{name}.scale"] = np.rint(array / scale).astype(np.int8), scale
            else:
                tensors[name] = array.astype(np.float16 if array.ndim > 1 else np.float32)
    write_bytes(caffemodel.with_suffix(SUFFIX), save(tensors, {"shared": json.dumps(shared)}))
    caffemodel.unlink()


def read_compact(path: Path) -> Weights:
    try:
        with safe_open(path, "np") as file:
            names, shared = file.keys(), json.loads(file.metadata()["shared"])
            arrays = {name: file.get_tensor(name).astype(np.float32) for name in names}
        for name in [name for name in arrays if name.endswith(".scale")]:
            arrays[name[: -len(".scale")]] *= arrays.pop(name)
        arrays.update({name: arrays[first] for name, first in dict(shared).items()})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise PysentiError(f"{path}: not a file of compact weights: {error}") from None
    weights: Weights = {}
    for name in sorted(arrays):
        weights.setdefault(name.rpartition(" ")[0], []).append(arrays[name])
    return weights
