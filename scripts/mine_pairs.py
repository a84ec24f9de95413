"""Compare our pairs with those that the miner finds in public captions, and propose the ones that we lack."""

from __future__ import annotations

import csv
from collections import Counter
from pathlib import Path

import click

from data_tools.ontology.pairs import PairFinder
from pysenti.base.batching import batches
from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.captioning.caption_files import read_sentences
from pysenti.cli.options import EXISTING_FOLDER
from pysenti.detection import ontology
from pysenti.detection.guard import left_out
from pysenti.detection.scores import read_sentiments
from pysenti.experiments.shipped.pairs import spellings

# COCO's validation captions are not here, because the bank is measured on some of them.
TEXTS = (
    "caption-text/coco_sentences.txt",
    "caption-text/conceptual_captions.txt",
    "caption-text/flickr30k.token.gz",
    "flickr8k/Flickr8k.token.txt",
)


def mine(data: Path) -> Counter[tuple[str, str]]:
    """The number of sentences that have each adjective and noun."""
    sentences = (text for name in TEXTS for group in read_sentences(data / name) for text in group)
    finder, counts = PairFinder("english"), Counter[tuple[str, str]]()
    for batch in batches(sentences, 2000):
        for reading in finder.read(batch):
            counts.update({(pair.adjective, pair.noun) for pair in reading.pairs})
    return counts


def forms(noun: str) -> set[str]:
    """In either number. The miner keeps only the last word of a compound."""
    last = noun.split()[-1]
    return spellings(last) | {last.removesuffix("s")}


@click.command(help=__doc__)
@click.argument("data", type=EXISTING_FOLDER)
@click.argument("mined", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--proposals", default=100, show_default=True, help="How many missing pairs to print.")
def main(data: Path, mined: Path, proposals: int) -> None:
    if not mined.exists():
        write_text(mined, csv_text([*pair, count] for pair, count in mine(data).most_common()))
    with mined.open(encoding="utf-8", newline="") as file:
        counts = {(adjective, noun): int(count) for adjective, noun, count in csv.reader(file)}
    mvso = {tuple(name.split("_")) for name in read_sentiments(data / "mvso/mvso_sentiment/english.csv")}
    ours = [{(pair.adjective, form) for form in forms(pair.noun)} for pair in ontology.pairs()]
    print(f"{len(ours):,} pairs of ours; {len(counts):,} mined")
    for name, others in {"mined": counts.keys(), "in MVSO": mvso, "either": counts.keys() | mvso}.items():
        found = sum(not others.isdisjoint(spelled) for spelled in ours)
        print(f"{name}: {found:,} ({found / len(ours):.1%})")
    known = set().union(*ours)
    missing = [pair for pair in counts if pair not in known and not left_out(" ".join(pair))]
    for adjective, noun in missing[:proposals]:
        print(counts[adjective, noun], adjective, noun)


if __name__ == "__main__":
    main()
