"""Layers that step through time. Caffe's LSTM is Eq. 3 of Shin et al., with its gates ordered i, f, o, g."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pysenti.engines.torch.operation import Mode, Operation, builds
from pysenti.formats.shapes import ShapedLayer


@builds("LSTM")
def lstm(step: ShapedLayer, mode: Mode) -> Operation:
    steps, batch, size = step.tops[0]
    exposed, has_static, bottom_count = len(step.tops) == 3, len(step.params) == 4, len(step.bottoms)
    carried_over: list[Tensor] = []  # as in Caffe, a batch can continue the sequences of the one before

    def run(*tensors: Tensor) -> list[Tensor]:
        inputs, continues, *others = tensors[:bottom_count]
        input_weight, bias, *weights = (weight.to(mode.dtype) for weight in tensors[bottom_count:])
        gates = functional.linear(inputs.reshape(steps, batch, -1).to(mode.dtype), input_weight)
        if has_static:
            bias = functional.linear(others[0].reshape(batch, -1).to(mode.dtype), weights[0], bias)
        if exposed:  # Caffe sends no gradient through the exposed state
            hidden, cell = (state[0].detach().float() for state in others[-2:])
        else:
            hidden, cell = carried_over or [continues.new_zeros(batch, size)] * 2
        outputs, cell = _Recurrence.apply(
            gates.add_(bias), continues.detach()[..., None], weights[-1], hidden, cell
        )
        carried_over[:] = outputs[-1].detach(), cell
        return [outputs, outputs[-1:].detach(), cell[None]] if exposed else [outputs]

    return run


@builds("LSTMUnit")
def lstm_unit(step: ShapedLayer, mode: Mode) -> Operation:
    def run(cell: Tensor, gates: Tensor, continues: Tensor) -> list[Tensor]:
        admit, forget, emit, candidate = gates.float().chunk(4, 2)
        cell = cell * forget.sigmoid() * continues.detach()[..., None] + admit.sigmoid() * candidate.tanh()
        return [cell, emit.sigmoid() * cell.tanh()]

    return run


@builds("RNN")
def rnn(step: ShapedLayer, mode: Mode) -> Operation:
    steps, batch, size = step.tops[0]
    exposed, has_static, bottom_count = len(step.tops) == 2, len(step.params) == 6, len(step.bottoms)
    carried_over = torch.zeros(batch, size, device=mode.device)

    def run(*tensors: Tensor) -> list[Tensor]:
        nonlocal carried_over
        inputs, continues, *others = (tensor.float() for tensor in tensors[:bottom_count])
        input_weight, bias, *static_weight, state_weight, output_weight, output_bias = tensors[bottom_count:]
        sums = functional.linear(inputs.reshape(steps, batch, -1), input_weight, bias)
        if has_static:
            sums = sums + functional.linear(others[0].reshape(batch, -1), static_weight[0])
        states = [others[-1][0].detach() if exposed else carried_over]
        for own, keep in zip(sums, continues.detach()):
            states.append((own + functional.linear(states[-1] * keep[:, None], state_weight)).tanh())
        carried_over = states[-1].detach()
        outputs = functional.linear(torch.stack(states[1:]), output_weight, output_bias).tanh()
        return [outputs, carried_over[None]] if exposed else [outputs]

    return run


class _Recurrence(torch.autograd.Function):
    """Written out, so that the gradient of the recurrent weights is one product and not one a step."""

    @staticmethod
    def forward(
        context: Any, inputs: Tensor, continues: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        size = hidden.shape[1]
        outputs = inputs.new_empty(*inputs.shape[:2], size)
        carried = torch.empty_like(outputs)
        transposed = weight.t()
        context.steps, context.rows = [], [_continuing_rows(keep, len(inputs)) for keep in continues]
        for time, keep in enumerate(continues):
            carried[time] = hidden * keep
            gates, rows = inputs[time].to(torch.float32, copy=True), context.rows[time]
            _add_product(gates, rows, carried[time], transposed)
            gates[:, : 3 * size].sigmoid_()
            gates[:, 3 * size :].tanh_()
            admit, forget, emit, candidate = gates.split(size, 1)
            kept_cell = cell * keep
            cell = torch.addcmul(forget * kept_cell, admit, candidate)
            squashed = cell.tanh()
            outputs[time] = hidden = emit * squashed
            context.steps.append((gates, kept_cell, squashed))
        context.save_for_backward(continues, weight, carried)
        context.mark_non_differentiable(cell)
        return outputs, cell

    @staticmethod
    def backward(context: Any, output_gradients: Tensor, _: Tensor) -> tuple:
        continues, weight, carried = context.saved_tensors
        size = weight.shape[1]
        gate_gradients = weight.new_empty(*carried.shape[:2], 4 * size)
        from_later = to_cell = continues.new_zeros(carried.shape[1:])
        through_sigmoid, through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
        for time in reversed(range(len(carried))):
            gates, kept_cell, squashed = context.steps[time]
            admit, forget, emit, candidate = gates.split(size, 1)
            to_hidden = from_later + output_gradients[time]
            to_cell = to_cell + through_tanh(to_hidden * emit, squashed)
            to_gates = torch.cat([to_cell * candidate, to_cell * kept_cell, to_hidden * squashed], 1)
            gate_gradients[time, :, : 3 * size] = through_sigmoid(to_gates, gates[:, : 3 * size])
            gate_gradients[time, :, 3 * size :] = through_tanh(to_cell * admit, candidate)
            if time:
                to_cell = to_cell * forget * continues[time]
                from_later = torch.zeros_like(to_cell)
                _add_product(from_later, context.rows[time], gate_gradients[time], weight)
                from_later *= continues[time]
        rows = _continuing_rows(continues.flatten(0, 1), len(carried), multiple=64)
        left, right = (_take(values.flatten(0, 1), rows) for values in (gate_gradients, carried))
        return gate_gradients, None, left.t().mm(right), None, None


def _continuing_rows(continues: Tensor, steps: int, multiple: int = 8) -> Tensor | None:
    """Padding has no state to multiply. Their number is rounded up, since each shape needs its own kernel.

    None stands for all rows: on a GPU, waiting to learn the number stalls the queue.
    """
    if continues.is_cuda or steps == 1:
        return None
    count = -(-int(continues.count_nonzero()) // multiple) * multiple
    return torch.argsort(continues.flatten() == 0, stable=True)[:count] if count < len(continues) else None


def _take(values: Tensor, rows: Tensor | None) -> Tensor:
    return values if rows is None else values.index_select(0, rows)


def _add_product(total: Tensor, rows: Tensor | None, left: Tensor, right: Tensor) -> None:
    product = _take(left, rows).mm(right)
    if rows is None:
        total += product
    else:
        total.index_add_(0, rows, product.float())
