"""What surrounds training on either engine: the log, the progress bar, signals and the watch for NaN."""

from __future__ import annotations

import math
import os
import signal
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Iterator, Mapping

from tqdm import tqdm

from pysenti.base.errors import PysentiError
from pysenti.base.files import writing
from pysenti.base.progress import note, progress_bar
from pysenti.base.workers import handling
from pysenti.training.plateau import PlateauRule


@dataclass
class Monitor:
    bar: tqdm | None = None  # None on all workers but the first, which stay silent
    log_file: IO[str] | None = None
    stopped_by: int = 0  # a signal's number
    snapshot_wanted: bool = False
    plateau: PlateauRule | None = None
    drop_wanted: bool = False  # the engine answers with `lower_rate`, as soon as it can

    def log(self, message: str) -> None:
        self.relay(log_line(message))

    def relay(self, line: str, show: bool = True) -> None:
        if self.log_file:
            self.log_file.write(line + "\n")
        if show and self.bar is not None:
            note(line)

    def reached(self, iteration: int, loss: float) -> None:
        if not math.isfinite(loss):
            raise PysentiError(
                f"the loss is {loss} at iteration {iteration}, so training has stopped. "
                "Lower base_lr or set clip_gradients, and check the data's scale"
            )
        if self.plateau and not self.drop_wanted:
            self.drop_wanted = self.plateau.sees_plateau(iteration, loss)
        if self.bar is not None:
            self.bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
            self.bar.update(iteration - self.bar.n)

    def lower_rate(self, iteration: int) -> None:
        """Move the solver's next step to this iteration."""
        self.drop_wanted = False
        if self.plateau and self.plateau.lower_rate_at(iteration):
            self.log(f"The loss is on a plateau, so the next step of the rate comes at {iteration}")


def log_line(message: str) -> str:
    """With glog's prefix, from which Caffe's log parsers take the time."""
    return f"I{datetime.now():%m%d %H:%M:%S.%f} {os.getpid():5} pysenti] {message}"


@contextmanager
def monitoring(
    first: int, last: int, log_path: Path | None, effects: Mapping[str, str], silent: bool = False
) -> Iterator[Monitor]:
    """`effects` gives "stop", "snapshot" or "none" for each signal's name."""
    monitor = Monitor()

    def on_signal(number: int, frame: object) -> None:
        effect = effects[signal.Signals(number).name]
        monitor.snapshot_wanted |= effect == "snapshot"
        if effect == "stop":
            monitor.stopped_by = number

    with handling(effects, on_signal), ExitStack() as stack:
        if not silent:
            monitor.bar = stack.enter_context(progress_bar("Training", last, "iterations", done=first))
            if log_path:
                stack.enter_context(writing(log_path))
                monitor.log_file = stack.enter_context(log_path.open("a", buffering=1, encoding="utf-8"))
        yield monitor
