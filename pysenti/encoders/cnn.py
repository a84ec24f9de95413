"""A network that looks at photos, with its way of preparing them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint
from pysenti.engines import Engine
from pysenti.formats.nets import cut
from pysenti.formats.network import Network
from pysenti.formats.schema import Message
from pysenti.formats.shapes import Shape, blob_shapes
from pysenti.photos.decoding import MAX_PIXELS, Preprocessing, open_upright

# Caffe's classic nets all use these two names.
USUAL_FEATURES = "fc7"
USUAL_TRUNK = "pool5"  # the last blob that fine-tuning from fc6 leaves as it was
CALIBRATION_PHOTOS = Path(__file__).parent.with_name("shipped") / "calibration" / "photos.jpg"

Transform = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Cnn:
    network: Network
    preprocessing: Preprocessing
    stated_blob: str | None = None

    @staticmethod
    def fed_with_photos(net: Message, crop: int, blob: str) -> Message:
        """The layers up to the blob, with an Input layer for one photo in place of the net's first layer."""
        if not net.layer or not net.layer[0].top:
            raise PysentiError("it does not start with an input or a data layer")
        return cut(net, {net.layer[0].top[0]: (1, 3, crop, crop)}, [blob])

    @property
    def input_blob(self) -> str:
        return self.network.net.layer[0].top[0]

    @property
    def blob(self) -> str:
        """Its features: the stated blob, or else fc7, or else what the last layer with weights reads."""
        layers = self.network.net.layer
        if self.stated_blob or any(USUAL_FEATURES in layer.top for layer in layers):
            return self.stated_blob or USUAL_FEATURES
        inputs = [layer.bottom[0] for layer in layers if layer.name in self.network.weights]
        return inputs[-1] if inputs else USUAL_FEATURES

    @property
    def frozen_blob(self) -> str:
        """Where fine-tuning starts, so what it can cache: pool5, or the features of a net that has none."""
        return USUAL_TRUNK if self.leads_through(USUAL_TRUNK, self.blob) else self.blob

    def shape(self, blob: str) -> Shape:
        """For one photo, with no batch axis."""
        return blob_shapes(cut(self.network.net, self.one_photo(), [blob]))[blob][1:]

    def leads_through(self, middle: str, end: str) -> bool:
        """Whether every way from the photo to the blob `end` passes the blob `middle`."""
        try:
            cut(self.network.net, {middle: ()}, [end])
        except PysentiError:
            return False
        return True

    def identity(self, blob: str, method: Callable[[], Any] = hashlib.sha256) -> str:
        """Equal for two CNNs that compute this blob alike from a photo. Run folders store it."""
        view = self.preprocessing
        mean = hashlib.sha256(view.mean.astype(np.float32).tobytes()).hexdigest()
        layers = self.network.between(self.one_photo(), [blob]).checksum(method)
        return fingerprint(view.resize, view.crop, mean, layers, *self.unusual_preprocessing().items())

    def unusual_preprocessing(self) -> dict[str, Any]:
        """The settings that differ from those of Caffe's Data layer."""
        names = ("interpolation", "fit", "colour_profiles")
        settings = {name: getattr(self.preprocessing, name) for name in names}
        return {name: value for name, value in settings.items() if value != getattr(Preprocessing, name)}

    def part(self, engine: Engine, end: str, start: str | None = None) -> Transform:
        """The function from a batch of `start` (by default, of preprocessed photos) to a batch of `end`."""
        first = start or self.input_blob
        if first == end:
            return lambda batch: batch
        examples = None if start else self._examples
        run = engine.load(self.network, {first: (1, *self.shape(first))}, [end], examples)
        return lambda batch: run({first: batch})[end]

    def followed_by(self, head: Network) -> Cnn:
        """One net from the photo to the end of a head, whose Input layer takes this CNN's features."""
        encoder = self.network.between(self.one_photo(), [self.blob])
        head_input, *head_layers = head.net.layer
        encoder.net.layer.add(name="to head", type="Split", bottom=[self.blob], top=head_input.top)
        encoder.net.layer.extend(head_layers)
        return replace(self, network=Network(encoder.net, {**encoder.weights, **head.weights}))

    def one_photo(self) -> dict[str, Shape]:
        return {self.input_blob: (1, 3, self.preprocessing.crop, self.preprocessing.crop)}

    def _examples(self) -> np.ndarray:
        column = np.asarray(open_upright(CALIBRATION_PHOTOS, MAX_PIXELS))
        photos = np.split(column, len(column) // column.shape[1])
        return np.stack([self.preprocessing(photo) for photo in photos])
