from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.encoding import encoding_option
from pysenti.cli.options import EXISTING_FILE, EXISTING_FOLDER, FOLDER, engine_options


@click.command("polarity")
@click.argument("ratings", type=EXISTING_FILE)
@click.argument("run", type=FOLDER)
@click.option(
    "--images", type=EXISTING_FOLDER, help="The folder with the photos. By default, that of RATINGS."
)
@click.option(
    "--folds", metavar="N|DIR", help="How many folds to draw (by default 5), or a folder of test lists."
)
@click.option("--scale", type=float, nargs=2, metavar="LOW HIGH", help="The ends of the rating scale.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
@encoding_option
@engine_options
def command(run: Path, engine: str | None, gpu: str | None, precision: str, **settings: Any) -> None:
    """Fit the sentiment to your own rated photos.

    RATINGS is a table with the columns image and valence. It is cross-validated, and then fitted in full.
    RUN/model is the shipped bank with this sentiment, for `describe` and `detect`.
    """
    from pysenti.engines import choose_engine
    from pysenti.experiments.polarity.run import Settings, run_polarity, summary

    results = run_polarity(Settings(**settings), run, choose_engine(engine, gpu, precision, "classes"))
    click.echo(f"{run}: {summary(results)}")
