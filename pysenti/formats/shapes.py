"""The shapes of a net's blobs and weights, by Caffe's rules.

Caffe aborts the process on a net that does not fit together, so every net passes through here first.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Callable, List, Mapping, Sequence, Tuple

from pysenti.base.errors import PysentiError
from pysenti.formats.fillers import FILLER_TYPES, filler_of
from pysenti.formats.schema import Message, enum_name

Shape = Tuple[int, ...]
Shapes = List[Shape]
Pair = Tuple[int, int]
Rule = Callable[[Message, Shapes], Tuple[Shapes, Shapes]]  # bottoms to tops and weights

MAX_BLOB_VALUES = 2**31 - 1  # Caffe counts in 32 bits
MAX_WINDOW = 2**15  # which keeps Caffe's products of two sizes within 32 bits
MAX_STEPS = 1000  # of an LSTM, for each of which Caffe makes a set of layers
MAX_AXES = 32  # as in Caffe
IN_PLACE_TYPES = {
    "BatchNorm",
    "Bias",
    "Dropout",
    "Power",
    "ReLU",
    "Scale",
    "Sigmoid",
    "Softmax",
    "TanH",
    "Threshold",
}


@dataclass(frozen=True)
class ShapedLayer:
    layer: Message
    bottoms: Shapes
    tops: Shapes
    params: Shapes


@dataclass(frozen=True)
class Window:
    """How a convolution or a pool moves, as (height, width) pairs."""

    kernel: Pair
    stride: Pair
    pad: Pair
    dilation: Pair = (1, 1)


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
            tops, params = _apply_rule(layer, bottoms, given or {})
            clash = layer.name in weighted and (params or weighted[layer.name])
            require(not clash, "an earlier layer has this name, and weights are matched by name")
            weighted[layer.name] = bool(params)
            for index, (name, shape) in enumerate(zip(layer.top, tops)):
                in_place = layer.bottom[index : index + 1] == [name]
                require(in_place or name not in blobs, f"an earlier layer also makes its top '{name}'")
                require(not in_place or layer.type in IN_PLACE_TYPES, "this type cannot work in place")
                blobs[name] = shape
            for spec, shape in zip(layer.param, params):
                if spec.name:
                    require(shared.setdefault(spec.name, shape) == shape, f"'{spec.name}' has two shapes")
        except ValueError as error:
            raise PysentiError(f"layer '{layer.name}' ({layer.type}): {error}") from None
        shaped.append(ShapedLayer(layer, bottoms, tops, params))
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


def require(condition: object, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def _apply_rule(layer: Message, bottoms: Shapes, given: Mapping[str, Sequence[int]]) -> tuple[Shapes, Shapes]:
    require(layer.type in RULES, "pysenti does not implement this type of layer")
    rule, fewest, most = RULES[layer.type]
    require(fewest <= len(bottoms) <= most, f"it cannot take {len(bottoms)} bottoms")
    require(not layer.blobs, "pysenti does not implement weights written in a prototxt")
    require(not layer.HasField("phase"), "pysenti does not implement a layer's own `phase`; use `include`")
    tops, params = rule(layer, bottoms)
    if not bottoms:
        tops = [tuple(given.get(name, shape)) for name, shape in zip(layer.top, tops)] + tops[
            len(layer.top) :
        ]
    unnamed_loss = layer.type.endswith("Loss") and not layer.top
    require(unnamed_loss or len(layer.top) == len(tops), f"it makes {len(tops)} tops, not {len(layer.top)}")
    require(len(layer.param) <= len(params), f"it has {len(params)} weight blobs, but more `param` entries")
    require(len(layer.loss_weight) in (0, len(tops)), "it needs one loss_weight a top, or none")
    require(len(layer.propagate_down) in (0, len(bottoms)), "it needs one propagate_down a bottom, or none")
    for filler in (filler_of(layer, index) for index in range(len(params))):
        require(filler.type in FILLER_TYPES, f"pysenti does not implement the filler '{filler.type}'")
        require(filler.std > 0 and filler.min <= filler.max, "a filler needs std above 0, and min below max")
    for shape in (*tops, *params):
        require(len(shape) <= MAX_AXES, f"a blob cannot have more than {MAX_AXES} axes")
        require(min(shape, default=1) > 0, f"it gives the empty shape {shape} from {bottoms}")
        require(prod(shape) <= MAX_BLOB_VALUES, f"the shape {shape} is more than Caffe can hold")
    return tops, params


def axis_of(axis: int, shape: Sequence[int]) -> int:
    require(-len(shape) <= axis < len(shape), f"a blob of shape {tuple(shape)} has no axis {axis}")
    return axis % len(shape)


def split_axis(layer: Message, shape: Sequence[int]) -> int:
    """The axis of a Concat or a Slice, which has an older name too."""
    kind = layer.type.lower()
    settings = getattr(layer, f"{kind}_param")
    return axis_of(getattr(settings, f"{kind}_dim" if settings.HasField(f"{kind}_dim") else "axis"), shape)


def _pair(settings: Message, field: str, prefix: str, default: int) -> Pair:
    given = {descriptor.name for descriptor, _ in settings.ListFields()}
    sides = given & {f"{prefix}_h", f"{prefix}_w"}
    if sides:
        require(
            len(sides) == 2 and field not in given, f"it takes {field}, or both {prefix}_h and {prefix}_w"
        )
        return getattr(settings, f"{prefix}_h"), getattr(settings, f"{prefix}_w")
    value = getattr(settings, field)
    sizes = [value] if isinstance(value, int) else list(value) or [default]
    require(len(sizes) <= 2, "pysenti implements two spatial axes only")
    return sizes[0], sizes[-1]


def window_of(layer: Message, bottom: Sequence[int]) -> Window:
    require(len(bottom) == 4, f"it needs a bottom with 4 axes, not {tuple(bottom)}")
    pools = layer.type == "Pooling"
    settings = layer.pooling_param if pools else layer.convolution_param
    if pools and settings.global_pooling:
        sizes = [
            _pair(settings, *names, 0)
            for names in (("kernel_size", "kernel"), ("pad", "pad"), ("stride", "stride"))
        ]
        require(sizes == [(0, 0), (0, 0), (1, 1)], "global_pooling takes no kernel, pad or stride")
        return Window((bottom[2], bottom[3]), (1, 1), (0, 0))
    dilation = [1] if pools else list(settings.dilation) or [1]
    window = Window(
        kernel=_pair(settings, "kernel_size", "kernel", 0),
        stride=_pair(settings, "stride", "stride", 1),
        pad=_pair(settings, "pad", "pad", 0),
        dilation=(dilation[0], dilation[-1]),
    )
    steps = (*window.kernel, *window.stride, *window.dilation)
    require(min(steps) > 0, "its kernel size and stride must be above 0, and so must its dilation")
    require(max(*steps, *window.pad) <= MAX_WINDOW, f"its kernel, stride or pad is above {MAX_WINDOW:,}")
    return window


def _slide(window: Window, bottom: Shape) -> Shape:
    axes = zip(bottom[2:], window.kernel, window.stride, window.pad, window.dilation)
    return tuple(
        (size + 2 * pad - gap * (kernel - 1) - 1) // step + 1 for size, kernel, step, pad, gap in axes
    )


def _with_bias(weight: Shape, settings: Message) -> Shapes:
    return [weight, (settings.num_output,)] if settings.bias_term else [weight]


def _input(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    shapes = [tuple(shape.dim) for shape in layer.input_param.shape]
    return shapes * len(layer.top) if len(shapes) == 1 else shapes, []


def _data(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    from pysenti.formats.data_layer import DataSource  # inference never pays for importing LMDB

    batch = layer.data_param.batch_size
    return [(batch, *DataSource.of(layer).item_shape), (batch,)][: max(1, len(layer.top))], []


def _same(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    if layer.type == "Softmax":
        axis_of(layer.softmax_param.axis, bottoms[0])
    require(0 <= layer.dropout_param.dropout_ratio < 1, "dropout_ratio must be from 0 to below 1")
    return bottoms, []


def _convolution(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    settings, window = layer.convolution_param, window_of(layer, bottoms[0])
    (batch, channels), outputs, groups = bottoms[0][:2], settings.num_output, settings.group
    require(groups and channels % groups == 0 == outputs % groups, "group must divide both channel counts")
    weight = (outputs, channels // groups, *window.kernel)
    return [(batch, outputs, *_slide(window, bottoms[0]))], _with_bias(weight, settings)


def _im2col(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    window = window_of(layer, bottoms[0])
    return [(bottoms[0][0], bottoms[0][1] * prod(window.kernel), *_slide(window, bottoms[0]))], []


def pooled_size(window: Window, bottom: Sequence[int]) -> Shape:
    """Caffe rounds up, then drops a last window that would start in the padding."""
    sizes = []
    for size, kernel, stride, pad in zip(bottom[2:], window.kernel, window.stride, window.pad):
        require(pad < kernel, "its pad must be less than its kernel")
        count = -((kernel - size - 2 * pad) // stride) + 1
        sizes.append(count - (any(window.pad) and (count - 1) * stride >= size + pad))
        require((sizes[-1] - 1) * stride < size + pad, "its last window would lie outside the image")
    return tuple(sizes)


def _pooling(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    return [(*bottoms[0][:2], *pooled_size(window_of(layer, bottoms[0]), bottoms[0]))], []


def _lrn(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    require(len(bottoms[0]) == 4 and layer.lrn_param.local_size % 2, "it needs 4 axes and an odd local_size")
    return bottoms, []


def _mvn(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    require(2 <= len(bottoms[0]) <= 4, "it needs 2 to 4 axes")
    return [(*bottoms[0], 1, 1)[:4]], []


def _inner_product(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    settings = layer.inner_product_param
    axis = axis_of(settings.axis, bottoms[0])
    weight = (settings.num_output, prod(bottoms[0][axis:]))
    top = (*bottoms[0][:axis], settings.num_output)
    return [top], _with_bias(weight[::-1] if settings.transpose else weight, settings)


def _embed(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    settings = layer.embed_param
    return [(*bottoms[0], settings.num_output)], _with_bias(
        (settings.input_dim, settings.num_output), settings
    )


def _lstm(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    hidden, exposed = layer.recurrent_param.num_output, layer.recurrent_param.expose_hidden
    sequence = bottoms[0]
    require(len(sequence) >= 2 and bottoms[1] == sequence[:2], "it needs T x N inputs and T x N markers")
    require(sequence[0] <= MAX_STEPS, f"it has more than {MAX_STEPS:,} time steps")
    states = [(1, sequence[1], hidden)] * (2 if exposed else 0)
    static = bottoms[2 : len(bottoms) - len(states)]
    fits = bottoms[2 + len(static) :] == states and [shape[:1] for shape in static] in ([], [sequence[1:2]])
    require(fits, f"its bottoms {bottoms} are not inputs, markers, a static input and states of one batch")
    gates = 4 * hidden
    static_weight = [(gates, prod(shape[1:])) for shape in static]
    params = [(gates, prod(sequence[2:])), (gates,), *static_weight, (gates, hidden)]
    return [(*sequence[:2], hidden), *states], params


def _batch_norm(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    require(not any(spec.lr_mult for spec in layer.param), "its statistics must have lr_mult 0")
    channels = bottoms[0][axis_of(1, bottoms[0])]
    return bottoms, [(channels,), (channels,), (1,)]


def broadcast_shape(layer: Message, bottoms: Shapes) -> tuple[int, Shape]:
    """The first axis and the shape of what a Scale or a Bias applies: its second bottom, or its weights."""
    settings = getattr(layer, f"{layer.type.lower()}_param")
    is_scalar = not bottoms[1] if len(bottoms) == 2 else settings.num_axes == 0
    axis = 0 if is_scalar else axis_of(settings.axis, bottoms[0])
    rest = bottoms[0][axis:]
    if len(bottoms) == 2:
        require(
            rest[: len(bottoms[1])] == bottoms[1], f"{bottoms[1]} does not fit {bottoms[0]} at axis {axis}"
        )
        return axis, bottoms[1]
    require(-1 <= settings.num_axes <= len(rest), f"its bottom has too few axes: {bottoms[0]}")
    return axis, rest if settings.num_axes == -1 else rest[: settings.num_axes]


def _scale_or_bias(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    learned = (len(bottoms) == 1) + (layer.type == "Scale" and layer.scale_param.bias_term)
    return bottoms[:1], [broadcast_shape(layer, bottoms)[1]] * learned


def _reduction(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    return [bottoms[0][: axis_of(layer.reduction_param.axis, bottoms[0])]], []


def _eltwise(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    require(len(set(bottoms)) == 1, f"its bottoms differ in shape: {bottoms}")
    require(len(layer.eltwise_param.coeff) in (0, len(bottoms)), "it needs one coeff a bottom, or none")
    is_sum = enum_name(layer.eltwise_param, "operation") == "SUM"
    require(is_sum or not layer.eltwise_param.coeff, "only a SUM takes coeff")
    return bottoms[:1], []


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _concat(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    axis = split_axis(layer, bottoms[0])
    require(len({_resized(shape, axis, 0) for shape in bottoms}) == 1, f"it cannot join {bottoms}")
    return [_resized(bottoms[0], axis, sum(shape[axis] for shape in bottoms))], []


def slice_sizes(layer: Message, bottom: Sequence[int]) -> list[int]:
    size, points = bottom[split_axis(layer, bottom)], list(layer.slice_param.slice_point)
    if points:
        return [end - start for start, end in zip([0, *points], [*points, size])]
    require(layer.top and size % len(layer.top) == 0, f"its tops do not divide {size} evenly")
    return [size // len(layer.top)] * len(layer.top)


def _slice(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    axis = split_axis(layer, bottoms[0])
    return [_resized(bottoms[0], axis, size) for size in slice_sizes(layer, bottoms[0])], []


def _tile(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    axis = axis_of(layer.tile_param.axis, bottoms[0])
    return [_resized(bottoms[0], axis, bottoms[0][axis] * layer.tile_param.tiles)], []


def crop_slices(layer: Message, bottom: Sequence[int], reference: Sequence[int]) -> tuple[slice, ...]:
    axis = axis_of(layer.crop_param.axis, bottom)
    offsets = list(layer.crop_param.offset) or [0]
    offsets *= len(bottom) - axis if len(offsets) == 1 else 1
    require(len(bottom) == len(reference) == axis + len(offsets), "its bottoms and offsets differ in axes")
    kept = [slice(offset, offset + size) for offset, size in zip(offsets, reference[axis:])]
    require(all(part.stop <= size for part, size in zip(kept, bottom[axis:])), "it crops past the edge")
    return (*[slice(None)] * axis, *kept)


def _crop(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    return [tuple(len(range(size)[part]) for size, part in zip(bottoms[0], crop_slices(layer, *bottoms)))], []


def reshaped(layer: Message, bottom: Sequence[int]) -> Shape:
    """The top of a Reshape or a Flatten."""
    if layer.type == "Flatten":
        start, end = axis_of(layer.flatten_param.axis, bottom), axis_of(layer.flatten_param.end_axis, bottom)
        return (*bottom[:start], prod(bottom[start : end + 1]), *bottom[end + 1 :])
    settings = layer.reshape_param
    start = settings.axis if settings.axis >= 0 else len(bottom) + settings.axis + 1
    end = len(bottom) if settings.num_axes == -1 else start + settings.num_axes
    sizes = [size or bottom[axis_of(start + index, bottom)] for index, size in enumerate(settings.shape.dim)]
    top = [*bottom[:start], *sizes, *bottom[end:]]
    if top.count(-1) == 1:
        top[top.index(-1)] = prod(bottom) // -prod(top)
    require(prod(top) == prod(bottom), f"it cannot reshape {tuple(bottom)} to {sizes}")
    return tuple(top)


def class_axis(layer: Message, scores: Sequence[int]) -> int:
    return axis_of((layer.accuracy_param if layer.type == "Accuracy" else layer.softmax_param).axis, scores)


def _against_labels(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    classes = bottoms[0][class_axis(layer, bottoms[0])]
    require(
        prod(bottoms[0]) == classes * prod(bottoms[1]), f"scores {bottoms[0]} do not fit labels {bottoms[1]}"
    )
    require(
        layer.type == "Accuracy" or bottoms[0][0] == bottoms[1][0], f"{bottoms} differ in their first axis"
    )
    require(layer.accuracy_param.top_k <= classes, f"top_k is more than the {classes} classes")
    return [()], []


def _against_targets(layer: Message, bottoms: Shapes) -> tuple[Shapes, Shapes]:
    fits = bottoms[0][:1] == bottoms[1][:1] and prod(bottoms[0]) == prod(bottoms[1])
    require(fits, f"scores {bottoms[0]} do not fit targets {bottoms[1]}")
    return [()], []


MANY = 1000
# Each type's rule, and the fewest and most bottoms that it takes.
RULES: dict[str, tuple[Rule, int, int]] = {
    **dict.fromkeys(("Dropout", "Power", "ReLU", "Sigmoid", "Softmax", "TanH", "Threshold"), (_same, 1, 1)),
    "Accuracy": (_against_labels, 2, 2),
    "BatchNorm": (_batch_norm, 1, 1),
    "Concat": (_concat, 1, MANY),
    "Convolution": (_convolution, 1, 1),
    "Crop": (_crop, 2, 2),
    "Data": (_data, 0, 0),
    "Eltwise": (_eltwise, 2, MANY),
    "Embed": (_embed, 1, 1),
    "EuclideanLoss": (_against_targets, 2, 2),
    "Flatten": (lambda layer, bottoms: ([reshaped(layer, bottoms[0])], []), 1, 1),
    "Im2col": (_im2col, 1, 1),
    "InnerProduct": (_inner_product, 1, 1),
    "Input": (_input, 0, 0),
    "LRN": (_lrn, 1, 1),
    "LSTM": (_lstm, 2, 5),
    "MVN": (_mvn, 1, 1),
    "Pooling": (_pooling, 1, 1),
    "Reshape": (lambda layer, bottoms: ([reshaped(layer, bottoms[0])], []), 1, 1),
    "Scale": (_scale_or_bias, 1, 2),
    "Bias": (_scale_or_bias, 1, 2),
    "Reduction": (_reduction, 1, 1),
    "SigmoidCrossEntropyLoss": (_against_targets, 2, 2),
    "Silence": (lambda layer, bottoms: ([], []), 1, MANY),
    "Slice": (_slice, 1, 1),
    "SoftmaxWithLoss": (_against_labels, 2, 2),
    "Split": (lambda layer, bottoms: (bottoms * len(layer.top), []), 1, 1),
    "Tile": (_tile, 1, 1),
}
