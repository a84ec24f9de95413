"""Layers with one matrix of weights."""

from __future__ import annotations

from math import prod

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shapes,
    Weight,
    axis_of,
    layer_type,
    settings,
    weight_and_bias,
)

settings(
    "117:inner_product_param:InnerProductParameter",
    """1:num_output:uint32 2:bias_term:bool=true 3:weight_filler:FillerParameter
    4:bias_filler:FillerParameter 5:axis:int32=1 6:transpose:bool""",
)
settings("145:parameter_param:ParameterParameter", "1:shape:BlobShape")
settings(
    "137:embed_param:EmbedParameter",
    """1:num_output:uint32 2:input_dim:uint32 3:bias_term:bool=true 4:weight_filler:FillerParameter
    5:bias_filler:FillerParameter""",
)


@layer_type("InnerProduct")
def _inner_product(layer: Message, bottoms: Shapes) -> Outcome:
    param = layer.inner_product_param
    axis = axis_of(param.axis, bottoms[0])
    weight = (param.num_output, prod(bottoms[0][axis:]))
    top = (*bottoms[0][:axis], param.num_output)
    return [top], weight_and_bias(weight[::-1] if param.transpose else weight, param)


@layer_type("Embed")
def _embed(layer: Message, bottoms: Shapes) -> Outcome:
    param = layer.embed_param
    return [(*bottoms[0], param.num_output)], weight_and_bias((param.input_dim, param.num_output), param)


@layer_type("Parameter", bottoms=0)
def _parameter(layer: Message, bottoms: Shapes) -> Outcome:
    shape = tuple(layer.parameter_param.shape.dim)
    return [shape], [Weight(shape, 0)]
