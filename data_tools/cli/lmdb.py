"""`pysenti-data lmdb`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.encoding import encoding_option


@click.command("lmdb")
@click.argument("list_file", metavar="LIST", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where relative paths start.  [default: the folder of LIST]",
)
@click.option(
    "--size", type=click.IntRange(1, 1024), default=256, show_default=True, help="Squash photos to this side."
)
@click.option("--raw", is_flag=True, help="Store exact pixels in place of JPEGs.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="For the shuffle."
)
@click.option(
    "--multi-hot",
    metavar="CLASSES",
    type=click.IntRange(1, 100_000),
    help="Store each photo once, and a byte a class in a second LMDB, OUT/labels.",
)
@encoding_option
@click.option("--overwrite", is_flag=True, help="Replace an LMDB that is at OUT.")
def command(list_file: Path, out: Path, root: Path | None, **settings: Any) -> None:
    """Store labelled photos as a shuffled LMDB, with its mean image.

    LIST has Caffe's `path label` lines, or is a table of `image` and `label`; labels are class numbers
    from 0. OUT becomes the LMDB, and OUT/mean.binaryproto its mean.
    """
    from data_tools.image_lmdb import build_lmdb
    from data_tools.labelled_list import read_labelled_list
    from pysenti.photos.decoding import tune_process_for_photos

    tune_process_for_photos()
    summary = build_lmdb(read_labelled_list(list_file, root), out, **settings)
    skipped = f"; skipped {len(summary.skipped):,} unreadable" if summary.skipped else ""
    click.echo(f"{out}: {summary.records:,} records of {summary.photos:,} photos{skipped}")
    if summary.skipped:
        raise SystemExit(1)
