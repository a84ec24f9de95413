"""Write the captions of Flickr8k's training photos as a file of stand-in comments.

Its dev and test photos are left out, so that a classifier trained on these can feed the captioner.
"""

from __future__ import annotations

from pathlib import Path

import click

from data_tools.captions.sources import find_source
from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.captioning.caption_files import read_captions


def training_captions(data: Path) -> list[tuple[str, str]]:
    source = find_source("flickr8k", data)
    listed = set(source.lists.get("train", ()))
    rows = [
        (caption.image, caption.text)
        for caption in read_captions(source.caption_files[0], None)
        if (caption.image in listed if listed else caption.split == "train")
    ]
    if not rows:
        raise PysentiError(f"{data}: needs Flickr_8k.trainImages.txt or Karpathy's dataset_flickr8k.json")
    return rows


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(data: Path, out: Path) -> None:
    try:
        write_text(out, csv_text([("image", "text"), *training_captions(data)]))
    except (PysentiError, OSError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
