from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.caffe_flags import flag, net_flags
from pysenti.cli.options import EXISTING_FILE, FILE

EFFECT = click.Choice(["stop", "snapshot", "none"])


class _KeepingArguments(click.Command):
    """For the workers of several GPUs. Another command may call this one, so sys.argv will not do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)


@click.command("train", cls=_KeepingArguments)
@flag("solver", type=EXISTING_FILE, required=True, help="The solver's prototxt.")
@flag("snapshot", type=EXISTING_FILE, help="A .solverstate to go on from, written by either engine.")
@net_flags
@flag("sigint_effect", type=EFFECT, default="stop", show_default=True)
@flag("sighup_effect", type=EFFECT, default="snapshot", show_default=True)
@click.option("--resume", is_flag=True, help="Go on from the solver's latest snapshot, if it has one.")
@click.option("--allow-fresh", is_flag=True, help="Let a layer below copied ones start from random weights.")
@click.option("--log", type=FILE, help="Also append the whole log to this file.")
@click.option(
    "--plateau-window",
    type=click.IntRange(1),
    metavar="N",
    help="Bring a multistep solver's next step forward when the loss, averaged over N iterations, stalls.",
)
def command(solver: Path, engine: str | None, gpu: str | None, precision: str, **options: Any) -> None:
    """Train a solver, as `caffe train` does, on either engine.

    Ctrl-C and SIGTERM write a snapshot and stop.
    """
    from pysenti.cli.launch import needs_spreading, run_workers, training_engine
    from pysenti.training.session import train

    if options["snapshot"] and (options["weights"] or options["resume"]):
        raise click.UsageError("-snapshot goes with neither -weights nor --resume")
    chosen = training_engine(solver, engine, gpu, precision)
    if needs_spreading(chosen):
        run_workers(len(chosen.gpus), ["train", *click.get_current_context().meta["arguments"]])
    else:
        train(solver, chosen, **options)
