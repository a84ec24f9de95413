"""Time `pysenti-data labels` on real comments, repeated, and show that its memory follows the photos."""

from __future__ import annotations

import csv
import resource
import tempfile
from itertools import cycle, islice
from pathlib import Path

import click
from side_by_side import installed, measure

from data_tools.labels.inputs import read_pairs

COMMENTS_A_PHOTO = 11  # the paper has 28 million on 2.5 million


def write_comments(path: Path, texts: list[str], comments: int, photos: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "text"])
        # A new word in each comment keeps the repeats from flattering the tokeniser's cache.
        writer.writerows(
            (f"{number * photos // comments}.jpg", f"{text} name{number}")
            for number, text in enumerate(islice(cycle(texts), comments))
        )


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@click.command(help=__doc__)
@click.argument(
    "samples", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--comments", default=1_000_000, show_default=True)
def main(samples: tuple[Path, ...], comments: int) -> None:
    texts = [text for path in samples for _, text in read_pairs(path, "text")]
    print(f"{len(texts):,} comments of {sum(map(len, texts)) / len(texts):.0f} characters on average")
    photos = comments // COMMENTS_A_PHOTO
    for size in [(comments // 2, photos), (comments, photos), (comments, 2 * photos)]:
        with tempfile.TemporaryDirectory() as folder:
            write_comments(Path(folder, "comments.csv"), texts, *size)
            before = cpu_seconds()
            run = measure(
                [installed("pysenti-data"), "labels", Path(folder, "comments.csv"), Path(folder, "out")]
            )
        print(
            f"{size[0]:,} comments on {size[1]:,} photos: {size[0] / run.seconds:,.0f} a second "
            f"({size[0] / (cpu_seconds() - before):,.0f} a CPU second), {run.peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
