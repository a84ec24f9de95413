"""timm's tensors as the weights of our nets. The first filters still expect normalised RGB."""

from __future__ import annotations

import re
from typing import Mapping

import numpy as np

from pysenti.formats.blobs import Weights
from pysenti.formats.schema import Message

Tensors = Mapping[str, np.ndarray]

VGG_DENSE_LAYERS = {"fc6": "pre_logits.fc1", "fc7": "pre_logits.fc2", "fc8": "head.fc"}
RESNET_TENSORS = {
    "Convolution": ["weight"],
    "BatchNorm": ["running_mean", "running_var"],
    "Scale": ["weight", "bias"],
    "InnerProduct": ["weight", "bias"],
}
CLIP_BLOCK = {"conv1": "conv1_1x1", "conv2": "conv2_kxk", "conv3": "conv3_1x1", "shortcut": "shortcut.conv"}
CLIP_POOL = {"query": "q", "keys": "k", "values": "v", "embedding": "proj"}
BATCH_NORM_EPSILON = 1e-5


def from_timm_vgg(tensors: Tensors, net: Message) -> Weights:
    positions = sorted({int(key.split(".")[1]) for key in tensors if key.startswith("features.")})
    sources = {name: f"features.{position}" for name, position in zip(_convolutions(net), positions)}
    weights = {
        name: [tensors[f"{source}.weight"], tensors[f"{source}.bias"]]
        for name, source in {**sources, **VGG_DENSE_LAYERS}.items()
    }
    for name in VGG_DENSE_LAYERS:  # timm keeps fc6 and fc7 as convolutions
        weights[name][0] = weights[name][0].reshape(len(weights[name][0]), -1)
    return weights


def from_timm_resnet(tensors: Tensors, net: Message) -> Weights:
    """The net has timm's layer names."""
    weights = {}
    for layer in net.layer:
        source = layer.name[: -len(".scale")] if layer.type == "Scale" else layer.name
        if layer.type in RESNET_TENSORS:
            weights[layer.name] = [tensors[f"{source}.{part}"] for part in RESNET_TENSORS[layer.type]]
        if layer.type == "BatchNorm":
            weights[layer.name].append(np.ones(1, np.float32))  # what Caffe divides the statistics by
    return weights


def from_timm_clip(tensors: Tensors, net: Message) -> Weights:
    weights = {}
    for name in _convolutions(net):
        if block := re.fullmatch(r"res(\d)_(\d)/(\w+)", name):
            source = f"stages.{int(block[1]) - 1}.{int(block[2]) - 1}.{CLIP_BLOCK[block[3]]}"
            weights[name] = _with_batch_norm(tensors, source)
        elif name not in CLIP_POOL:
            weights[name] = _with_batch_norm(tensors, f"stem.{name}")
    for name, source in CLIP_POOL.items():
        weights[name] = [tensors[f"head.{source}.weight"], tensors[f"head.{source}.bias"]]
    for name in ("keys", "values"):
        weights[name][0] = weights[name][0][:, :, None, None]
    positions = tensors["head.pos_embed"]
    weights["positions"] = [positions.T[:, :, None]]
    weights["query"][1] = weights["query"][1] + weights["query"][0] @ positions[0].astype(float)
    return weights


def _convolutions(net: Message) -> list[str]:
    return [layer.name for layer in net.layer if layer.type == "Convolution"]


def _with_batch_norm(tensors: Tensors, source: str) -> list[np.ndarray]:
    """The filters and the bias that do the work of a convolution and its BatchNorm."""
    gain, shift, mean, variance = (
        tensors[f"{source}.bn.{part}"].astype(float)
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    factor = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
    return [tensors[f"{source}.conv.weight"] * factor[:, None, None, None], shift - mean * factor]
