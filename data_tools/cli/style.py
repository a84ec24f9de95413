from __future__ import annotations

from pathlib import Path

import click

from data_tools.cli.options import images_option, out_folder, seed_option
from data_tools.cli.overwrite import overwrite_option
from pysenti.cli.encoding import encoding_option


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@out_folder
@images_option("The photos' folder, if they are not under DATA.")
@seed_option
@encoding_option
@overwrite_option
def command(data: Path, out: Path, images: Path | None, seed: int, overwrite: bool) -> None:
    """Make training lists of Flickr Style.

    DATA has style_names.txt, the photos, and flickr_style.csv or the train.txt and test.txt of Caffe's
    example. OUT gets classes.txt, train.txt, val.txt and test.txt.
    """
    from data_tools.flickr_style import prepare_style

    click.echo(prepare_style(data, out, images, seed, overwrite))
