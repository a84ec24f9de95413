"""The pretrained networks that experiments start from, converted from timm's weights on first use."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import cache_folder, file_sha256, make_once, write_text
from pysenti.base.progress import note
from pysenti.formats.blobs import Weights, write_weights
from pysenti.formats.nets import resolve
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message

OXFORD_MEAN_BGR = (103.939, 116.779, 123.68)
TIMM_MEAN_BGR = (103.53, 116.28, 123.675)
TIMM_STD_RGB = (0.229, 0.224, 0.225)
TIMM_DENSE_LAYERS = {"fc6": "pre_logits.fc1", "fc7": "pre_logits.fc2", "fc8": "head.fc"}
TIMM_TENSORS = {
    "Convolution": ["weight"],
    "BatchNorm": ["running_mean", "running_var"],
    "Scale": ["weight", "bias"],
    "InnerProduct": ["weight", "bias"],
}


@dataclass(frozen=True)
class Backbone:
    source: str  # the model's name on Hugging Face
    sha256: str | None  # of its model.safetensors, where we have seen that file
    stages: tuple[str, ...] = ()
    prototxt: str = "vgg"

    def net(self) -> Message:
        return resolve(packaged_net(self.prototxt), stages=self.stages)

    def cache_path(self) -> Path:
        return cache_folder() / f"{self.source.replace('/', '--')}.caffemodel"

    def caffemodel(self) -> Path:
        make_once(self.cache_path(), self._import_to)
        return self.cache_path()

    def source_sha256(self) -> str:
        return self.sha256 or self.caffemodel().with_suffix(".sha256").read_text()

    def _import_to(self, draft: Path) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        path = self.cache_path()
        note(f"Fetching {self.source} from Hugging Face, once; it is kept as {path}")
        try:
            download = Path(hf_hub_download(self.source, "model.safetensors"))
        except Exception as error:  # the client's errors share no base class across its versions
            raise PysentiError(
                f"cannot download {self.source} from Hugging Face ({type(error).__name__}). Check the "
                "connection; an experiment can also take another BACKBONE=, or a caffemodel as WEIGHTS="
            ) from None
        sha256 = file_sha256(download)
        if self.sha256 not in (None, sha256):
            raise PysentiError(f"{download.resolve()}: wrong checksum; delete it and run again")
        write_text(path.with_suffix(".sha256"), sha256)
        convert = from_timm_vgg if self.prototxt == "vgg" else from_timm_resnet
        write_weights(draft, convert(load_file(download), self.net()), name=self.source)


BACKBONES = {
    "vgg19": Backbone("timm/vgg19.tv_in1k", sha256=None),
    "vgg16": Backbone(
        "timm/vgg16.tv_in1k",
        sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        stages=("depth16",),
    ),
    "resnet50": Backbone(
        "timm/resnet50.a1_in1k",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        prototxt="resnet50",
    ),
}


def from_timm_vgg(tensors: dict[str, np.ndarray], net: Message) -> Weights:
    """timm's VGG as Caffe weights for BGR pixels of 0 to 255, less TIMM_MEAN_BGR."""
    convolutions = [layer.name for layer in net.layer if layer.type == "Convolution"]
    positions = sorted({int(key.split(".")[1]) for key in tensors if key.startswith("features.")})
    sources = {name: f"features.{position}" for name, position in zip(convolutions, positions)}
    weights = {
        name: [tensors[f"{source}.weight"], tensors[f"{source}.bias"]]
        for name, source in {**sources, **TIMM_DENSE_LAYERS}.items()
    }
    for name in TIMM_DENSE_LAYERS:  # timm keeps fc6 and fc7 as convolutions
        weights[name][0] = weights[name][0].reshape(len(weights[name][0]), -1)
    weights[convolutions[0]][0] = _for_bgr_bytes(weights[convolutions[0]][0])
    return weights


def from_timm_resnet(tensors: dict[str, np.ndarray], net: Message) -> Weights:
    """As `from_timm_vgg`. The net has timm's layer names."""
    weights = {}
    for layer in net.layer:
        source = layer.name[: -len(".scale")] if layer.type == "Scale" else layer.name
        if layer.type in TIMM_TENSORS:
            weights[layer.name] = [tensors[f"{source}.{part}"] for part in TIMM_TENSORS[layer.type]]
        if layer.type == "BatchNorm":
            weights[layer.name].append(np.ones(1, np.float32))  # what Caffe divides the statistics by
    weights["conv1"][0] = _for_bgr_bytes(weights["conv1"][0])
    return weights


def _for_bgr_bytes(first_filters: np.ndarray) -> np.ndarray:
    return (first_filters / (255 * np.reshape(TIMM_STD_RGB, (3, 1, 1))))[:, ::-1].astype(np.float32)
