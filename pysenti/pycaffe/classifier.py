"""`caffe.Classifier`: a deploy net that resizes, crops and scores images."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from pysenti.formats.schema import TEST
from pysenti.pycaffe import io
from pysenti.pycaffe.net import Net


class Classifier(Net):
    def __init__(
        self,
        model_file: str,
        pretrained_file: str,
        image_dims: Sequence[int] | None = None,
        mean: np.ndarray | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
    ) -> None:
        super().__init__(model_file, pretrained_file, TEST)
        name, shape = self.inputs[0], self.blobs[self.inputs[0]].shape
        self.transformer = io.Transformer({name: shape})
        settings = {
            "transpose": (2, 0, 1),
            "mean": mean,
            "input_scale": input_scale,
            "raw_scale": raw_scale,
            "channel_swap": channel_swap,
        }
        for setting, value in settings.items():
            if value is not None:
                getattr(self.transformer, f"set_{setting}")(name, value)
        self.crop_dims = np.array(shape[2:])
        self.image_dims = self.crop_dims if image_dims is None else image_dims

    def predict(self, inputs: Sequence[np.ndarray], oversample: bool = True) -> np.ndarray:
        """A row of scores for each image: the mean over ten crops, or those of the centre crop."""
        name, images = self.inputs[0], (io.resize_image(image, self.image_dims) for image in inputs)
        chosen = slice(None) if oversample else slice(4, 5)
        crops = (crop for image in images for crop in io.oversample([image], self.crop_dims)[chosen])
        batch = np.array([self.transformer.preprocess(name, crop) for crop in crops])
        scores = self.forward_all(None, **{name: batch})[self.outputs[0]]
        return scores.reshape(len(inputs), 10, -1).mean(1) if oversample else scores
