"""Filling in prototxt/captioner.prototxt and clip_captioner.prototxt for a dataset."""

from __future__ import annotations

from pysenti.formats.nets import find_layer
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message


def captioner_net(feature_size: int, vocabulary_size: int, captions_per_record: int = 1) -> Message:
    net = packaged_net("captioner")
    find_layer(net, "fields").slice_param.slice_point[:] = [
        feature_size,
        feature_size + captions_per_record * time_steps(net),
    ]
    find_layer(net, "input").input_param.shape[0].dim[1] = feature_size
    for name in ("repeat_photo", "repeat_topic"):
        find_layer(net, name).tile_param.tiles = captions_per_record
    return _with_vocabulary(net, vocabulary_size)


def clip_captioner_net(vocabulary_size: int) -> Message:
    return _with_vocabulary(packaged_net("clip_captioner"), vocabulary_size)


def _with_vocabulary(net: Message, vocabulary_size: int) -> Message:
    find_layer(net, "embed_word").embed_param.input_dim = vocabulary_size
    find_layer(net, "predict").inner_product_param.num_output = vocabulary_size
    return net


def time_steps(net: Message) -> int:
    return find_layer(net, "words").reshape_param.shape.dim[0]
