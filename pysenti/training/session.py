"""One training, from the checks to the last snapshot."""

from __future__ import annotations

from contextlib import ExitStack, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Sequence

from pysenti.base.errors import about
from pysenti.base.files import exclusive, remove_drafts
from pysenti.base.progress import note
from pysenti.base.workers import Workers
from pysenti.formats.blobs import read_weights
from pysenti.training.checks import check_trainable, load_solver, prepare_job
from pysenti.training.job import Trainer
from pysenti.training.monitor import monitoring
from pysenti.training.plateau import plateau_rule
from pysenti.training.snapshots import (
    check_finite,
    latest_snapshot,
    leaving_whole_snapshots,
    set_aside_after,
    snapshot_path,
    training_lock,
)


def train(
    solver_path: Path,
    engine: Trainer,
    *,
    weights: Sequence[Path] = (),
    snapshot: Path | None = None,
    resume: bool = False,
    allow_fresh: bool = False,
    log: Path | None = None,
    plateau_window: int | None = None,
    stage: Sequence[str] = (),
    level: int | None = None,
    sigint_effect: str = "stop",
    sighup_effect: str = "snapshot",
) -> None:
    """The keywords are the options of `pysenti train`. A signal that stops it raises SystemExit."""
    solver = load_solver(solver_path, stage, level)
    with about(solver_path):
        check_trainable(solver)
    plateau = plateau_rule(solver_path, solver, plateau_window)
    effects = {"SIGINT": sigint_effect, "SIGHUP": sighup_effect, "SIGTERM": "stop"}
    prefix, leads = solver.snapshot_prefix, Workers.current().leads
    with ExitStack() as stack:
        if leads:
            stack.enter_context(exclusive(training_lock(prefix)))
            remove_drafts(training_lock(prefix), "_[0-9]*")
        with ExitStack() if leads else redirect_stderr(StringIO()):  # one worker's report is enough
            job = prepare_job(solver, weights, latest_snapshot(solver) if resume else snapshot, allow_fresh)
        if job.first_iteration >= solver.max_iter:
            note(f"Training has already reached max_iter, {solver.max_iter}")
            return
        if leads:
            set_aside_after(prefix, job.first_iteration)
            stack.enter_context(leaving_whole_snapshots(solver, job.first_iteration))
        with monitoring(job.first_iteration, solver.max_iter, log, effects, silent=not leads) as monitor:
            monitor.plateau = plateau
            engine.train(job, monitor)
    last = snapshot_path(prefix, solver.max_iter, "caffemodel")
    if leads and last.exists():  # Caffe shows its loss only now and then
        check_finite(read_weights(last), last)
    if monitor.stopped_by:
        raise SystemExit(128 + monitor.stopped_by)  # so that make does not take the run for finished
