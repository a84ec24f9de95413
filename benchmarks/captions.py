"""The shipped captioner's figures. DATA is a folder with coco-mini, flickr8k, oasis and twitter."""

from __future__ import annotations

import csv
import textwrap
import time
from dataclasses import replace
from pathlib import Path
from typing import Sequence

import click
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from sklearn.metrics import roc_auc_score

from pysenti import Captioner
from pysenti.base.batching import batches
from pysenti.captioning.caption_files import read_captions
from pysenti.captioning.fluent.bank_view import ShippedBank
from pysenti.captioning.fluent.choice import insert_best
from pysenti.captioning.vocabulary import caption_words
from pysenti.cli.options import EXISTING_FOLDER
from pysenti.experiments.polarity.data import drawn_folds
from pysenti.experiments.polarity.regression import cross_validate
from pysenti.experiments.shin.captions.results import term_statistics
from pysenti.experiments.shipped.feelings import rated_photos
from pysenti.photos.finding import photo_paths
from pysenti.photos.splits import shuffled
from pysenti.scoring import evaluate

LABELS = Path(__file__).with_name("caption_labels.csv")
VARIED = Path(__file__).with_name("varied_captions.csv")  # model-made, and only for tuning
SAMPLE_SEED, SAMPLE_SIZE, SOURCES = 5, 40, ("oasis", "twitter", "coco-mini")
NEGATIVE, POSITIVE = 3.5, 5.0  # on OASIS's scale of 1 to 7
CELL, COLUMNS, ROWS = 300, 6, 4


@click.group(help=__doc__)
@click.option("--model", type=EXISTING_FOLDER, help="By default, the shipped model.")
@click.option("--precision", default="auto")
@click.argument("data", type=EXISTING_FOLDER)
@click.pass_context
def main(context: click.Context, model: Path | None, precision: str, data: Path) -> None:
    context.obj = Captioner.load(model, precision=precision), data


def features_of(captioner: Captioner, photos: Sequence[str]) -> np.ndarray:
    return np.stack(list(captioner.encoder.cached(photos)))


def references_of(data: Path, name: str) -> dict[str, list[str]]:
    """By the photo's path, for coco-mini, for Flickr8k's dev or test list, or for the varied photos."""
    if name == "coco":
        file, photos = data / "coco-mini" / "captions_val2017.json", photo_paths([data / "coco-mini"])
    elif name == "varied":
        file, names = VARIED, {caption.image for caption in read_captions(VARIED)}
        photos = [
            photo for photo in photo_paths([data / "oasis", data / "twitter"]) if Path(photo).name in names
        ]
    else:
        listed = (data / "flickr8k" / f"Flickr_8k.{name}Images.txt").read_text().split()
        file, photos = (
            data / "flickr8k" / "Flickr8k.token.txt",
            [str(data / "flickr8k/images" / n) for n in listed],
        )
    by_name: dict[str, list[str]] = {}
    for caption in read_captions(file):
        by_name.setdefault(caption.image, []).append(caption.text)
    return {photo: by_name[Path(photo).name] for photo in photos}


@main.command()
@click.argument("names", nargs=-1, required=True, type=click.Choice(["coco", "dev", "test", "varied"]))
@click.pass_obj
def scores(given: tuple[Captioner, Path], names: Sequence[str]) -> None:
    """CIDEr and BLEU-4 with each insertion, on coco-mini, a list of Flickr8k, or the varied photos."""
    captioner, data = given
    for name in names:
        references = references_of(data, name)
        features = features_of(captioner, list(references))
        for method in ("none", "fluent", "paper"):
            results = [{"image": p, **r} for p, r in zip(references, captioner.describe(features, method))]
            found = evaluate({r["image"]: r["caption"] for r in results}, references, False).scores()
            click.echo(
                f"{name}, {len(results)} photos, {method}: CIDEr {found['cider']:.3f}, "
                f"BLEU-4 {found['bleu4']:.3f}; terms: {term_statistics(results, references)}"
            )


@main.command()
@click.pass_obj
def polarity(given: tuple[Captioner, Path]) -> None:
    """The term's polarity against OASIS's ratings, with a sentiment head that lacked the photo's theme."""
    captioner, data = given
    ratings, rows = rated_photos(data, captioner.engine)
    unseen = cross_validate(rows, drawn_folds(ratings, 5, 0))
    views = ShippedBank(captioner.engine).views(rows.features)
    hits: dict[str, list[str]] = {"negative": [], "positive": []}
    for row, (rating, result) in enumerate(zip(ratings, captioner.describe(rows.features, "none"))):
        if "oasis" in Path(rating.path).parts and not NEGATIVE < rating.valence < POSITIVE:
            feeling = replace(
                views[row].feeling, **{key: float(values[row]) for key, values in unseen.items()}
            )
            words = caption_words(result["factual"])
            made = insert_best(words, captioner.fluent.candidates(words, feeling, views[row]))
            hits["negative" if rating.valence <= NEGATIVE else "positive"].append(made.polarity)
    for rated, said in hits.items():
        click.echo(
            f"{len(said)} {rated} photos: " + ", ".join(f"{said.count(p)} {p}" for p in sorted(set(said)))
        )
    accuracy = np.mean([said.count(rated) / len(said) for rated, said in hits.items()])
    signed = [said.count(rated) / (len(said) - said.count("neutral")) for rated, said in hits.items()]
    click.echo(f"balanced accuracy of the terms that are not neutral: {np.mean(signed):.1%}")
    click.echo(f"balanced accuracy, with a neutral term counted as wrong: {accuracy:.1%}")


def sample_photos(data: Path) -> list[str]:
    by_name = ({Path(photo).name: photo for photo in photo_paths([data / source])} for source in SOURCES)
    return [photos[name] for photos in by_name for name in shuffled(photos, SAMPLE_SEED)[:SAMPLE_SIZE]]


def write_sheets(photos: Sequence[str], texts: Sequence[str], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    font = ImageFont.load_default(16)
    for number, page in enumerate(batches(enumerate(zip(photos, texts)), COLUMNS * ROWS)):
        sheet = Image.new("RGB", (COLUMNS * CELL, ROWS * CELL), "white")
        for place, (index, (photo, text)) in enumerate(page):
            left, top = place % COLUMNS * CELL, place // COLUMNS * CELL
            sheet.paste(
                ImageOps.contain(Image.open(photo).convert("RGB"), (CELL - 8, CELL - 66)), (left, top)
            )
            ImageDraw.Draw(sheet).text(
                (left, top + CELL - 64), textwrap.fill(f"{index} {text}", 38), "black", font
            )
        sheet.save(out / f"{number}.jpg")


@main.command()
@click.option(
    "--sheets", type=click.Path(path_type=Path), help="A folder for the photos with their captions."
)
@click.pass_obj
def sample(given: tuple[Captioner, Path], sheets: Path | None) -> None:
    """120 seeded photos, with the model-made labels of caption_labels.csv. A changed caption has none."""
    captioner, data = given
    photos = sample_photos(data)
    results = captioner.describe(features_of(captioner, photos))
    if sheets:
        write_sheets(photos, [result["caption"] for result in results], sheets)
    labels = {
        (row["image"], row["caption"]): row for row in csv.DictReader(LABELS.read_text("utf-8").splitlines())
    }
    judged = [
        (
            result["confidence"],
            *(int(row[key]) for key in ("subject", "invented_person", "extra_person", "term")),
        )
        for photo, result in zip(photos, results)
        if (row := labels.get((Path(photo).name, result["caption"])))
    ]
    click.echo(f"{len(judged)} of {len(photos)} captions are as they were when they were labelled")
    if judged:
        confidence, subject, invented, extra, term = np.array(sorted(judged, key=lambda row: -row[0])).T
        click.echo(
            f"subject right: {subject.mean():.1%} ({subject[: len(subject) // 2].mean():.1%} of the more "
            f"confident half; area under the ROC curve {roc_auc_score(subject, confidence):.2f}); "
            f"people where there are none: {invented.mean():.1%}; too many people: {extra.mean():.1%}; "
            f"the term suits the photo: {term.mean():.1%}"
        )


@main.command(name="time")
@click.pass_obj
def time_a_photo(given: tuple[Captioner, Path]) -> None:
    """Processor time for all but the encoder: loading, and then a photo in a batch."""
    captioner, data = given
    features = features_of(captioner, photo_paths([data / "oasis"]))
    times = [time.process_time()]
    for rows in (features[:1], features):
        for batch in batches(rows, captioner.encoder.batch_size):
            captioner.describe(np.stack(batch))
        times.append(time.process_time())
    loading, rest = np.diff(times)
    click.echo(
        f"{captioner.engine.numerics}: {loading:.2f} s to load, {1000 * rest / len(features):.1f} ms a photo"
    )


if __name__ == "__main__":
    main()
