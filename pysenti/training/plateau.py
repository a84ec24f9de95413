"""Lowering the rate when the training loss plateaus, as in section 3 of the MVSO report.

Caffe has no such policy. At a plateau, a multistep solver's next stepvalue moves up to that iteration.
It does so in the file too, so that plain `caffe train` repeats the schedule.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from statistics import fmean

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.text_files import read_text
from pysenti.base.workers import Workers
from pysenti.formats.schema import Message

MIN_GAIN = 0.01  # of the best window's mean loss
PATIENCE = 2  # windows in a row without that gain


@dataclass
class PlateauRule:
    solver: Message
    path: Path
    window: int  # in iterations
    _losses: list[float] = field(default_factory=list)
    _best: float = inf
    _stalled: int = 0
    _steps_passed: int = 0

    def sees_plateau(self, iteration: int, loss: float) -> bool:
        """It heeds only the losses that Caffe would log, so that both engines decide alike."""
        passed = self._passed(iteration)
        if passed != self._steps_passed:
            self._losses, self._best, self._stalled, self._steps_passed = [], inf, 0, passed
        if iteration % self.solver.display or passed == len(self.solver.stepvalue):
            return False
        self._losses.append(loss)
        if len(self._losses) * self.solver.display < self.window:
            return False
        mean, self._losses = fmean(self._losses), []
        if mean < self._best * (1 - MIN_GAIN):
            self._best, self._stalled = mean, 0
        else:
            self._stalled += 1
        return self._stalled >= PATIENCE

    def lower_rate_at(self, iteration: int) -> bool:
        """Returns False if the solver's own step has come in the meantime."""
        position = self._passed(iteration)
        if position != self._steps_passed:
            return False
        planned, self.solver.stepvalue[position] = self.solver.stepvalue[position], iteration
        if Workers.current().leads:  # only the number changes, so the file keeps its comments and layout
            step = rf"(?m)^([^#\n]*?stepvalue[\s:\[\d,]*?)\b{planned}\b"
            write_text(self.path, re.sub(step, rf"\g<1>{iteration}", read_text(self.path), count=1))
        return True

    def _passed(self, iteration: int) -> int:
        return sum(step <= iteration for step in self.solver.stepvalue)


def plateau_rule(path: Path, solver: Message, window: int | None) -> PlateauRule | None:
    stored = re.search(r"(?m)^#\s*plateau_window:\s*(\d+)", read_text(path))  # in the run folders of 0.2
    window = window or (int(stored[1]) if stored else None)
    if window and not (solver.lr_policy == "multistep" and solver.display):
        raise PysentiError(f"{path}: a plateau window needs `display` and lr_policy multistep")
    return PlateauRule(solver, path, window) if window else None
