"""The net of a classifier or a bank: making the one that trains, and deriving the deploy net from that."""

from __future__ import annotations

from math import prod
from typing import Iterable, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.encoders.cnn import Cnn
from pysenti.formats.nets import cut, find_layer, resolve
from pysenti.formats.photo_lmdb import MEAN_FILE
from pysenti.formats.prototxt import input_layer, packaged_net
from pysenti.formats.schema import TEST, TRAIN, Message, NetParameter

ONLY_HEAD = "main"


def in_stages(net: Message, stages: list[str]) -> Message:
    """The layers of these stages, with only their phases left as rules."""
    kept = NetParameter(name=net.name)
    for layer in net.layer:
        found = {phase: resolve(NetParameter(layer=[layer]), phase, stages).layer for phase in (TRAIN, TEST)}
        if phases := [phase for phase in found if found[phase]]:
            kept.layer.append(found[phases[0]][0])
            if len(phases) == 1:
                kept.layer[-1].include.add(phase=phases[0])
    return kept


def rename_blob(layers: Iterable[Message], old: str, new: str) -> None:
    for blobs in (blobs for layer in layers for blobs in (layer.bottom, layer.top)):
        blobs[:] = [new if blob == old else blob for blob in blobs]


def fit_head(net: Message, head: Message, name: str, classes: int) -> None:
    head.name, head.inner_product_param.num_output = name, classes
    for layer in (layer for layer in net.layer if layer.type == "Accuracy"):
        if layer.accuracy_param.top_k > classes:
            layer.accuracy_param.top_k = classes


def backbone_net(cnn: Cnn, stages: list[str], suffix: str, classes: int, slots: int = 1) -> Message:
    """prototxt/classifier.prototxt around a backbone. A cached record has room for `slots` labels."""
    net = in_stages(packaged_net("classifier"), stages)
    start = cnn.frozen_blob if "cache" in stages else cnn.input_blob
    rename_blob(net.layer, "features", cnn.blob)
    rename_blob(net.layer, "data", start)
    for layer in net.layer:
        if layer.type == "Slice":
            layer.slice_param.slice_point[:] = [prod(cnn.shape(start))]
        elif layer.type == "Tile":
            layer.tile_param.tiles = slots
        elif layer.name == "photos":
            layer.transform_param.crop_size = cnn.preprocessing.crop
    position = next(index for index, layer in enumerate(net.layer) if "scores" in layer.top)
    replaced = (
        layer for layer in cnn.network.net.layer if layer.type == "InnerProduct" and cnn.blob in layer.bottom
    )
    fit_head(net, net.layer[position], f"{next((layer.name for layer in replaced), 'fc8')}_{suffix}", classes)
    tuned = cut(cnn.network.net, {start: ()}, [cnn.blob]).layer[1:]
    for layer in reversed(tuned):
        net.layer.insert(position, layer)
    if "cache" in stages and any(start in layer.bottom and layer.type != "InnerProduct" for layer in tuned):
        # A training record is flat, and these layers need their maps back.
        find_layer(net, "fields").top[0] = "flat"
        maps = NetParameter().layer.add(name="maps", type="Reshape", bottom=["flat"], top=[start])
        maps.include.add(phase=TRAIN)
        maps.reshape_param.shape.dim[:] = [0, *cnn.shape(start)]
        net.layer.insert(position, maps)
    return net


def subtract_mean(net: Message, mean: np.ndarray | None) -> None:
    """Three values go into the net. An image, or None for the training photos' mean, is the run's file."""
    for transform in (layer.transform_param for layer in net.layer if layer.name == "photos"):
        if mean is not None and mean.size == 3:
            transform.ClearField("mean_file")
            transform.mean_value.extend(mean.ravel().tolist())
        else:
            transform.mean_file = MEAN_FILE


def photo_transform(net: Message) -> Message | None:
    """What the net does to a photo at test time. None if it learns from cached features."""
    layers = resolve(net).layer
    if any(layer.name == "cache" for layer in layers):
        return None
    if not any(layer.name == "photos" for layer in layers):
        raise PysentiError("its Data layer must keep the name 'photos' or 'cache'")
    return find_layer(resolve(net), "photos").transform_param


def scores_blob(net: Message, head: str = ONLY_HEAD) -> str:
    prefix = "" if head == ONLY_HEAD else f"{head}/"
    for layer in net.layer:
        if layer.name in (f"{prefix}loss", f"{prefix}top1"):
            return "scores" if layer.bottom[0] == "duplicates" else layer.bottom[0]
    raise PysentiError(
        f"it needs a layer called {prefix}loss or {prefix}top1, to show which blob is the scores"
    )


def deploy_net(net: Message, head: str = ONLY_HEAD, below: Sequence[Message] = ()) -> Message:
    """The layers from an input to one head's probabilities.

    For a net on cached values, `below` are the layers that make those, from an Input layer on.
    """
    transform, scores, layers = photo_transform(net), scores_blob(net, head), list(resolve(net).layer)
    if transform is None:
        start, scale, below = below[-1].top[0], 1.0, list(below)
    else:
        start, scale = find_layer(net, "photos").top[0], transform.scale
        if not transform.crop_size:
            raise PysentiError("its layer 'photos' needs a crop_size")
        below = [input_layer({start: (1, 3, transform.crop_size, transform.crop_size)})]
    layers = [layer for layer in layers if start in layer.bottom or start not in layer.top]
    if scale != 1 or any(start in layer.top for layer in layers):  # an input is never changed in place
        rename_blob(layers, start, scaled := f"scaled_{start}")
        below.append(NetParameter().layer.add(name=scaled, type="Power", bottom=[start], top=[scaled]))
        below[-1].power_param.scale = scale
    inputs = {below[0].top[0]: below[0].input_param.shape[0].dim}
    deploy = cut(NetParameter(name=net.name, layer=[*below, *layers]), inputs, [scores])
    # Eq. 2 of Shin et al. keeps the classes above one half.
    is_binary = any(layer.name == "loss" and layer.type == "SigmoidCrossEntropyLoss" for layer in net.layer)
    deploy.layer.add(name="prob", type="Sigmoid" if is_binary else "Softmax", bottom=[scores], top=["prob"])
    return deploy
