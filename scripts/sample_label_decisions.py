"""Print seeded samples, for reading, of the uses that give a label and of those that a filter removes."""

from __future__ import annotations

import random
from collections import Counter
from pathlib import Path

import click

from data_tools.labels.inputs import read_pairs
from data_tools.labels.labeller import KEPT, Labeller

CONTEXT = 9  # words on each side


@click.command(help=__doc__)
@click.argument(
    "comments", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--seed", default=0, show_default=True)
@click.option("--size", default=200, show_default=True)
@click.option("--classes", default=100, show_default=True, help="How many of the commonest terms are labels.")
def main(comments: tuple[Path, ...], seed: int, size: int, classes: int) -> None:
    labeller = Labeller()
    kept: list[tuple[str, str]] = []
    removed: list[tuple[str, str]] = []
    for path in comments:
        for _, comment in read_pairs(path, "text"):
            words = labeller.tokenise(comment)
            for place, (term, verdict) in labeller.judge(words):
                before, after = words[max(0, place - CONTEXT) : place], words[place + 1 : place + CONTEXT]
                line = " ".join([f"{verdict}:", *before, f"[{words[place]}]", *after])
                (kept if verdict == KEPT else removed).append((term, line))
    labels = dict(Counter(term for term, _ in kept).most_common(classes))
    for lines in ([line for term, line in kept if term in labels], [line for _, line in removed]):
        for number, line in enumerate(random.Random(seed).sample(lines, min(size, len(lines))), 1):
            click.echo(f"{number} {line}")


if __name__ == "__main__":
    main()
