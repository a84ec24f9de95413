"""One training, from the checks to the last snapshot."""

from __future__ import annotations

import signal
from contextlib import ExitStack, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Mapping, Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, remove_drafts
from pysenti.base.progress import note
from pysenti.base.workers import Workers
from pysenti.engines import Engine, choose_engine
from pysenti.formats.blobs import read_weights
from pysenti.formats.schema import Message, enum_name
from pysenti.training.checks import prepare_job
from pysenti.training.monitor import monitoring
from pysenti.training.plateau import PlateauRule
from pysenti.training.snapshots import (
    check_finite,
    latest_snapshot,
    set_aside_after,
    snapshot_path,
    training_lock,
)


def engine_for(solver: Message, name: str | None, gpu: str | None, precision: str) -> Engine:
    """As in Caffe, a solver can ask for a GPU. Unlike there, it still runs on a machine with none."""
    if Workers.current().count > 1:
        if name == "caffe":
            raise PysentiError("torchrun needs the torch engine")
        name = "torch"
    if gpu is None and solver.HasField("solver_mode") and enum_name(solver, "solver_mode") == "GPU":
        try:
            return choose_engine(name, "all" if Workers.current().count > 1 else solver.device_id, precision)
        except PysentiError:
            note("The solver says solver_mode: GPU, but that GPU is not here: training on the CPU")
    return choose_engine(name, gpu, precision)


def train(
    solver: Message,
    engine: Engine,
    weights: Sequence[Path],
    snapshot: Path | None,
    resume: bool,
    allow_fresh: bool,
    log: Path | None,
    effects: Mapping[signal.Signals, str],
    plateau: PlateauRule | None = None,
) -> int:
    """Returns the signal that stopped it, or 0. `effects` are "stop", "snapshot" or "none"."""
    prefix, leads = solver.snapshot_prefix, Workers.current().leads
    with ExitStack() as stack:
        if leads:
            stack.enter_context(exclusive(training_lock(prefix)))
            remove_drafts(training_lock(prefix), "_[0-9]*")
        with ExitStack() if leads else redirect_stderr(StringIO()):  # one worker's report is enough
            job = prepare_job(solver, weights, latest_snapshot(solver) if resume else snapshot, allow_fresh)
        if job.first_iteration >= solver.max_iter:
            note(f"Training has already reached max_iter, {solver.max_iter}")
            return 0
        if leads:
            set_aside_after(prefix, job.first_iteration)
        with monitoring(job.first_iteration, solver.max_iter, log, effects, silent=not leads) as monitor:
            monitor.plateau = plateau
            monitor.log(f"Training on {engine.name} in {engine.precision}")
            engine.train(job, monitor)
    last = snapshot_path(prefix, solver.max_iter, "caffemodel")
    if leads and last.exists():  # Caffe shows its loss only now and then
        check_finite(read_weights(last), last)
    return monitor.stopped_by
