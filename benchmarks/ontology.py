"""Measure `pysenti-data ontology`: recall on MVSO's pairs, a sample of finds to label, and clustering."""

from __future__ import annotations

import random
import resource
import tempfile
import zlib
from pathlib import Path

import click
import numpy as np
from side_by_side import installed, measure

from data_tools.captions.formats import read_captions
from data_tools.cli.ontology import EMBEDDINGS
from data_tools.ontology.grammars import GRAMMARS
from data_tools.ontology.groups import read_groups
from data_tools.ontology.metadata import read_photos
from data_tools.ontology.pairs import PairFinder
from data_tools.ontology.sentiment import estimate_lexicon, pair_sentiment
from pysenti.base.text_files import read_list
from pysenti.cli.options import EXISTING_FILE, EXISTING_FOLDER
from pysenti.detection.scores import read_sentiments

LONGER_TITLES = {
    "english": "{} in the morning",
    "spanish": "{} en la ciudad",
    "italian": "{} in città",
    "french": "{} dans la ville",
    "german": "{} in der Stadt",
    "chinese": "我在这里看到{}了",
}


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("mvso", type=EXISTING_FOLDER)
@click.option("--half", type=click.Choice(["dev", "test"]), default="test", help="Tune on dev only.")
@click.option("--sentiment", is_flag=True, help="Also compare our estimates with MVSO's values.")
def recall(mvso: Path, half: str, sentiment: bool) -> None:
    """How many of MVSO's pairs are found in titles."""
    for language in GRAMMARS:
        theirs = read_sentiments(mvso / "mvso_sentiment" / f"{language}.csv")
        names = [name for name in theirs if zlib.crc32(name.encode()) % 2 == (half == "test")]
        titles = [name.replace("_", "" if language == "chinese" else " ").title() for name in names]
        finder = PairFinder(language)
        alone, longer = (
            {
                name: pair
                for name, reading in zip(names, finder.read(texts))
                for pair in reading.pairs
                if pair.name == name
            }
            for texts in (titles, [LONGER_TITLES[language].format(_in_prose(t, language)) for t in titles])
        )
        print(
            f"{language}: {len(names):,} pairs; as a title {len(alone) / len(names):.1%}, "
            f"in a longer one {len(longer) / len(names):.1%}"
        )
        if sentiment:
            words = {word for pair in alone.values() for word in pair.words}
            lexicon = estimate_lexicon(words, language, EMBEDDINGS)
            ours = [pair_sentiment(lexicon[pair.adjective], lexicon[pair.noun]) for pair in alone.values()]
            print(f"  sentiment: r = {np.corrcoef(ours, [theirs[name] for name in alone])[0, 1]:.2f}")


def _in_prose(title: str, language: str) -> str:
    return title if language == "german" else title.capitalize()


@main.command()
@click.argument("flickr8k", type=EXISTING_FOLDER)
@click.argument("yfcc", type=EXISTING_FILE)
@click.option(
    "--split",
    type=click.Choice(["dev", "test", "train"]),
    default="train",
    help="The rules were tuned on dev and test.",
)
@click.option("--seed", default=0)
def sample(flickr8k: Path, yfcc: Path, split: str, seed: int) -> None:
    """Print 200 different finds to label, each with a text that has it: all of YFCC's, then Flickr8k's."""
    photos = set(read_list(flickr8k / f"Flickr_8k.{split}Images.txt"))
    captions = read_captions(flickr8k / "Flickr8k.token.txt", None)
    sources = {
        "yfcc": [
            text for photo in read_photos(yfcc) for text in (photo.title, photo.description, *photo.tags)
        ],
        "flickr8k": [caption.text for caption in captions if caption.image in photos],
    }
    finder = PairFinder("english")
    left = 200
    for source, texts in sources.items():
        finds = {
            pair.name: text for text, reading in zip(texts, finder.read(texts)) for pair in reading.pairs
        }
        for name in random.Random(seed).sample(sorted(finds), min(left, len(finds))):
            print(source, name, " ".join(finds[name].split()), sep="\t")
            left -= 1


@main.command()
@click.argument("mvso", type=EXISTING_FOLDER)
def cluster(mvso: Path) -> None:
    """Time the clustering of the whole ontology, and print the group of old_house."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "groups.csv")
        done = measure([installed("pysenti-data"), "ontology", "cluster", mvso, out])
        members = read_groups(out)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(done.output.strip())
    print(
        f"{done.seconds:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, {done.peak_megabytes:.0f} MB"
    )
    group = next(member.group for member in members if member.anp == "old_house")
    print(*(member.anp for member in members if member.group == group))


if __name__ == "__main__":
    main()
