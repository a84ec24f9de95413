"""Networks that look at photos, and running several of them through their shared convolutions once."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from itertools import tee
from math import prod
from pathlib import Path
from typing import Callable, Iterable, Iterator, Sequence

import numpy as np

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint
from pysenti.encoders.backbones import BACKBONES, OXFORD_MEAN_BGR, TIMM_MEAN_BGR
from pysenti.engines import Engine
from pysenti.formats.blobs import read_caffemodel
from pysenti.formats.nets import cut
from pysenti.formats.network import Network
from pysenti.formats.shapes import Shape, blob_shapes
from pysenti.photos.decoding import (
    MAX_PIXELS,
    Photo,
    Preprocessing,
    UnreadablePhoto,
    load_ahead,
    load_pixels,
    open_upright,
)

FEATURE_BLOB = "fc7"
TRUNK_BLOB = "pool5"  # the last blob that fine-tuning from fc6 leaves as it was
CALIBRATION_PHOTOS = Path(__file__).parent.with_name("shipped") / "calibration" / "photos.jpg"
MIN_BATCH, MAX_BATCH, BATCH_BYTES = 8, 64, 300_000_000
VALUE_BYTES = {"fp32": 4, "bf16": 2, "int8": 1}
DESCRIBED_TOGETHER = 32  # photos: a step of the LSTM costs little more for these than for one
Transform = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Cnn:
    network: Network
    preprocessing: Preprocessing

    @property
    def input_blob(self) -> str:
        return self.network.net.layer[0].top[0]

    def shape(self, blob: str) -> Shape:
        """For one photo, with no batch axis."""
        return blob_shapes(cut(self.network.net, self.one_photo(), [blob]))[blob][1:]

    def passes_trunk(self, blob: str) -> bool:
        """Whether every way from the photo to the blob leads through pool5."""
        try:
            cut(self.network.net, {TRUNK_BLOB: ()}, [blob])
        except PysentiError:
            return False
        return True

    def identity(self, blob: str) -> str:
        """Equal for two CNNs that compute this blob alike from a photo."""
        settings = self.preprocessing
        mean = hashlib.sha256(settings.mean.astype(np.float32).tobytes()).hexdigest()
        layers = self.network.between(self.one_photo(), [blob]).checksum()
        return fingerprint(settings.resize, settings.crop, mean, layers)

    def part(self, engine: Engine, end: str, start: str | None = None) -> Transform:
        """The function from a batch of `start` (by default, of preprocessed photos) to a batch of `end`."""
        first = start or self.input_blob
        examples = None if start else self._examples
        run = engine.load(self.network, {first: (1, *self.shape(first))}, [end], examples)
        return lambda batch: run({first: batch})[end]

    def _examples(self) -> np.ndarray:
        column = np.asarray(open_upright(CALIBRATION_PHOTOS, MAX_PIXELS))
        photos = np.split(column, len(column) // column.shape[1])
        return np.stack([self.preprocessing(photo) for photo in photos])

    def one_photo(self) -> dict[str, Shape]:
        return {self.input_blob: (1, 3, self.preprocessing.crop, self.preprocessing.crop)}


def shares_trunk(cnns: Sequence[Cnn], blob: str) -> bool:
    """Whether all of them compute the blob from one and the same pool5."""
    return (
        all(cnn.passes_trunk(blob) for cnn in cnns) and len({cnn.identity(TRUNK_BLOB) for cnn in cnns}) == 1
    )


def backbone_cnn(name: str, weights_path: Path | None = None) -> Cnn:
    """A pretrained net that sees the whole photo: timm's, or a caffemodel such as Oxford's."""
    backbone = BACKBONES[name]
    path = weights_path or backbone.caffemodel()
    saved_name, weights = read_caffemodel(path)
    network = Network.checked(backbone.net(), weights, path)
    unused = [layer for layer in weights if layer not in network.weights]
    if unused:
        raise PysentiError(f"{path}: it has weights for {', '.join(unused)}, which {name} lacks")
    mean = TIMM_MEAN_BGR if saved_name.startswith("timm/") else OXFORD_MEAN_BGR
    return Cnn(network, Preprocessing(224, 224, np.array(mean, np.float32).reshape(3, 1, 1)))


@dataclass(frozen=True, eq=False)
class Encoder:
    """Photos to one blob of one or more CNNs, joined side by side."""

    cnns: Sequence[Cnn]
    blob: str
    engine: Engine

    @cached_property
    def identity(self) -> str:
        return fingerprint([cnn.identity(self.blob) for cnn in self.cnns], *self.engine.numerics)

    @cached_property
    def batch_size(self) -> int:
        """Large batches repay reading the weights of fully connected layers, and cost memory."""
        if self.engine.gpus:
            return MAX_BATCH
        nets = (cut(cnn.network.net, cnn.one_photo(), [self.blob]) for cnn, *_ in self._groups)
        values = sum(prod(shape) for net in nets for shape in blob_shapes(net).values())
        photos = BATCH_BYTES // (values * VALUE_BYTES[self.engine.precision])
        return min(MAX_BATCH, max(MIN_BATCH, photos // MIN_BATCH * MIN_BATCH))

    def __call__(self, photos: Iterable[Photo]) -> Iterator[np.ndarray | UnreadablePhoto]:
        """A row for each photo, in order, or its error."""
        views = [group[0].preprocessing for group in self._groups]

        def load(photo: Photo) -> list[np.ndarray]:
            pixels = {size: load_pixels(photo, size) for size in {view.resize for view in views}}
            return [view.of_pixels(pixels[view.resize]) for view in views]

        loaded = load_ahead(load, photos, ahead=2 * self.batch_size)
        for batch in batches((outcome for _, outcome in loaded), self.batch_size):
            readable = [outcome for outcome in batch if not isinstance(outcome, UnreadablePhoto)]
            rows = iter(self._forward([np.stack(view) for view in zip(*readable)]) if readable else [])
            yield from (outcome if isinstance(outcome, UnreadablePhoto) else next(rows) for outcome in batch)

    def results(
        self, photos: Iterable[Photo], describe: Callable[[np.ndarray], list[dict]]
    ) -> Iterator[dict]:
        """For each photo, `image` and either what `describe` makes of its row or `error`."""
        names, photos = tee(photos)
        for batch in batches(zip(names, self(photos)), max(self.batch_size, DESCRIBED_TOGETHER)):
            rows = [row for _, row in batch if not isinstance(row, UnreadablePhoto)]
            described = iter(describe(np.stack(rows)) if rows else [])
            for photo, row in batch:
                image = None if isinstance(photo, np.ndarray) else os.fspath(photo)
                rest = {"error": row.cause} if isinstance(row, UnreadablePhoto) else next(described)
                yield {"image": image, **rest}

    @cached_property
    def _groups(self) -> list[list[Cnn]]:
        """All the CNNs together if they share a trunk, and otherwise each alone."""
        # A second look at a close call needs the whole net.
        may_share = self.blob == FEATURE_BLOB or self.engine.precision != "int8"
        if len(self.cnns) > 1 and may_share and shares_trunk(self.cnns, self.blob):
            return [list(self.cnns)]
        return [[cnn] for cnn in self.cnns]

    @cached_property
    def _transforms(self) -> list[Transform]:
        if len(self._groups) == len(self.cnns):
            return [cnn.part(self.engine, self.blob) for cnn in self.cnns]
        trunk = self.cnns[0].part(self.engine, TRUNK_BLOB)
        heads = [cnn.part(self.engine, self.blob, start=TRUNK_BLOB) for cnn in self.cnns]

        def shared(batch: np.ndarray) -> np.ndarray:
            pooled = trunk(batch)
            return np.concatenate([head(pooled) for head in heads], axis=1)

        return [shared]

    def _forward(self, views: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([transform(view) for transform, view in zip(self._transforms, views)], axis=1)
