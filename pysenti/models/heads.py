"""Heads: the small nets of a model folder that turn rows of features into answers."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Callable, Dict, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.engines import Engine
from pysenti.formats.shapes import Shape, blob_shapes
from pysenti.models.folder import SHIPPED_BANK, ModelFolder

INPUT_BLOB = "features"
Head = Callable[[np.ndarray], Dict[str, np.ndarray]]


def head_shapes(model: ModelFolder, name: str) -> dict[str, Shape]:
    """The shape of each blob of NAME.prototxt, with no batch axis."""
    return {blob: shape[1:] for blob, shape in blob_shapes(model.head_net(f"{name}.prototxt")).items()}


def load_head(model: ModelFolder, name: str, outputs: Sequence[str], engine: Engine) -> Head:
    """It runs in fp32, which costs little beside the encoder. A value that is not a number is an error."""
    engine = replace(engine, precision="fp32")
    if model.path == SHIPPED_BANK:
        return _shipped_head(name, tuple(outputs), engine)
    return _load(model, name, outputs, engine)


@lru_cache(maxsize=4)
def _shipped_head(name: str, outputs: tuple[str, ...], engine: Engine) -> Head:
    """The shipped captioner asks the shipped bank too, so `describe` would load it twice."""
    return _load(ModelFolder.open(SHIPPED_BANK), name, outputs, engine)


def _load(model: ModelFolder, name: str, outputs: Sequence[str], engine: Engine) -> Head:
    network, path = model.network(f"{name}.prototxt", f"{name}.caffemodel"), model.path / f"{name}.prototxt"
    shape = blob_shapes(network.net).get(INPUT_BLOB, ())
    with about(path):
        run = engine.load(network, {INPUT_BLOB: shape}, outputs)

    def head(features: np.ndarray) -> dict[str, np.ndarray]:
        if features.shape[1:] != shape[1:]:
            raise PysentiError(f"{path}: it takes features of shape {shape[1:]}, not {features.shape[1:]}")
        blobs = run({INPUT_BLOB: features})
        for blob, values in blobs.items():
            if not np.isfinite(values).all():
                raise PysentiError(
                    f"{path}: its '{blob}' is not a number; the weights do not suit these features"
                )
        return blobs

    return head
