"""Scaling a bank's solver from the report's English data to a run's."""

from __future__ import annotations

from itertools import chain, repeat

import numpy as np

from pysenti.experiments.mvso.recipes import RECIPES
from pysenti.formats.prototxt import packaged_solver
from pysenti.formats.schema import Message

LATEST_STEPS = (0.6, 0.75, 0.85, 0.95)  # as shares of a run that is too short for the solver's epochs
SNAPSHOTS, MIN_SNAPSHOT_INTERVAL = 20, 500
MAX_TEST_INTERVAL = 5000


def bank_solver(recipe: str, epoch: int, max_iter: int | None, rate: float | None = None) -> Message:
    """`epoch` is in iterations. The file gives its own as its test_interval."""
    solver = packaged_solver(f"anp_{recipe}")
    scale, steps = epoch / solver.test_interval, np.array(solver.stepvalue)
    length = max_iter or round(solver.max_iter * scale)
    if recipe in RECIPES and RECIPES[recipe].plateaus:
        latest = (int(share * length) for share in chain(LATEST_STEPS, repeat(1)))
        solver.stepvalue[:] = sorted(
            {max(1, min(round(step * scale), last)) for step, last in zip(steps, latest)}
        )
    elif len(steps):
        solver.stepvalue[:] = _stretched(steps / solver.max_iter, length)
        solver.gamma **= len(steps) / len(solver.stepvalue)
    solver.max_iter, solver.base_lr = length, rate or solver.base_lr
    solver.display = solver.average_loss = min(solver.display, max(1, length // 10))
    solver.snapshot = max(length // SNAPSHOTS, MIN_SNAPSHOT_INTERVAL)
    solver.test_interval = min(epoch, MAX_TEST_INTERVAL, length)
    return solver


def _stretched(shares: np.ndarray, length: int) -> list[int]:
    """The same curve over another length. Caffe passes one step an iteration, so a short run has fewer."""
    count = min(len(shares), max(1, length // 4))
    places = np.interp((np.arange(count) + 0.5) / count, (np.arange(len(shares)) + 0.5) / len(shares), shares)
    steps = [0]
    for place in places:
        steps.append(max(round(place * length), steps[-1] + 1))
    return steps[1:]
