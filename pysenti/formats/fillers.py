"""Which filler gives each of a layer's blobs its first values."""

from __future__ import annotations

from pysenti.formats.schema import CLASSES, Message

FILLER_TYPES = ("constant", "gaussian", "uniform", "xavier", "msra")
SETTINGS = {
    "Bias": "bias_param",
    "Convolution": "convolution_param",
    "Embed": "embed_param",
    "InnerProduct": "inner_product_param",
    "LSTM": "recurrent_param",
    "Scale": "scale_param",
}


def filler_of(layer: Message, index: int) -> Message:
    constant = CLASSES["FillerParameter"]
    if layer.type not in SETTINGS:
        return constant(value=0)
    settings = getattr(layer, SETTINGS[layer.type])
    if layer.type == "Bias":
        return settings.filler
    if index == 1 or (layer.type == "Scale" and len(layer.bottom) == 2):
        return settings.bias_filler
    if layer.type == "Scale":
        return settings.filler if settings.HasField("filler") else constant(value=1)
    return settings.weight_filler
