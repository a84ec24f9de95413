"""Caffe's learning-rate policies."""

from __future__ import annotations

from math import tanh
from typing import Callable

from pysenti.formats.schema import Message

# The factor on base_lr, from the solver, the iteration and the number of steps passed.
POLICIES: dict[str, Callable[[Message, int, int], float]] = {
    "fixed": lambda solver, iteration, steps: 1.0,
    "step": lambda solver, iteration, steps: solver.gamma**steps,
    "multistep": lambda solver, iteration, steps: solver.gamma**steps,
    "exp": lambda solver, iteration, steps: solver.gamma**iteration,
    "inv": lambda solver, iteration, steps: (1 + solver.gamma * iteration) ** -solver.power,
    "poly": lambda solver, iteration, steps: (1 - iteration / solver.max_iter) ** solver.power,
    # The logistic function, in a form that cannot overflow.
    "sigmoid": lambda solver, iteration, steps: (
        (1 + tanh(solver.gamma * (iteration - solver.stepsize) / 2)) / 2
    ),
}


def steps_passed(solver: Message, iteration: int, before: int) -> int:
    """Caffe's `current_step`, which passes at most one stepvalue an iteration."""
    if solver.lr_policy == "step":
        return iteration // solver.stepsize
    due = solver.lr_policy == "multistep" and before < len(solver.stepvalue)
    return before + (due and iteration >= solver.stepvalue[before])


def learning_rate(solver: Message, iteration: int, steps: int) -> float:
    return solver.base_lr * POLICIES[solver.lr_policy](solver, iteration, steps)
