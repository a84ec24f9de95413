"""The figures of docs/fluent.md. `polarity` needs `pip install vaderSentiment`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Callable, Sequence

import click
import numpy as np

from pysenti import Captioner
from pysenti.analysis.feature_file import read_features
from pysenti.base.batching import batches
from pysenti.captioning.dataset import load_dataset
from pysenti.cli.options import EXISTING_FOLDER
from pysenti.encoders.cached_features import cached_features
from pysenti.encoders.encoder import FEATURE_BLOB
from pysenti.experiments.run_folder import RunFolder
from pysenti.experiments.shin.captions.results import caption_split, term_statistics
from pysenti.experiments.shin.fluent.mood import balanced_accuracy, polarities
from pysenti.experiments.shin.fluent.ratings import held_out_groups, read_ratings
from pysenti.photos.finding import photo_paths
from pysenti.photos.splits import shuffled
from pysenti.scoring import evaluate

CACHE = Path("runs/cache")
RESAMPLES = 2000


@click.group(help=__doc__)
@click.option("--model", type=EXISTING_FOLDER, help="By default, the shipped model.")
@click.option("--precision", default="fp32")
@click.pass_context
def main(context: click.Context, model: Path | None, precision: str) -> None:
    context.obj = Captioner.load(model, precision=precision)


def features_of(captioner: Captioner, photos: Sequence[str]) -> dict[str, np.ndarray]:
    parts = cached_features(captioner.encoder.cnns, FEATURE_BLOB, photos, captioner.engine, CACHE)
    return {photo: row for names, rows in parts for photo, row in zip(names, rows)}


@main.command()
@click.argument("oasis", type=EXISTING_FOLDER)
@click.pass_obj
def polarity(captioner: Captioner, oasis: Path) -> None:
    """The term's sign in VADER against people's ratings, on the themes that training left out."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    lexicon, record = SentimentIntensityAnalyzer().lexicon, captioner.model.settings["fluent"]
    ratings = read_ratings(oasis / "OASIS.csv", oasis)
    features = features_of(captioner, [rating.path for rating in ratings])
    themes = held_out_groups(ratings, record["hold_out"], record["seed"])
    ratings = [r for r, sign in zip(ratings, polarities(ratings, (3.5, 5))) if sign and r.group in themes]
    signs, groups = polarities(ratings, (3.5, 5)), np.array([rating.group for rating in ratings])
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    click.echo(
        f"{np.sum(signs > 0)} positive and {np.sum(signs < 0)} negative photos of {len(members)} themes"
    )
    for method in ("fluent", "paper"):
        results = captioner.describe(np.stack([features[rating.path] for rating in ratings]), method)
        found = np.sign([lexicon.get(result["term"], 0) for result in results])
        said = np.where(found == 0, -signs, found)  # a word that VADER lacks is wrong
        draws = np.random.RandomState(0).randint(len(members), size=(RESAMPLES, len(members)))
        resampled = (np.concatenate([members[group] for group in draw]) for draw in draws)
        accuracies = [balanced_accuracy(signs[rows], said[rows]) for rows in resampled]
        low, high = np.percentile([value for value in accuracies if value is not None], [2.5, 97.5])
        click.echo(
            f"{method}: balanced accuracy {balanced_accuracy(signs, said):.1%} "
            f"(95% by theme: {low:.0%} to {high:.0%}); VADER lacks the term of {np.sum(found == 0)} photos"
        )


@main.command()
@click.argument("run", type=EXISTING_FOLDER)
@click.option("--split", type=click.Choice(["val", "test"]), default="test")
@click.pass_obj
def captions(captioner: Captioner, run: Path, split: str) -> None:
    """CIDEr and the variety of terms, on the features in the captioner's run folder."""
    references = {photo.path: photo.captions for photo in load_dataset(run / "dataset").splits[split]}

    def scores(texts: Sequence[str]) -> str:
        found = evaluate(dict(zip((r["image"] for r in results["none"]), texts)), references, False).scores()
        return f"CIDEr {found['cider']:.3f}, BLEU-4 {found['bleu4']:.3f}"

    methods = ("none", "paper", "fluent")
    results = {method: caption_split(RunFolder.open(run), captioner, split, method) for method in methods}
    for method, rows in results.items():
        with_term = sum(bool(row["term"]) for row in rows)
        negative = sum(row["polarity"] == "negative" for row in rows)
        click.echo(
            f"{method}: {scores([row['caption'] for row in rows])}; {with_term} of {len(rows)} have a term, "
            f"{negative} a negative one; {term_statistics(rows, references)}"
        )
    for places, words in (("fluent", "paper"), ("paper", "fluent")):
        swapped = [with_term_as(row, other["term"]) for row, other in zip(results[places], results[words])]
        click.echo(f"{words}'s words in {places}'s places: {scores(swapped)}")


def with_term_as(result: dict, text: str) -> str:
    """The caption with `text` for the inserted word, which may also be in the sentence already."""
    words, factual = result["caption"].split(), result["factual"].split()
    place = next(n for n, word in enumerate(words) if word == result["term"] and factual[n : n + 1] != [word])
    return " ".join([*words[:place], text, *words[place + 1 :]])


@main.command()
@click.argument("run", type=EXISTING_FOLDER)
@click.argument("coco", type=EXISTING_FOLDER)
@click.argument("oasis", type=EXISTING_FOLDER)
@click.option("--sizes", type=(int, int, int), default=(80, 60, 60), help="From each of the three sources.")
@click.option("--seed", default=0)
@click.pass_obj
def sample(captioner: Captioner, run: Path, coco: Path, oasis: Path, sizes: Sequence[int], seed: int) -> None:
    """Seeded photos of Flickr8k's test list, COCO and OASIS with both captions, as rows of a table."""
    sources = (
        dict(zip(*read_features(run / "test_features.npy"))),
        features_of(captioner, photo_paths([coco.resolve()])),
        features_of(captioner, [rating.path for rating in read_ratings(oasis / "OASIS.csv", oasis)]),
    )
    for source, size in zip(sources, sizes):
        rows = {Path(photo).name: row for photo, row in source.items()}
        names = shuffled(rows, seed)[:size]
        features = np.stack([rows[name] for name in names])
        for name, *results in zip(names, *(captioner.describe(features, way) for way in ("paper", "fluent"))):
            marked = (with_term_as(result, f"**{result['term']}**") for result in results)
            click.echo(f"| {name} | {' | '.join(marked)} |")


@main.command(name="time")
@click.argument("photos", type=EXISTING_FOLDER)
@click.option("--count", default=32)
@click.pass_obj
def time_a_photo(captioner: Captioner, photos: Path, count: int) -> None:
    """Milliseconds a photo: the CNN, then decoding with and without fluent insertion."""
    paths = photo_paths([photos])[:count]
    parts = [np.stack(rows) for rows in batches(captioner.encoder(paths), captioner.encoder.batch_size)]

    def best_of(repeats: int, work: Callable[[], object]) -> float:
        def once() -> float:
            start = time.perf_counter()
            work()
            return 1000 * (time.perf_counter() - start) / len(paths)

        return min(once() for _ in range(repeats))

    cnn = best_of(1, lambda: list(captioner.encoder(paths)))
    plain = best_of(5, lambda: [captioner.describe(part, "none") for part in parts])
    fluent = best_of(5, lambda: [captioner.describe(part, "fluent") for part in parts])
    click.echo(
        f"{captioner.engine.name} {captioner.engine.precision}: CNN {cnn:.1f} ms, decoding {plain:.2f} ms, "
        f"with fluent insertion {fluent:.2f} ms: {(fluent - plain) / (cnn + plain):+.2%}"
    )


if __name__ == "__main__":
    main()
