"""A bank's solver, fitted to the length of its run."""

from __future__ import annotations

import numpy as np

from pysenti.formats.prototxt import packaged_solver
from pysenti.formats.schema import Message

SIGMOID_STEPS = 47  # each lowers the rate by 4.8%
SIGMOID_REACH = 5  # the run spans the logistic function from -5 to 5
ILSVRC_EPOCH = 5000  # iterations, in which the solver's steps are written
LATEST_STEPS = (0.6, 0.75, 0.85, 0.95)  # as shares of a run that is too short for those epochs
MIN_PLATEAU_WINDOW = 100  # iterations; shorter means are too noisy
SNAPSHOTS, MIN_SNAPSHOT_INTERVAL = 20, 500
MAX_TEST_INTERVAL = 5000


def bank_solver(architecture: str, max_iter: int, epoch: int) -> tuple[Message, int | None]:
    """The solver, and its plateau window if it has that rule."""
    solver, window = packaged_solver(f"anp_{architecture}"), None
    if solver.stepvalue:
        steps = {
            max(1, min(round(step / ILSVRC_EPOCH) * epoch, int(share * max_iter)))
            for step, share in zip(solver.stepvalue, LATEST_STEPS)
        }
        solver.stepvalue[:], window = sorted(steps), max(epoch, MIN_PLATEAU_WINDOW)
    else:
        solver.stepvalue[:] = sigmoid_steps(solver.gamma, max_iter)
        solver.gamma **= 1 / len(solver.stepvalue)
    solver.max_iter = max_iter
    solver.display = solver.average_loss = min(solver.display, max(1, max_iter // 10))
    solver.snapshot = max(max_iter // SNAPSHOTS, MIN_SNAPSHOT_INTERVAL)
    solver.test_interval = min(epoch, MAX_TEST_INTERVAL, max_iter)
    return solver, window


def falling_sigmoid(progress: np.ndarray, fall: float) -> np.ndarray:
    """From 1 at the start of the run to `fall` at its end."""
    share = np.tanh(SIGMOID_REACH * (progress - 0.5)) / np.tanh(SIGMOID_REACH / 2)
    return 1 - (1 - fall) * (1 + share) / 2


def sigmoid_steps(fall: float, max_iter: int) -> list[int]:
    """Where equal steps must come to follow the sigmoid. Caffe passes at most one an iteration."""
    count = min(SIGMOID_STEPS, max(1, max_iter // 4))
    progress = np.linspace(0, 1, 10_001)
    levels = fall ** ((np.arange(count) + 0.5) / count)
    steps: list[int] = []
    for place in np.interp(-levels, -falling_sigmoid(progress, fall), progress):
        steps.append(max(round(place * max_iter), steps[-1] + 1 if steps else 1))
    return steps
