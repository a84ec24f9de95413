from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_PATH, FILE, ending_in, language_option


@click.command("export")
@click.option(
    "--model",
    type=EXISTING_PATH,
    required=True,
    metavar="DIR",
    help="A classifier's model folder, or a folder of released MVSO or DeepSentiBank files.",
)
@language_option
@click.option("--out", type=FILE, required=True, callback=ending_in(".onnx"))
@click.option("--overwrite", is_flag=True, help="Replace --out.")
def command(model: Path, languages: tuple[str, ...], out: Path, overwrite: bool) -> None:
    """Write a classifier as ONNX, with its labels and preprocessing as metadata."""
    from pysenti.analysis.export import export_classifier
    from pysenti.base.errors import refuse_to_replace

    refuse_to_replace(overwrite, out)
    export_classifier(model, out, languages)
