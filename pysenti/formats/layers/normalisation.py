"""Layers that shift and scale."""

from __future__ import annotations

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shape,
    Shapes,
    Weight,
    axis_of,
    layer_type,
    require,
    settings,
)

settings(
    "139:batch_norm_param:BatchNormParameter",
    "1:use_global_stats:bool 2:moving_average_fraction:float=0.999 3:eps:float=1e-5",
)
settings("141:bias_param:BiasParameter", "1:axis:int32=1 2:num_axes:int32=1 3:filler:FillerParameter")
settings(
    "120:mvn_param:MVNParameter", "1:normalize_variance:bool=true 2:across_channels:bool 3:eps:float=1e-9"
)
settings(
    "142:scale_param:ScaleParameter",
    """1:axis:int32=1 2:num_axes:int32=1 3:filler:FillerParameter 4:bias_term:bool
    5:bias_filler:FillerParameter""",
)


@layer_type("BatchNorm", in_place=True)
def _batch_norm(layer: Message, bottoms: Shapes) -> Outcome:
    require(not any(spec.lr_mult for spec in layer.param), "its statistics must have lr_mult 0")
    channels = 1 if len(bottoms[0]) == 1 else bottoms[0][axis_of(1, bottoms[0])]
    return bottoms, [Weight((size,), 0) for size in (channels, channels, 1)]


def broadcast_shape(layer: Message, bottoms: Shapes) -> tuple[int, Shape]:
    """The first axis and the shape of what a Scale or a Bias applies: its second bottom, or its weights."""
    param = getattr(layer, f"{layer.type.lower()}_param")
    is_scalar = not bottoms[1] if len(bottoms) == 2 else param.num_axes == 0
    axis = 0 if is_scalar else axis_of(param.axis, bottoms[0])
    rest = bottoms[0][axis:]
    if len(bottoms) == 2:
        require(
            rest[: len(bottoms[1])] == bottoms[1], f"{bottoms[1]} does not fit {bottoms[0]} at axis {axis}"
        )
        return axis, bottoms[1]
    require(-1 <= param.num_axes <= len(rest), f"its bottom has too few axes: {bottoms[0]}")
    return axis, rest if param.num_axes == -1 else rest[: param.num_axes]


@layer_type("Scale", most=2, in_place=True)
def _scale(layer: Message, bottoms: Shapes) -> Outcome:
    param, shape = layer.scale_param, broadcast_shape(layer, bottoms)[1]
    factor = [Weight(shape, param.filler if param.HasField("filler") else 1)] if len(bottoms) == 1 else []
    return bottoms[:1], factor + [Weight(shape, param.bias_filler)] * param.bias_term


@layer_type("Bias", most=2, in_place=True)
def _bias(layer: Message, bottoms: Shapes) -> Outcome:
    shape = broadcast_shape(layer, bottoms)[1]
    return bottoms[:1], [Weight(shape, layer.bias_param.filler)] if len(bottoms) == 1 else []


@layer_type("MVN", in_place=True)
def _mvn(layer: Message, bottoms: Shapes) -> Outcome:
    require(2 <= len(bottoms[0]) <= 4, "it needs 2 to 4 axes")
    return [(*bottoms[0], 1, 1)[:4]], []
