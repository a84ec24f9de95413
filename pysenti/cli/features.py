from __future__ import annotations

import sys
from math import prod
from pathlib import Path

import click

from pysenti.cli.options import FILE, bank_options, ending_in


@click.command("features")
@bank_options
@click.option(
    "--blob", help="By default, the model's features. With no --model, fc7 and VGG16's other blobs work too."
)
@click.option(
    "--out", type=FILE, required=True, callback=ending_in(".npy"), help="Also writes NAME.rows.txt."
)
def command(
    paths: tuple[str, ...],
    models: tuple[Path, ...],
    languages: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
    precision: str,
    overwrite: bool,
    blob: str | None,
    out: Path,
) -> None:
    """Save a blob of the model's CNN for each photo.

    PATH is a photo, a folder (searched to any depth) or a list file. A stopped job resumes.
    """
    from pysenti.analysis.feature_file import extract_features, rows_path
    from pysenti.base.files import claim
    from pysenti.base.progress import note
    from pysenti.cli.launch import spread_over_gpus
    from pysenti.cli.output import named_inputs
    from pysenti.detection.model_choice import feature_cnns
    from pysenti.encoders.encoder import Encoder
    from pysenti.engines import choose_engine
    from pysenti.photos.finding import photo_paths

    photos = photo_paths(paths)
    claim(out, rows_path(out), inputs=named_inputs(photos), overwrite=True)  # the job tells whose they are
    chosen = choose_engine(engine, gpu, precision)
    spread_over_gpus(chosen)
    cnns = feature_cnns(models, languages, blob)
    encoder = Encoder(cnns, blob, chosen)
    if len(cnns) > 1 or encoder.blobs != [blob or "fc7"]:
        sizes = (f"{prod(cnn.shape(name)):,} of {name}" for cnn, name in zip(cnns, encoder.blobs))
        note(f"Columns: {', then '.join(sizes)}")
    if extract_features(encoder, photos, out, overwrite):
        sys.exit(1)
