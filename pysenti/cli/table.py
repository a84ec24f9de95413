from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_FOLDER, device_options


@click.group("table")
def command() -> None:
    """Print a paper's table from finished runs, and save it in tables/ beside them."""


@command.command()
@click.option("--runs", type=EXISTING_FOLDER, default="runs", show_default=True)
def sentiment(runs: Path) -> None:
    """Table 1 of Shin et al.: the classifiers' accuracy."""
    from pysenti.experiments.shin.classifiers.table import write_accuracy_table

    click.echo(write_accuracy_table(runs), nl=False)


@command.command()
@click.argument("runs", type=EXISTING_FOLDER, nargs=-1, required=True, metavar="RUN...")
def captions(runs: tuple[Path, ...]) -> None:
    """Table 3 and Figure 3 of Shin et al., from a run of each system."""
    from pysenti.experiments.shin.captions.table import write_caption_table

    click.echo(write_caption_table(runs), nl=False)


@command.command()
@click.option("--runs", type=EXISTING_FOLDER, default="runs", show_default=True)
@device_options
def anp(runs: Path, engine: str | None, gpu: str | None) -> None:
    """Tables 1 to 5 and Figure 2 of the MVSO report."""
    from pysenti.engines import choose_engine
    from pysenti.experiments.mvso.tables import write_bank_tables

    click.echo(write_bank_tables(runs, choose_engine(engine, gpu, "fp32")), nl=False)
