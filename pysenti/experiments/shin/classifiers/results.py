"""A fine-tuned classifier's run: its model folder and its accuracy."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

from pysenti.analysis.detector import SCORE_BLOB
from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.encoders.cached_features import cached_features
from pysenti.encoders.encoder import FEATURE_BLOB, Cnn, backbone_cnn
from pysenti.engines import Engine
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.plots import plot_confusion
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.network import Network
from pysenti.formats.prototxt import read_net
from pysenti.formats.schema import Message, copied
from pysenti.models.folder import ModelFolder, write_cnn, write_settings

STORED_SIZE = 256  # of photos in an LMDB, which leaves room for random crops


def classifier_net(backbone: Message, classes: int, loss: str) -> Message:
    """The deploy net: the backbone with a last layer of a new name, which therefore starts fresh."""
    net = copied(backbone)
    *_, last, prob = net.layer
    last.name, last.inner_product_param.num_output = f"{last.name}_tuned", classes
    last.top[0] = prob.bottom[0] = "scores"
    prob.type = "Sigmoid" if loss == "sigmoid" else "Softmax"  # Eq. 2 keeps the classes above one half
    return net


def package(run: RunFolder, folder: Path, engine: Engine) -> None:
    settings = run.settings
    backbone = backbone_cnn(settings["backbone"], run.optional_path("weights"))
    if backbone.identity(FEATURE_BLOB) != settings["network"]:
        raise PysentiError(f"{run.path}: the weights that it started from have changed since")
    net = classifier_net(backbone.network.net, settings["classes"], settings["loss"])
    network = Network.checked(net, {**backbone.network.weights, **run.trained_weights()}, run.last_snapshot())
    from_photos = read_net(run.path / "train.prototxt").layer[0].HasField("transform_param")
    view = replace(backbone.preprocessing, resize=STORED_SIZE) if from_photos else backbone.preprocessing
    shutil.copyfile(run.path / "dataset" / "classes.txt", folder / "labels.txt")
    write_settings(
        folder,
        "classifier",
        cnns=[write_cnn(folder, settings["experiment"], Cnn(network, view))],
        data={"dataset": settings["experiment"], "checksum": settings["data_checksum"]},
        route="photos" if from_photos else "cache",
    )


def evaluate(run: RunFolder, engine: Engine, split: str, out: Path) -> dict[str, Any]:
    dataset, model = LabelledPhotos.read(run.path / "dataset"), ModelFolder.open(run.model)
    if not dataset.splits[split]:
        raise PysentiError(f"{run.path}: its dataset has no {split} photos")
    batches = list(cached_features(model.cnns(), SCORE_BLOB, list(dataset.splits[split]), engine, run.cache))
    photos = [photo for names, _ in batches for photo in names]
    figures = accuracy_figures(dataset, split, photos, np.concatenate([rows for _, rows in batches]), out)
    return {"route": model.settings["route"], **figures}


def accuracy_figures(
    dataset: LabelledPhotos, split: str, photos: Sequence[str], scores: np.ndarray, out: Path
) -> dict[str, Any]:
    """Top-1 and top-5, also for always naming the most frequent classes. Writes the confusion matrix."""
    truth = np.array([dataset.splits[split][photo][0] for photo in photos])
    ranked = np.argsort(-scores, axis=1, kind="stable")
    frequent = np.array(dataset.most_frequent(5))
    counts = np.zeros((len(dataset.classes),) * 2, int)
    np.add.at(counts, (truth, ranked[:, 0]), 1)
    rows = [[name, *row] for name, row in zip(dataset.classes, counts.tolist())]
    write_text(out / "confusion.csv", csv_text([["true \\ predicted", *dataset.classes], *rows]))
    plot_confusion(out / "confusion.png", counts, dataset.classes)

    def top(guesses: np.ndarray) -> dict[str, float]:
        return {f"top{k}": float((guesses[..., :k] == truth[:, None]).any(axis=1).mean()) for k in (1, 5)}

    return {"photos_scored": len(photos), "scores": top(ranked), "most_frequent": top(frequent)}


def summary(figures: Mapping[str, Any]) -> str:
    scores, baseline = figures["scores"], figures["most_frequent"]
    return (
        f"top-1 {scores['top1']:.1%}, top-5 {scores['top5']:.1%} on {figures['photos_scored']:,} photos; "
        f"the most frequent class gets {baseline['top1']:.1%}"
    )
