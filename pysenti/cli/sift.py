from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_FOLDER, FOLDER


@click.command("sift")
@click.argument("dataset", type=EXISTING_FOLDER)
@click.argument("run", type=FOLDER)
@click.option("--images", type=EXISTING_FOLDER, help="The folder that the lists' paths start from.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
def command(dataset: Path, run: Path, images: Path | None, seed: int) -> None:
    """Train and score the SIFT+RGB baseline on labelled photos."""
    from pysenti.experiments.accuracy import summary
    from pysenti.experiments.label_lists import LabelledPhotos
    from pysenti.experiments.run_folder import RunFolder
    from pysenti.experiments.shin.classifiers.sift import run_sift

    photos = LabelledPhotos.read(dataset, images)
    folder = RunFolder(run, {"experiment": "sift", **photos.description(), "seed": seed})
    with folder.claim(ready=folder.results) as unfilled:
        if unfilled:
            folder.write_results(run, {"split": "test", **run_sift(photos, run, seed)})
    click.echo(f"{run}: {summary(folder.read_results())}")
