from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from data_tools.cli.options import encoding_option, images_option, out_folder
from pysenti.cli.options import EXISTING_FILE, EXISTING_FOLDER, FOLDER, device_options


@click.command()
@click.argument("ratings", type=EXISTING_FILE)
@out_folder
@click.option("--model", type=EXISTING_FOLDER, help="A captioner's folder. By default, the shipped model.")
@images_option("The photos' folder, if they are not beside RATINGS or below it.")
@click.option(
    "--pairs",
    type=EXISTING_FILE,
    multiple=True,
    help="Sentences or adjective-noun pairs, as JSON or a line each. May be repeated. "
    "By default, a captioner on CLIP asks the bank, and any other takes the shipped scores.",
)
@click.option(
    "--everyday",
    type=click.Path(exists=True, path_type=Path),
    help="Unrated photos that are mostly pleasant: a folder, a list, or a run's dataset folder.",
)
@click.option(
    "--cuts",
    type=(float, float),
    metavar="LOW HIGH",
    help="A photo is negative up to LOW and positive from HIGH. By default, at 40% and 60% of the range.",
)
@click.option(
    "--hold-out",
    type=click.FloatRange(0, 0.9),
    default=0.0,
    help="The share of the groups to test on and not train on.",
)
@click.option("--seed", default=0, show_default=True, help="Decides the held-out groups and the folds.")
@click.option("--cache", type=FOLDER, default="runs/cache", show_default=True, help="Keeps photos' features.")
@click.option("--overwrite", is_flag=True, help="Replace a fluent model in OUT.")
@device_options
@encoding_option
def command(
    ratings: Path,
    out: Path,
    model: Path | None,
    images: Path | None,
    cache: Path,
    overwrite: bool,
    engine: str | None,
    gpu: str | None,
    **settings: Any,
) -> None:
    """Teach a captioner fluent insertion.

    RATINGS is a table of image, valence and, if known, arousal and group. OUT becomes a model folder
    whose default is --insert fluent.
    """
    if settings["cuts"] and not settings["cuts"][0] < settings["cuts"][1]:
        raise click.BadParameter("LOW must be below HIGH", param_hint="--cuts")

    from pysenti.engines import choose_engine
    from pysenti.experiments.shin.fluent.build import FluentSettings, build_fluent
    from pysenti.models.folder import ModelFolder

    record = build_fluent(
        ModelFolder.open(model),
        FluentSettings(ratings, images or ratings.parent, **settings),
        out,
        choose_engine(engine, gpu, "fp32"),
        cache,
        overwrite,
    )
    click.echo(f"training: {record['training_photos']:,} photos; held out: {record['held_out_photos']:,}")
    for title, key in (("cross-validated", "cross_validated_accuracy"), ("held out", "held_out_accuracy")):
        if record[key] is not None:
            click.echo(f"balanced accuracy of the polarity, {title}: {record[key]:.1%}")
    click.echo(f"Wrote {out}")
