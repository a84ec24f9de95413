from __future__ import annotations

import sys
from pathlib import Path

import click

from pysenti.cli.options import FILE, ending_in, photo_options


@click.command("features")
@photo_options
@click.option("--blob", default="fc7", show_default=True, help="The blob to save.")
@click.option(
    "--out", type=FILE, required=True, callback=ending_in(".npy"), help="Also writes NAME.rows.txt."
)
def command(
    paths: tuple[str, ...],
    model: Path | None,
    engine: str | None,
    gpu: str | None,
    precision: str,
    overwrite: bool,
    blob: str,
    out: Path,
) -> None:
    """Save a blob of the model's CNN for each photo.

    PATH is a photo, a folder (searched to any depth) or a list file. A stopped job resumes.
    """
    from pysenti.cli.launch import spread_over_gpus
    from pysenti.cnn import Encoder
    from pysenti.engines import choose_engine
    from pysenti.feature_file import extract_features
    from pysenti.model_folder import ModelFolder
    from pysenti.photo_lists import photo_paths

    photos = photo_paths(paths)
    chosen = choose_engine(engine, gpu, precision)
    spread_over_gpus(chosen)
    if extract_features(Encoder(ModelFolder.open(model).cnns(), blob, chosen), photos, out, overwrite):
        sys.exit(1)
