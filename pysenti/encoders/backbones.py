"""The pretrained networks that experiments start from, converted from timm's weights on first use."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.base.files import cache_folder, file_sha256, make_once, write_text
from pysenti.encoders.cnn import Cnn
from pysenti.encoders.hub import download
from pysenti.encoders.importers import Tensors, from_timm_clip, from_timm_resnet, from_timm_vgg
from pysenti.formats.blobs import Weights, read_caffemodel, read_mean, read_weights, write_weights
from pysenti.formats.nets import resolve
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net, read_net
from pysenti.formats.schema import Message
from pysenti.photos.decoding import Preprocessing

OXFORD_MEAN_BGR = (103.939, 116.779, 123.68)


@dataclass(frozen=True)
class Backbone:
    source: str  # the model's name on Hugging Face
    sha256: str | None  # of its model.safetensors, where we have seen that file
    prototxt: str
    importer: Callable[[Tensors, Message], Weights]
    blob: str  # its features
    stages: tuple[str, ...] = ()
    size: int = 224
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)  # RGB from 0 to 1, as its makers give it
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)  # likewise; it is folded into the first filters
    interpolation: str = "bilinear"
    fit: str = "squash"
    colour_profiles: bool = False

    def net(self) -> Message:
        return resolve(packaged_net(self.prototxt), stages=self.stages)

    def preprocessing(self, mean_bgr: Sequence[float] | None = None) -> Preprocessing:
        mean = mean_bgr or [round(255 * value, 4) for value in reversed(self.mean)]
        return Preprocessing(
            self.size,
            self.size,
            np.array(mean, np.float32).reshape(3, 1, 1),
            interpolation=self.interpolation,
            fit=self.fit,
            colour_profiles=self.colour_profiles,
        )

    def cache_path(self) -> Path:
        return cache_folder() / f"{self.source.replace('/', '--')}.caffemodel"

    def caffemodel(self) -> Path:
        make_once(self.cache_path(), self._import_to)
        return self.cache_path()

    def source_sha256(self) -> str:
        return self.sha256 or self.caffemodel().with_suffix(".sha256").read_text()

    def imported(self, tensors: Tensors) -> Weights:
        """Caffe weights for BGR pixels from 0 to 255, less the mean."""
        net = self.net()
        weights = self.importer(tensors, net)
        first = weights[net.layer[1].name]
        first[0] = (first[0] / (255 * np.reshape(self.deviation, (3, 1, 1))))[:, ::-1]
        return weights

    def _import_to(self, draft: Path) -> None:
        from safetensors.numpy import load_file

        advice = (
            "Check the connection; an experiment can also take another BACKBONE=, or a caffemodel as WEIGHTS="
        )
        path = download(self.source, "model.safetensors", self.sha256, advice)
        if not self.sha256:
            write_text(self.cache_path().with_suffix(".sha256"), file_sha256(path))
        write_weights(draft, self.imported(load_file(path)), name=self.source)


BACKBONES = {
    "vgg19": Backbone("timm/vgg19.tv_in1k", None, "vgg", from_timm_vgg, blob="fc7"),
    "vgg16": Backbone(
        "timm/vgg16.tv_in1k",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        "vgg",
        from_timm_vgg,
        blob="fc7",
        stages=("depth16",),
    ),
    "resnet50": Backbone(
        "timm/resnet50.a1_in1k",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        "resnet50",
        from_timm_resnet,
        blob="fc7",
    ),
    "clip": Backbone(
        "timm/resnet50_clip.openai",
        "95feb653fcddf239530c87f2b26bf5306fd7c3c20d8a1818d4e826099f12d677",
        "clip_resnet50",
        from_timm_clip,
        blob="unit_embedding",
        mean=(0.48145466, 0.4578275, 0.40821073),
        deviation=(0.26862954, 0.26130258, 0.27577711),
        interpolation="bicubic",
        fit="centre",
        colour_profiles=True,
    ),
}


def backbone_cnn(name: str, weights_path: Path | None = None) -> Cnn:
    """One of BACKBONES, with timm's weights or with a caffemodel such as Oxford's."""
    backbone = BACKBONES[name]
    path = weights_path or backbone.caffemodel()
    saved_name, weights = read_caffemodel(path)
    network = Network.checked(backbone.net(), weights, path)
    unused = [layer for layer in weights if layer not in network.weights]
    if unused:
        raise PysentiError(f"{path}: it has weights for {', '.join(unused)}, which {name} lacks")
    is_oxfords = name != "clip" and not saved_name.startswith("timm/")
    return Cnn(network, backbone.preprocessing(OXFORD_MEAN_BGR if is_oxfords else None), backbone.blob)


def own_cnn(prototxt: Path, weights: Path, blob: str, size: int, mean: Path | Sequence[float]) -> Cnn:
    """A user's deploy net. Photos are squashed to `size`; `mean` is a mean image or three BGR values.

    A mean image that is larger than `size` sets the size of the squashed photo, whose centre is then kept.
    """
    values = read_mean(mean) if isinstance(mean, Path) else np.array(mean, np.float32).reshape(-1, 1, 1)
    resize = values.shape[-1] if values.size > 3 else size
    if values.shape not in ((3, 1, 1), (3, resize, resize)) or resize < size:
        raise PysentiError(f"{mean}: the mean must be three values, or a square image of {size} or more")
    net = read_net(prototxt)
    with about(prototxt):
        net = Cnn.fed_with_photos(resolve(net), size, blob)
    return Cnn(
        Network.checked(net, read_weights(weights), weights), Preprocessing(resize, size, values), blob
    )
