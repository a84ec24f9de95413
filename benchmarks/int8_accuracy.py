"""What the default precision changes against fp32, on the torch engine.

Usage: int8_accuracy.py DATA describe|vgg16|resnet50|BANK_RUN [PHOTOS], where DATA holds flickr8k and twitter.
`describe` and a backbone see Flickr8k's test photos, and a bank its own.
"""

from __future__ import annotations

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from pysenti.analysis.describer import Describer
from pysenti.captioning.caption_files import read_captions
from pysenti.encoders.backbones import BACKBONES, backbone_cnn
from pysenti.encoders.encoder import Encoder
from pysenti.engines import choose_engine
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.shipped.pairs import phrases_in, spellings
from pysenti.models.folder import ModelFolder
from pysenti.scoring import score

PRECISIONS = ("fp32", "auto")


def flickr8k_references(flickr8k: Path, photos: list[str]) -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for caption in read_captions(flickr8k / "Flickr8k.token.txt"):
        by_name[caption.image].append(caption.text)
    return {photo: by_name[Path(photo).name] for photo in photos}


def compare_descriptions(data: Path, photos: list[str]) -> None:
    """The sentiment head was fitted to the Twitter photos, so only the change in its accuracy counts."""
    references = flickr8k_references(data / "flickr8k", photos)
    phrases = [set().union(*map(phrases_in, texts)) for texts in references.values()]
    with (data / "twitter/labels.csv").open() as file:
        tweets = [row for row in csv.DictReader(file) if row["agreeing"] == "5"]
    found = []
    for precision in PRECISIONS:
        describer = Describer.load(engine="torch", precision=precision)
        results = list(describer.stream(photos))
        felt = describer.detector.stream(str(data / "twitter/images" / row["image"]) for row in tweets)
        cider = score({one["image"]: one["factual"] for one in results}, references, meteor=False)["cider"]
        nouns = [bool(spellings(one["labels"][0]["noun"]) & said) for one, said in zip(results, phrases)]
        signs = [(one["sentiment"] > 0) == (row["label"] == "positive") for one, row in zip(felt, tweets)]
        print(
            f"{describer.detector.engine.precision}: CIDEr {cider:.4f}; the captions have the best pair's "
            f"noun for {np.mean(nouns):.1%}; the right sign for {np.mean(signs):.1%} of {len(tweets)} tweets"
        )
        rows = np.array(list(describer.detector.encoder.cached(photos)))
        found.append((rows, [(one["factual"], one["labels"][0]["label"]) for one in results]))
    (exact_rows, exact), (rows, quick) = found
    cosines, (sentences, pairs) = (exact_rows * rows).sum(1), (np.array(exact) == np.array(quick)).mean(0)
    print(f"{len(photos)} photos: a cosine of {cosines.mean():.4f}, and at least {cosines.min():.4f}")
    print(f"The same sentence for {sentences:.1%}, and the same best pair for {pairs:.1%}")


def compare_classes(cnn, photos: list[str], pairs: list[tuple[str, int]]) -> None:
    engines = (choose_engine("torch", precision=precision, results="classes") for precision in PRECISIONS)
    exact, quick = (np.array(list(Encoder([cnn], "prob", engine).encode(photos))) for engine in engines)
    same = exact.argmax(1) == quick.argmax(1)
    print(f"{len(photos)} photos: the same top class for {same.mean():.1%}")
    for name, scores in {"fp32": exact, "default": quick}.items() if pairs else ():
        best = dict(zip(photos, scores.argmax(1)))
        print(f"top-1, {name}: {np.mean([best[photo] == label for photo, label in pairs]):.2%}")


def main(data: str, subject: str, count: str = "1000") -> None:
    names = Path(data, "flickr8k/Flickr_8k.testImages.txt").read_text().split()[: int(count)]
    photos = [f"{data}/flickr8k/images/{name}" for name in names]
    if subject == "describe":
        compare_descriptions(Path(data), photos)
    elif subject in BACKBONES:
        compare_classes(backbone_cnn(subject), photos, [])
    else:
        dataset = LabelledPhotos.read(Path(subject, "dataset"))
        cnn = ModelFolder.open(Path(subject, "model")).cnns()[0]
        compare_classes(cnn, list(dataset.splits["test"]), dataset.pairs("test"))


if __name__ == "__main__":
    main(*sys.argv[1:])
