from __future__ import annotations

import signal
import sys
from pathlib import Path

import click

from pysenti.cli.caffe_flags import flag, net_flags
from pysenti.cli.options import EXISTING_FILE, FILE

EFFECT = click.Choice(["stop", "snapshot", "none"])


@click.command("train")
@flag("solver", type=EXISTING_FILE, required=True, help="The solver's prototxt.")
@flag("snapshot", type=EXISTING_FILE, help="A .solverstate to go on from, written by either engine.")
@net_flags
@flag("sigint_effect", type=EFFECT, default="stop", show_default=True)
@flag("sighup_effect", type=EFFECT, default="snapshot", show_default=True)
@click.option("--resume", is_flag=True, help="Go on from the solver's latest snapshot, if it has one.")
@click.option("--allow-fresh", is_flag=True, help="Let a layer below copied ones start from random weights.")
@click.option("--log", type=FILE, help="Also append the whole log to this file.")
def command(
    solver: Path,
    snapshot: Path | None,
    weights: list[Path],
    stage: list[str],
    level: int | None,
    engine: str | None,
    gpu: str | None,
    precision: str,
    sigint_effect: str,
    sighup_effect: str,
    resume: bool,
    allow_fresh: bool,
    log: Path | None,
) -> None:
    """Train a solver, as `caffe train` does, on either engine.

    Ctrl-C and SIGTERM write a snapshot and stop.
    """
    from pysenti.cli.launch import spread_over_gpus
    from pysenti.training.checks import load_solver
    from pysenti.training.plateau import PlateauRule
    from pysenti.training.session import engine_for, train

    if snapshot and (weights or resume):
        raise click.UsageError("-snapshot goes with neither -weights nor --resume")
    settings = load_solver(solver, stage, level)
    chosen = engine_for(settings, engine, gpu, precision)
    spread_over_gpus(chosen)
    effects = {signal.SIGINT: sigint_effect, signal.SIGHUP: sighup_effect, signal.SIGTERM: "stop"}
    plateau = PlateauRule.asked_by(solver, settings)
    stopped_by = train(settings, chosen, weights, snapshot, resume, allow_fresh, log, effects, plateau)
    if stopped_by:
        sys.exit(128 + stopped_by)  # so that make does not take the run for finished
