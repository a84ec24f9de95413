from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_FOLDER

runs_option = click.option("--runs", type=EXISTING_FOLDER, default="runs", show_default=True)


@click.group("table")
def command() -> None:
    """Print a paper's table from finished runs, and save it in RUNS/tables."""


@command.command()
@runs_option
def sentiment(runs: Path) -> None:
    """Table 1 of Shin et al.: the classifiers' accuracy."""
    from pysenti.experiments.accuracy_table import write_accuracy_table

    click.echo(write_accuracy_table(runs), nl=False)


@command.command()
@click.argument("dataset")
@runs_option
def captions(dataset: str, runs: Path) -> None:
    """Table 3 and Figure 3 of Shin et al.: the five systems on a dataset."""
    from pysenti.experiments.caption_table import write_caption_table

    click.echo(write_caption_table(runs, dataset), nl=False)
