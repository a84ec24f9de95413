"""`pysenti-data pools`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from data_tools.cli.options import encoding_option, images_option, out_folder
from data_tools.cli.overwrite import overwrite_option

FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
PHOTO_COUNT = click.IntRange(2, 10**9)


@click.command("pools")
@click.argument("data", metavar="INPUT", type=FILE_OR_FOLDER)
@out_folder
@images_option("The photos' folder.  [default: the folder of the list]")
@click.option("--tag-list", type=FILE_OR_FOLDER, help="A second INPUT, whose rows are all tag hits.")
@click.option("--min-photos", type=PHOTO_COUNT, default=125, show_default=True, help="Drop smaller ANPs.")
@click.option("--max-photos", type=PHOTO_COUNT, default=1000, show_default=True, help="For each ANP.")
@click.option("--test", default=0.2, show_default=True, help="The share of each ANP's photos for test.")
@click.option("--val", default=0.0, show_default=True, help="The share for val, taken out of train.")
@click.option("--seed", default=0, show_default=True, help="Decides the split.")
@encoding_option
@overwrite_option
def command(
    data: Path,
    out: Path,
    images: Path | None,
    tag_list: Path | None,
    encoding: str | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Make the hybrid pool and the tag pool that ANP detectors train on.

    INPUT is a table of `anp`, `image` and `source` (tag or text), a folder with such a manifest.csv, MVSO's
    `anp,url` list, or a folder with a folder of photos for each ANP. OUT/hybrid and OUT/tag get classes.txt,
    train.txt, val.txt and test.txt; OUT/pools.json has the counts, and what was dropped.
    """
    from data_tools.pools.build import Settings, build_pools

    settings = Settings(**options)
    if settings.max_photos < settings.min_photos:
        raise click.UsageError(f"--max-photos is below --min-photos, which is {settings.min_photos}")
    if not (settings.test > 0 and settings.val >= 0 and settings.test + settings.val < 1):
        raise click.UsageError("--test must be above 0, --val 0 or more, and their sum below 1")
    for pool, counts in build_pools(data, out, settings, images, tag_list, encoding, overwrite).items():
        rows = ", ".join(f"{count:,} {split}" for split, count in counts["rows"].items())
        click.echo(f"{out / pool}: {counts['anps']:,} ANPs, {counts['photos']:,} photos; rows: {rows}")
