from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_FOLDER, device_options


@click.command("evaluate")
@click.argument("run", type=EXISTING_FOLDER)
@click.option("--split", type=click.Choice(["test", "val"]), default="test", show_default=True)
@device_options
def command(run: Path, split: str, engine: str | None, gpu: str | None) -> None:
    """Score a run's model in fp32, and write its results."""
    from pysenti.experiments.finish import evaluate_run

    click.echo(f"{run}: {evaluate_run(run, split, engine, gpu)}")
