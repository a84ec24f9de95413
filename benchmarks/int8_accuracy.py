"""What the default precision changes in a classifier, against fp32, on the torch engine.

Usage: int8_accuracy.py FLICKR8K vgg16|resnet50|BANK_RUN [PHOTOS]
A backbone sees Flickr8k's test photos, and a bank its own. For captions, see engine_agreement.py.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

from pysenti.encoders.backbones import BACKBONES
from pysenti.encoders.encoder import Encoder, backbone_cnn
from pysenti.engines import choose_engine
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.models.folder import ModelFolder


def compare_classes(cnn, photos: list[str], pairs: list[tuple[str, int]]) -> None:
    engines = (
        choose_engine("torch", precision=precision, results="classes") for precision in ("fp32", "auto")
    )
    exact, quick = (np.array(list(Encoder([cnn], "prob", engine)(photos))) for engine in engines)
    same = exact.argmax(1) == quick.argmax(1)
    print(f"{len(photos)} photos: the same top class for {same.mean():.1%}")
    for name, scores in {"fp32": exact, "default": quick}.items() if pairs else ():
        best = dict(zip(photos, scores.argmax(1)))
        print(f"top-1, {name}: {np.mean([best[photo] == label for photo, label in pairs]):.2%}")


def main(flickr8k: str, subject: str, count: str = "1000") -> None:
    if subject in BACKBONES:
        names = Path(flickr8k, "Flickr_8k.testImages.txt").read_text().split()[: int(count)]
        compare_classes(backbone_cnn(subject), [f"{flickr8k}/images/{name}" for name in names], [])
    else:
        dataset = LabelledPhotos.read(Path(subject, "dataset"))
        compare_classes(
            ModelFolder.open(Path(subject, "model")).cnns()[0],
            list(dataset.splits["test"]),
            dataset.pairs("test"),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
