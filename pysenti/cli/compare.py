from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_FOLDER


@click.command("compare")
@click.argument("runs", type=EXISTING_FOLDER, nargs=-1, required=True, metavar="RUN...")
@click.option("--overwrite", is_flag=True, help="Replace files of those names that pysenti did not write.")
def command(runs: tuple[Path, ...], overwrite: bool) -> None:
    """Set runs side by side: settings, scores, classes and curves.

    The tables are printed, and saved with the curves in tables/ beside the first run.
    """
    from pysenti.experiments.comparison import compare_runs

    click.echo(compare_runs(runs, overwrite), nl=False)
