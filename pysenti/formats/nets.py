"""Choosing a net's layers: by phase and stage, and by the blobs that a caller wants."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Iterable, Mapping, Sequence

from pysenti.base.errors import PysentiError
from pysenti.formats.layers import LAYER_TYPES
from pysenti.formats.layers.definition import FILLER_TYPES
from pysenti.formats.prototxt import input_layer
from pysenti.formats.schema import TEST, Message, NetParameter, NetState, copied
from pysenti.formats.unknown import STRING, unknown_texts

FILE_SETTINGS = (
    "data_param",
    "hdf5_data_param",
    "hdf5_output_param",
    "image_data_param",
    "infogain_loss_param",
    "transform_param",
    "window_data_param",
)


def resolve(net: Message, phase: int = TEST, stages: Iterable[str] = (), level: int | None = None) -> Message:
    """The layers that Caffe keeps in this state, with their rules removed."""
    state = copied(net.state)
    state.MergeFrom(NetState(phase=phase, stage=stages, level=level))
    kept = NetParameter(name=net.name or None, force_backward=net.force_backward or None)
    kept.unknown_field.extend(net.unknown_field)
    for layer in net.layer:
        if _is_included(layer, state):
            kept.layer.append(layer)
            kept.layer[-1].ClearField("include")
            kept.layer[-1].ClearField("exclude")
    return kept


def _is_included(layer: Message, state: Message) -> bool:
    if layer.include and layer.exclude:
        raise PysentiError(f"layer '{layer.name}' has both include and exclude rules")
    if layer.include:
        return any(_meets(state, rule) for rule in layer.include)
    return not any(_meets(state, rule) for rule in layer.exclude)


def _meets(state: Message, rule: Message) -> bool:
    return (
        (not rule.HasField("phase") or rule.phase == state.phase)
        and (not rule.HasField("min_level") or state.level >= rule.min_level)
        and (not rule.HasField("max_level") or state.level <= rule.max_level)
        and set(rule.stage) <= set(state.stage)
        and set(rule.not_stage).isdisjoint(state.stage)
    )


def cut(net: Message, inputs: Mapping[str, Sequence[int]], outputs: Sequence[str]) -> Message:
    """Only the layers between the named blobs, fed by one Input layer of the given shapes."""
    blobs = list(dict.fromkeys(top for layer in net.layer for top in layer.top))
    for name in (*inputs, *outputs):
        if name not in blobs:
            raise PysentiError(f"the net has no blob '{name}'; it has {', '.join(blobs)}")
    needed, kept = set(outputs), []
    for layer in reversed(net.layer):
        if needed.intersection(layer.top).difference(inputs):
            if not layer.bottom and layer.type not in ("DummyData", "Parameter"):
                raise PysentiError(f"'{outputs[0]}' also needs what layer '{layer.name}' supplies")
            kept.append(layer)
            needed.update(layer.bottom)
    layers = [input_layer(dict(inputs)), *reversed(kept)]
    return NetParameter(name=net.name, layer=layers, unknown_field=net.unknown_field)


def with_splits(net: Message) -> Message:
    """With the Split layers that Caffe adds, under its names, so that each blob has at most one reader."""
    net = copied(net)
    makers: dict[str, tuple[int, int]] = {}  # a blob's latest layer, and which of its tops it is
    readers: dict[tuple[int, int], list[tuple[Message, int]]] = defaultdict(list)
    for number, layer in enumerate(net.layer):
        for index, name in enumerate(layer.bottom):
            readers[makers[name]].append((layer, index))
        makers.update({name: (number, index) for index, name in enumerate(layer.top)})
    layers = []
    for number, layer in enumerate(net.layer):
        layers.append(layer)
        for index, name in enumerate(layer.top):
            own, is_loss = readers[number, index], any(layer.loss_weight[index : index + 1])
            if len(own) + is_loss < 2:
                continue
            stem = f"{name}_{layer.name}_{index}_split"
            tops = [f"{stem}_{copy}" for copy in range(len(own) + is_loss)]
            layers.append(type(layer)(name=stem, type="Split", bottom=[name], top=tops))
            if is_loss:  # which moves to the first copy
                layers[-1].loss_weight[:] = [layer.loss_weight[index], *[0] * len(own)]
                layer.loss_weight[index] = 0
            for (reader, place), top in zip(own, tops[is_loss:]):
                reader.bottom[place] = top
    return NetParameter(name=net.name, force_backward=net.force_backward, layer=layers)


def find_layer(net: Message, name: str) -> Message:
    return next(layer for layer in net.layer if layer.name == name)


def output_names(net: Message) -> list[str]:
    """The blobs that no layer reads, in Caffe's order, which is alphabetical."""
    unread: set[str] = set()
    for layer in net.layer:
        unread = unread.difference(layer.bottom).union(layer.top)
    return sorted(unread)


def ignored_label(layer: Message) -> int | None:
    settings = layer.accuracy_param if layer.type == "Accuracy" else layer.loss_param
    return settings.ignore_label if settings.HasField("ignore_label") else None


def has_data(net: Message) -> bool:
    """Whether some layer supplies batches by itself."""
    return any(
        not layer.bottom and layer.type not in ("Input", "MemoryData", "Parameter") for layer in net.layer
    )


def has_loss(net: Message) -> bool:
    """A layer that we do not know may give itself a loss weight."""
    return any(
        "Loss" in layer.type or any(layer.loss_weight) or layer.type not in LAYER_TYPES for layer in net.layer
    )


def check_self_contained(layers: Iterable[Message]) -> None:
    """For a stranger's net, before its shapes are inferred: it may neither run code nor name a file."""
    for layer in layers:
        strings = {found[1:-1] for text in unknown_texts(layer) for found in re.findall(STRING, text)}
        if layer.type == "Python":
            raise PysentiError(f"layer '{layer.name}' (Python): a model may not run code")
        if not layer.bottom and layer.type not in ("DummyData", "Input", "Parameter"):
            raise PysentiError(f"not a deploy net: layer '{layer.name}' ({layer.type}) reads data")
        if strings.difference(FILLER_TYPES) or any(map(layer.HasField, FILE_SETTINGS)):
            raise PysentiError(f"layer '{layer.name}' ({layer.type}): a model's settings may not name a file")
