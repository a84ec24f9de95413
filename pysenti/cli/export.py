from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_PATH, language_option


@click.command("export")
@click.option(
    "--model",
    type=EXISTING_PATH,
    metavar="DIR",
    help="A model folder or, for ONNX, released MVSO or DeepSentiBank files. By default, what is shipped.",
)
@language_option
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new folder, or NAME.onnx.")
@click.option("--overwrite", is_flag=True, help="Replace an ONNX file that is already there.")
def command(model: Path | None, languages: tuple[str, ...], out: Path, overwrite: bool) -> None:
    """Write a model as plain Caffe files, or a classifier as ONNX.

    The folder has a caffemodel for every net. The ONNX file has the labels and the preprocessing as metadata.
    """
    from pysenti.analysis.export import export_classifier, export_folder
    from pysenti.base.files import claim

    if out.suffix.lower() == ".onnx":
        claim(out, overwrite=overwrite)
        export_classifier(model, out, languages)
    else:
        export_folder(model, out)
    click.echo(f"Wrote {out}", err=True)
