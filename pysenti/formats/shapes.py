"""The shapes of a net's blobs and weights, by Caffe's rules.

Caffe aborts the process on a net that does not fit together, so every net passes through here first.
The installed Caffe is asked about any layer that we do not know.
"""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from typing import Iterator, Mapping, Sequence

from pysenti.base.errors import PysentiError
from pysenti.formats import installed_caffe
from pysenti.formats.layers import LAYER_TYPES
from pysenti.formats.layers.definition import (
    Outcome,
    Shape,
    Shapes,
    Unimplemented,
    Weight,
    check_filler,
    require,
)
from pysenti.formats.layers.vision import window_of
from pysenti.formats.prototxt import input_layer, to_text
from pysenti.formats.schema import CLASSES, Message, NetParameter, enum_name
from pysenti.formats.unknown import unknown_fields

MAX_BLOB_VALUES = 2**31 - 1  # Caffe counts in 32 bits
MAX_AXES = 32  # as in Caffe


@dataclass(frozen=True)
class ShapedLayer:
    layer: Message
    bottoms: Shapes
    tops: Shapes
    params: Shapes
    fillers: list[Message | float]  # one for each of those
    unimplemented: str = ""  # why only Caffe can run it


def infer_shapes(net: Message, given: Mapping[str, Sequence[int]] | None = None) -> list[ShapedLayer]:
    """Check a resolved net. `given` overrides the shapes of its inputs."""
    blobs: dict[str, Shape] = {}
    shared: dict[str, Shape] = {}
    weighted: dict[str, bool] = {}
    shaped = []
    for layer in net.layer:
        with _naming(layer):
            for name in layer.bottom:
                require(name in blobs, f"no earlier layer makes its bottom '{name}'")
            bottoms = [blobs[name] for name in layer.bottom]
            try:
                tops, weights = (
                    _remembered_rule(layer.SerializeToString(), *bottoms)
                    if bottoms
                    else _apply_rule(layer, bottoms, given or {})
                )
                tops, unimplemented = list(tops), ""
            except Unimplemented as error:
                if not installed_caffe.is_installed():
                    raise
                (tops, weights), unimplemented = _ask_caffe(layer, bottoms), str(error)
            params = [weight.shape for weight in weights]
            clash = layer.name in weighted and (params or weighted[layer.name])
            require(not clash, "an earlier layer has this name, and weights are matched by name")
            weighted[layer.name] = bool(params)
            for index, (name, shape) in enumerate(zip(layer.top, tops)):
                in_place = layer.bottom[index : index + 1] == [name]
                require(in_place or name not in blobs, f"an earlier layer also makes its top '{name}'")
                require(
                    not in_place or unimplemented or LAYER_TYPES[layer.type].in_place,
                    "this type cannot work in place",
                )
                blobs[name] = shape
            for spec, shape in zip(layer.param, params):
                if spec.name:
                    first = shared.setdefault(spec.name, shape)
                    permitted = enum_name(spec, "share_mode") == "PERMISSIVE" and prod(first) == prod(shape)
                    require(first == shape or permitted, f"'{spec.name}' has two shapes")
                    if first != shape:
                        unimplemented = "pysenti does not implement sharing between different shapes"
        shaped.append(
            ShapedLayer(layer, bottoms, tops, params, [weight.filler for weight in weights], unimplemented)
        )
    return shaped


def reshaped(step: ShapedLayer, bottoms: Shapes) -> ShapedLayer:
    """The layer with other bottoms, which its weights must still fit."""
    if bottoms == step.bottoms:
        return step
    with _naming(step.layer):
        tops, weights = _apply_rule(step.layer, bottoms, {})
        fits = [weight.shape for weight in weights] == step.params
        require(fits, f"its weights are for the bottoms {step.bottoms}, not {bottoms}")
    return replace(step, bottoms=bottoms, tops=tops)


def blob_shapes(net: Message) -> dict[str, Shape]:
    return {name: shape for step in infer_shapes(net) for name, shape in zip(step.layer.top, step.tops)}


def working_values(step: ShapedLayer) -> int:
    """About how many values a layer holds: its new tops, and its bottom padded and laid out in windows."""
    layer = step.layer
    values = sum(prod(shape) for name, shape in zip(layer.top, step.tops) if name not in layer.bottom)
    if step.unimplemented:
        return values
    if layer.type in ("Convolution", "Deconvolution", "Im2col", "Pooling"):
        window = window_of(layer, step.bottoms[0])
        images, windows = (step.bottoms[0], step.tops[0])[:: -1 if layer.type == "Deconvolution" else 1]
        first = -len(window.kernel)
        padded = prod(size + 2 * pad for size, pad in zip(images[first:], window.pad))
        values += prod(images[:first]) * max(padded, prod(window.kernel) * prod(windows[first:]))
    if layer.type == "LRN":
        across = enum_name(layer.lrn_param, "norm_region") == "ACROSS_CHANNELS"
        values += prod(step.bottoms[0]) * layer.lrn_param.local_size ** (1 if across else 2)
    return values


def check_for_caffe(net: Message, on_gpu: bool) -> None:
    """Refuse what we implement but the installed Caffe would abort on: it may be older than these layers."""
    for step in infer_shapes(net):
        layer = step.layer
        methods = (enum_name(layer.pooling_param, "pool"), enum_name(layer.spp_param, "pool"))
        with _naming(layer):
            require(on_gpu or "STOCHASTIC" not in methods, "Caffe has stochastic pooling only on a GPU")
            if layer.type in ("Clip", "Swish") or layer.pooling_param.HasField("round_mode"):
                _ask_caffe(layer, step.bottoms)


def check_implemented(step: ShapedLayer) -> None:
    """For the engines that are not Caffe."""
    with _naming(step.layer):
        require(not step.unimplemented, f"{step.unimplemented}; it needs the caffe engine")


@contextmanager
def _naming(layer: Message) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise PysentiError(f"layer '{layer.name}' ({layer.type}): {error}") from None


def _ask_caffe(layer: Message, bottoms: Shapes) -> Outcome:
    inputs = [input_layer(dict(zip(layer.bottom, bottoms)))] if bottoms else []
    tops, weights = installed_caffe.last_layer_shapes(to_text(NetParameter(layer=[*inputs, layer])))
    return list(map(tuple, tops)), [Weight(tuple(shape), 0) for shape in weights]


@lru_cache(maxsize=4096)
def _remembered_rule(layer: bytes, *bottoms: Shape) -> Outcome:
    """Loading a model shapes the same layers dozens of times."""
    return _apply_rule(CLASSES["LayerParameter"].FromString(layer), list(bottoms), {})


def _apply_rule(layer: Message, bottoms: Shapes, given: Mapping[str, Sequence[int]]) -> Outcome:
    if layer.type not in LAYER_TYPES:
        raise Unimplemented("pysenti does not implement this type of layer")
    if fields := unknown_fields(layer) + ["blobs"] * len(layer.blobs):
        raise Unimplemented(f"pysenti does not implement this '{fields[0]}'")
    kind = LAYER_TYPES[layer.type]
    require(len(bottoms) in kind.bottoms, f"it cannot take {len(bottoms)} bottoms")
    tops, params = kind.rule(layer, bottoms)
    if not bottoms:
        tops[: len(layer.top)] = [tuple(given.get(name, shape)) for name, shape in zip(layer.top, tops)]
    unnamed_loss = layer.type.endswith("Loss") and not layer.top
    require(unnamed_loss or len(layer.top) == len(tops), f"it makes {len(tops)} tops, not {len(layer.top)}")
    require(len(layer.param) <= len(params), f"it has {len(params)} weight blobs, but more `param` entries")
    require(len(layer.loss_weight) in (0, len(tops)), "it needs one loss_weight a top, or none")
    require(len(layer.propagate_down) in (0, len(bottoms)), "it needs one propagate_down a bottom, or none")
    for shape, filler in params:
        if not isinstance(filler, (int, float)):
            check_filler(filler, shape)
    for shape in (*tops, *(weight.shape for weight in params)):
        require(len(shape) <= MAX_AXES, f"a blob cannot have more than {MAX_AXES} axes")
        require(min(shape, default=1) > 0, f"it gives the empty shape {shape} from {bottoms}")
        require(prod(shape) <= MAX_BLOB_VALUES, f"the shape {shape} is more than Caffe can hold")
    return tops, params
