"""Arguments and options that several data commands take."""

from __future__ import annotations

from typing import Any

import click

from pysenti.cli.options import EXISTING_FOLDER, FOLDER

out_folder = click.argument("out", type=FOLDER)
seed_option = click.option(
    "--seed", default=0, show_default=True, help="Decides the split, where none is given."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of the input, if it is not UTF-8, UTF-16 or Windows-1252."
)


def images_option(help: str) -> Any:
    return click.option("--images", type=EXISTING_FOLDER, help=help)
