"""Layers that step through time."""

from __future__ import annotations

from math import prod

from pysenti.formats.layers.definition import (
    Message,
    Outcome,
    Shapes,
    Weight,
    layer_type,
    require,
    settings,
)

MAX_STEPS = 1000  # Caffe makes a set of layers for each


settings(
    "146:recurrent_param:RecurrentParameter",
    """1:num_output:uint32 2:weight_filler:FillerParameter 3:bias_filler:FillerParameter
    5:expose_hidden:bool""",
)


@layer_type("LSTM", bottoms=2, most=5)
def _lstm(layer: Message, bottoms: Shapes) -> Outcome:
    param = layer.recurrent_param
    hidden, exposed = param.num_output, param.expose_hidden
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
    return [(*sequence[:2], hidden), *states], [
        Weight(shape, param.weight_filler if len(shape) == 2 else param.bias_filler) for shape in params
    ]
