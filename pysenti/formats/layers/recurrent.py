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
    4:debug_info:bool 5:expose_hidden:bool""",
)


@layer_type("LSTM", "RNN", bottoms=2, most=5)
def _recurrent(layer: Message, bottoms: Shapes) -> Outcome:
    param, sequence, is_lstm = layer.recurrent_param, bottoms[0], layer.type == "LSTM"
    hidden = param.num_output
    require(len(sequence) > 2 and bottoms[1] == sequence[:2], "it needs T x N vectors and T x N markers")
    require(sequence[0] <= MAX_STEPS, f"it has more than {MAX_STEPS:,} time steps")
    states: Shapes = [(1, sequence[1], hidden)] * (1 + is_lstm) * param.expose_hidden
    static = bottoms[2 : len(bottoms) - len(states)]
    fits = bottoms[2 + len(static) :] == states and [shape[:1] for shape in static] in ([], [sequence[1:2]])
    require(fits, f"its bottoms {bottoms} are not inputs, markers, a static input and states of one batch")
    gates = 4 * hidden if is_lstm else hidden
    shapes: Shapes = [(gates, prod(sequence[2:])), (gates,), *((gates, prod(shape[1:])) for shape in static)]
    shapes += [(gates, hidden)] if is_lstm else [(hidden, hidden), (hidden, hidden), (hidden,)]
    weights = [Weight(shape, param.weight_filler if shape[1:] else param.bias_filler) for shape in shapes]
    return [(*sequence[:2], hidden), *states], weights


@layer_type("LSTMUnit", bottoms=3)
def _lstm_unit(layer: Message, bottoms: Shapes) -> Outcome:
    cell = bottoms[0]
    fits = len(cell) == 3 and bottoms == [(1, *cell[1:]), (1, cell[1], 4 * cell[2]), (1, cell[1])]
    require(fits, f"its bottoms {bottoms} are not one step's cell, gates and markers")
    return [cell, cell], []
