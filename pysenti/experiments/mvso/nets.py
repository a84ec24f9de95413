"""A bank's net, with the sizes and names for its classes and language: section 3 of the MVSO report."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Sequence

from pysenti.detection.hierarchy import LEVELS
from pysenti.detection.names import LANGUAGE_CODES
from pysenti.encoders.cnn import Cnn
from pysenti.experiments.classifier_nets import (
    ONLY_HEAD,
    backbone_net,
    deploy_net,
    fit_head,
    in_stages,
    rename_blob,
    scores_blob,
)
from pysenti.experiments.mvso.recipes import HEADS
from pysenti.formats.nets import cut, find_layer, resolve
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message
from pysenti.formats.shapes import infer_shapes

# The report widens the auxiliary heads for 2,382 classes and not for 1,561. This is the width of their input.
WIDENED_ABOVE = 2048


@dataclass(frozen=True)
class BankNet:
    net: Message  # for training
    heads: dict[str, str]  # the name of each one's last layer, which is that of its blob too
    usual_head: str = ONLY_HEAD

    @property
    def crop(self) -> int:
        return self.net.layer[0].transform_param.crop_size

    @property
    def body(self) -> Message:
        """From an Input layer to the last layer of each head."""
        photo = {self.net.layer[0].top[0]: (1, 3, self.crop, self.crop)}
        return cut(resolve(self.net), photo, list(self.heads.values()))

    def deploy(self, head: str | None = None) -> Message:
        return deploy_net(self.net, head or self.usual_head)


def bank_net(architecture: str, classes: int, language: str) -> BankNet:
    """`architecture` is one of the report's: caffenet or inception."""
    width = auxiliary_width(classes)
    net = in_stages(packaged_net(architecture), ["training", "wide"] if width else ["training"])
    for layer in (layer for layer in net.layer if layer.name.endswith("/fc_expand")):
        layer.inner_product_param.num_output = width
    heads = {}
    for head in HEADS if architecture == "inception" else [ONLY_HEAD]:
        last = next(layer for layer in net.layer if scores_blob(net, head) in layer.top)
        heads[head] = "_".join(_code(language) if part == "en" else part for part in last.name.split("_"))
        fit_head(net, last, heads[head], classes)
        rename_blob(net.layer, last.top[0], last.name)
    return BankNet(net, heads, ONLY_HEAD if ONLY_HEAD in heads else "loss2" if width else "loss3")


def backbone_bank(cnn: Cnn, classes: int, language: str, unfreeze: bool) -> BankNet:
    """`unfreeze` is for our own backbones, whose files freeze the convolutions for fine-tuning from fc6."""
    net = backbone_net(cnn, ["bank", "photos", "softmax"], _code(language), classes)
    name = next(layer.name for layer in net.layer if "scores" in layer.top)
    rename_blob(net.layer, "scores", name)
    for layer in net.layer:
        # With fixed statistics, ResNet's Scale layers and first stages would diverge at the recipes' rate.
        is_early_resnet = layer.name == "conv1" or layer.name.startswith(("layer1.", "layer2."))
        if layer.type == "Convolution" and unfreeze and not is_early_resnet:
            layer.param[0].lr_mult = 1
            for bias in layer.param[1:]:
                bias.lr_mult, bias.decay_mult = 2, 0
    return BankNet(net, {ONLY_HEAD: name})


def add_hierarchy(bank: BankNet, head: str, weight: float, sizes: Sequence[int]) -> None:
    extra = packaged_net("hierarchy")
    rename_blob(extra.layer, "features", find_layer(bank.net, bank.heads[head]).bottom[0])
    for level, size in zip(LEVELS, sizes):
        find_layer(extra, f"{level}_scores").inner_product_param.num_output = size
        find_layer(extra, f"{level}_loss").loss_weight.append(weight)
    bank.net.layer.extend(extra.layer)


def auxiliary_width(classes: int) -> int | None:
    """4,352 for English and 4,096 for Spanish. None where the heads stay as they are."""
    return max(4096, -(-classes // 256) * 256) if classes > WIDENED_ABOVE else None


def parameter_count(net: Message) -> int:
    steps = (step for step in infer_shapes(net) if step.layer.type != "BatchNorm")
    return sum(prod(shape) for step in steps for shape in step.params)


def _code(language: str) -> str:
    return LANGUAGE_CODES.get(language, "anp")
