"""An architecture with a new last layer for a bank's classes: section 3 of the MVSO report."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from pysenti.detection.names import LANGUAGE_CODES
from pysenti.encoders.backbones import BACKBONES
from pysenti.experiments.mvso.recipes import HEADS
from pysenti.formats.nets import cut, find_layer
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message
from pysenti.formats.shapes import infer_shapes

# The report widens the auxiliary heads for 2,382 classes and not for 1,561. This is the width of their input.
WIDENED_ABOVE = 2048


@dataclass(frozen=True)
class BankNet:
    body: Message  # from the Input layer to the last layer of each head, with no Softmax
    heads: dict[str, str]  # the name of each one's last layer, which is that of its blob too
    usual_head: str

    @property
    def crop(self) -> int:
        return self.body.layer[0].input_param.shape[0].dim[-1]

    def deploy(self, head: str | None = None) -> Message:
        """The final net, cut after one head."""
        scores = self.heads[head or self.usual_head]
        net = cut(self.body, {"data": (1, 3, self.crop, self.crop)}, [scores])
        net.layer.add(name="prob", type="Softmax", bottom=[scores], top=["prob"])
        return net


def bank_net(architecture: str, classes: int, language: str) -> BankNet:
    """`architecture` is caffenet, inception or a backbone."""
    net = BACKBONES[architecture].net() if architecture in BACKBONES else packaged_net(architecture)
    del net.layer[-1]
    code = LANGUAGE_CODES.get(language, "anp")
    if architecture == "inception":
        return _inception(net, classes, code)
    if architecture in BACKBONES:
        _thaw(net)
    last = net.layer[-1]
    _replace(net, last, f"{last.name}_{code}", classes, lr_mult=10 if architecture in BACKBONES else 2)
    return BankNet(net, {"main": last.name}, "main")


def auxiliary_width(classes: int) -> int | None:
    """4,352 for English and 4,096 for Spanish. None where the heads stay as they are."""
    return max(4096, -(-classes // 256) * 256) if classes > WIDENED_ABOVE else None


def parameter_count(net: Message) -> int:
    steps = (step for step in infer_shapes(net) if step.layer.type != "BatchNorm")
    return sum(prod(shape) for step in steps for shape in step.params)


def _inception(net: Message, classes: int, code: str) -> BankNet:
    """Names, multipliers and dropout follow the released English net."""
    width, heads = auxiliary_width(classes), {}
    for head in HEADS:
        heads[head] = f"{head}/classifier_{code}"
        if width and head != "loss3":
            heads[head] += "_expand"
            _replace(net, find_layer(net, f"{head}/fc"), f"{head}/fc_expand", width, lr_mult=10)
            find_layer(net, f"{head}/drop_fc").dropout_param.dropout_ratio = 0.6
        _replace(net, find_layer(net, f"{head}/classifier"), heads[head], classes, lr_mult=10)
    return BankNet(net, heads, "loss2" if width else "loss3")


def _replace(net: Message, layer: Message, name: str, outputs: int, lr_mult: float) -> None:
    """Under a new name, the layer starts fresh. As everywhere, the bias learns twice as fast."""
    old = layer.top[0]
    for other in net.layer:
        for blobs in (other.bottom, other.top):
            blobs[:] = [name if blob == old else blob for blob in blobs]
    layer.name, layer.inner_product_param.num_output = name, outputs
    layer.param[0].lr_mult, layer.param[1].lr_mult = lr_mult, 2 * lr_mult


def _thaw(net: Message) -> None:
    """With fixed statistics, ResNet's Scale layers and first stages would diverge at the recipes' rate."""
    for layer in net.layer:
        is_early_resnet = layer.name == "conv1" or layer.name.startswith(("layer1.", "layer2."))
        if layer.type == "Convolution" and not is_early_resnet:
            layer.param[0].lr_mult = 1
            for bias in layer.param[1:]:
                bias.lr_mult, bias.decay_mult = 2, 0
