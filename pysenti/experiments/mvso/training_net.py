"""A bank's training net: its architecture between the ends that prototxt/bank.prototxt declares."""

from __future__ import annotations

from typing import Sequence

from pysenti.detection.hierarchy import LEVELS
from pysenti.experiments.mvso.nets import BankNet
from pysenti.formats.nets import find_layer, resolve
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message, NetParameter, copied

AUXILIARY_WEIGHT = 0.3  # as in Szegedy et al.


def training_net(
    bank: BankNet, phase: int, kept_head: str, hierarchy: float, level_sizes: Sequence[int]
) -> Message:
    """Its Data layers still lack their batch size and their mean."""
    ends = resolve(packaged_net("bank"), phase, ["hierarchy"] if hierarchy else [])
    find_layer(ends, "photos").transform_param.crop_size = bank.crop
    first = next(index for index, layer in enumerate(ends.layer) if "scores" in layer.bottom)
    net = NetParameter(name=bank.body.name, layer=[*ends.layer[:first], *bank.body.layer[1:]])
    for layer in ends.layer[first:]:
        if "scores" in layer.bottom:
            net.layer.extend(_for_head(layer, bank, head) for head in bank.heads)
        else:
            net.layer.append(layer)
    for layer in net.layer:
        for level, size in zip(LEVELS, level_sizes):
            if layer.name == f"{level}_scores":
                layer.bottom[0] = find_layer(bank.body, bank.heads[kept_head]).bottom[0]
                layer.inner_product_param.num_output = size
            elif layer.name == f"{level}_loss":
                layer.loss_weight.append(hierarchy)
    return net


def _for_head(template: Message, bank: BankNet, head: str) -> Message:
    layer = copied(template)
    layer.bottom[0] = bank.heads[head]
    if len(bank.heads) > 1:
        layer.name = layer.top[0] = f"{head}/{layer.name}"
    if layer.type == "Accuracy":
        classes = find_layer(bank.body, bank.heads[head]).inner_product_param.num_output
        layer.accuracy_param.top_k = min(layer.accuracy_param.top_k, classes)
    elif head != list(bank.heads)[-1]:
        layer.loss_weight.append(AUXILIARY_WEIGHT)
    return layer
