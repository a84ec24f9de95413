"""The shapes of a net's blobs and weights, by Caffe's rules.

Caffe aborts the process on a net that does not fit together, so every net passes through here first.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Mapping, Sequence

from pysenti.base.errors import PysentiError
from pysenti.formats.layers import LAYER_TYPES
from pysenti.formats.layers.definition import Outcome, Shape, Shapes, require
from pysenti.formats.layers.vision import window_of
from pysenti.formats.schema import Message, enum_name

MAX_BLOB_VALUES = 2**31 - 1  # Caffe counts in 32 bits
MAX_AXES = 32  # as in Caffe
FILLER_TYPES = ("constant", "gaussian", "uniform", "xavier", "msra")


@dataclass(frozen=True)
class ShapedLayer:
    layer: Message
    bottoms: Shapes
    tops: Shapes
    params: Shapes
    fillers: list[Message | float]  # one for each of those


def infer_shapes(net: Message, given: Mapping[str, Sequence[int]] | None = None) -> list[ShapedLayer]:
    """Check a resolved net. `given` overrides the shapes of its inputs."""
    blobs: dict[str, Shape] = {}
    shared: dict[str, Shape] = {}
    weighted: dict[str, bool] = {}
    shaped = []
    for layer in net.layer:
        try:
            for name in layer.bottom:
                require(name in blobs, f"no earlier layer makes its bottom '{name}'")
            bottoms = [blobs[name] for name in layer.bottom]
            tops, weights = _apply_rule(layer, bottoms, given or {})
            params = [weight.shape for weight in weights]
            clash = layer.name in weighted and (params or weighted[layer.name])
            require(not clash, "an earlier layer has this name, and weights are matched by name")
            weighted[layer.name] = bool(params)
            for index, (name, shape) in enumerate(zip(layer.top, tops)):
                in_place = layer.bottom[index : index + 1] == [name]
                require(in_place or name not in blobs, f"an earlier layer also makes its top '{name}'")
                require(not in_place or LAYER_TYPES[layer.type].in_place, "this type cannot work in place")
                blobs[name] = shape
            for spec, shape in zip(layer.param, params):
                if spec.name:
                    require(shared.setdefault(spec.name, shape) == shape, f"'{spec.name}' has two shapes")
        except ValueError as error:
            raise PysentiError(f"layer '{layer.name}' ({layer.type}): {error}") from None
        shaped.append(ShapedLayer(layer, bottoms, tops, params, [weight.filler for weight in weights]))
    return shaped


def blob_shapes(net: Message) -> dict[str, Shape]:
    return {name: shape for step in infer_shapes(net) for name, shape in zip(step.layer.top, step.tops)}


def working_values(step: ShapedLayer) -> int:
    """About how many values a layer holds: its new tops, and its bottom padded and laid out in windows."""
    layer = step.layer
    values = sum(prod(shape) for name, shape in zip(layer.top, step.tops) if name not in layer.bottom)
    if layer.type in ("Convolution", "Im2col", "Pooling"):
        bottom, window = step.bottoms[0], window_of(layer, step.bottoms[0])
        padded = prod(size + 2 * pad for size, pad in zip(bottom[2:], window.pad))
        values += prod(bottom[:2]) * max(padded, prod(window.kernel) * prod(step.tops[0][2:]))
    if layer.type == "LRN":
        across = enum_name(layer.lrn_param, "norm_region") == "ACROSS_CHANNELS"
        values += prod(step.bottoms[0]) * layer.lrn_param.local_size ** (1 if across else 2)
    return values


def _apply_rule(layer: Message, bottoms: Shapes, given: Mapping[str, Sequence[int]]) -> Outcome:
    require(layer.type in LAYER_TYPES, "pysenti does not implement this type of layer")
    kind = LAYER_TYPES[layer.type]
    require(len(bottoms) in kind.bottoms, f"it cannot take {len(bottoms)} bottoms")
    require(not layer.blobs, "pysenti does not implement weights written in a prototxt")
    require(not layer.HasField("phase"), "pysenti does not implement a layer's own `phase`; use `include`")
    tops, params = kind.rule(layer, bottoms)
    if not bottoms:
        tops = [tuple(given.get(name, shape)) for name, shape in zip(layer.top, tops)] + tops[
            len(layer.top) :
        ]
    unnamed_loss = layer.type.endswith("Loss") and not layer.top
    require(unnamed_loss or len(layer.top) == len(tops), f"it makes {len(tops)} tops, not {len(layer.top)}")
    require(len(layer.param) <= len(params), f"it has {len(params)} weight blobs, but more `param` entries")
    require(len(layer.loss_weight) in (0, len(tops)), "it needs one loss_weight a top, or none")
    require(len(layer.propagate_down) in (0, len(bottoms)), "it needs one propagate_down a bottom, or none")
    for filler in (filler for _, filler in params if not isinstance(filler, (int, float))):
        require(filler.type in FILLER_TYPES, f"pysenti does not implement the filler '{filler.type}'")
        require(filler.std > 0 and filler.min <= filler.max, "a filler needs std above 0, and min below max")
    for shape in (*tops, *(weight.shape for weight in params)):
        require(len(shape) <= MAX_AXES, f"a blob cannot have more than {MAX_AXES} axes")
        require(min(shape, default=1) > 0, f"it gives the empty shape {shape} from {bottoms}")
        require(prod(shape) <= MAX_BLOB_VALUES, f"the shape {shape} is more than Caffe can hold")
    return tops, params
