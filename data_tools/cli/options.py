"""Arguments and options that several data commands take."""

from __future__ import annotations

from typing import Any

import click

from pysenti.cli import encoding
from pysenti.cli.options import EXISTING_FOLDER, FOLDER

out_folder = click.argument("out", type=FOLDER)
seed_option = click.option(
    "--seed", default=0, show_default=True, help="Decides the split, where none is given."
)
encoding_option = encoding.option(expose_value=True)


def images_option(help: str) -> Any:
    return click.option("--images", type=EXISTING_FOLDER, help=help)
