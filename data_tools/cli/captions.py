from __future__ import annotations

from pathlib import Path

import click

from data_tools.cli.options import encoding_option, images_option, out_folder, seed_option
from data_tools.cli.overwrite import overwrite_option
from pysenti.cli.options import EXISTING_FILE


@click.command()
@click.argument("dataset", type=click.Choice(["flickr8k", "flickr30k", "coco", "custom"]), metavar="DATASET")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@out_folder
@images_option("The photos' folder, if they are not under DATA.")
@click.option(
    "--text",
    "texts",
    type=EXISTING_FILE,
    multiple=True,
    help="Sentences without photos, to train on as well.",
)
@seed_option
@encoding_option
@overwrite_option
def command(
    dataset: str,
    data: Path,
    out: Path,
    images: Path | None,
    seed: int,
    encoding: str | None,
    overwrite: bool,
    texts: tuple[Path, ...],
) -> None:
    """Split a caption dataset and build its vocabulary.

    DATASET is flickr8k, flickr30k, coco or custom (an image,caption table). DATA is its folder, or the
    captions file itself. OUT gets dataset.json and vocabulary.json.
    """
    from data_tools.captions.prepare import prepare_dataset
    from pysenti.captioning.vocabulary import MARKERS

    prepared = prepare_dataset(dataset, data, out, seed, images, encoding, overwrite, texts)
    for split, photos in prepared.splits.items():
        click.echo(
            f"{split}: {len(photos):,} photos, {sum(len(photo.captions) for photo in photos):,} captions"
        )
    if prepared.texts:
        click.echo(f"sentences without photos: {sum(map(len, prepared.texts)):,}")
    vocabulary = prepared.vocabulary
    click.echo(
        f"vocabulary: {len(vocabulary.words) - len(MARKERS):,} words, {len(vocabulary.nouns):,} nouns, "
        f"{len(vocabulary.terms):,} sentiment terms"
    )
