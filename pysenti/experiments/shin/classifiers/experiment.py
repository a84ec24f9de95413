"""A VGG fine-tuned from fc6 on, for sentiment or for style: sections 3.1 and 5.1 of Shin et al."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.encoders.cached_features import cached_features
from pysenti.engines import Engine
from pysenti.experiments.accuracy import TOP, best_classes, summary, top_k, write_class_scores
from pysenti.experiments.classifier_nets import backbone_net, photo_transform, subtract_mean
from pysenti.experiments.fine_tuning import (
    stored_size_record,
    trained_cnn,
    write_feature_lmdbs,
    write_photo_lmdbs,
)
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.plots import plot_confusion
from pysenti.experiments.recipe import CLIP, Settings, fill_run
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.prototxt import packaged_solver, read_net
from pysenti.formats.schema import Message
from pysenti.models.folder import SCORE_BLOB, ModelFolder, write_cnn, write_settings

__all__ = ["ClassifierSettings", "evaluate", "package", "prepare", "summary"]

EPOCHS = 20  # at the most


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    experiment: str = "sentiment"
    loss: str = "softmax"
    route: str = "auto"  # which is the cache


def prepare(dataset: LabelledPhotos, out: Path, settings: ClassifierSettings, engine: Engine) -> None:
    settings = settings.completed()
    dataset, cnn, binary = dataset.for_run(out), settings.cnn(), settings.loss == "sigmoid"
    route = "photos" if settings.route == "photos" else "cache"
    stages = [route, settings.loss, *[CLIP] * (settings.backbone == CLIP)]
    net = backbone_net(cnn, stages, "tuned", len(dataset.classes), dataset.most_labels())
    subtract_mean(net, cnn.preprocessing.mean)
    records = dataset.splits["train"] if binary or route == "cache" else dataset.pairs("train")
    epoch = ceil(len(records) / net.layer[0].data_param.batch_size)
    record = {**settings.record(engine), **dataset.description(), **stored_size_record(cnn)}
    run = RunFolder(out, {**record, "network": cnn.identity(cnn.blob)})

    def solver_for(max_iter: int | None) -> Message:
        solver = packaged_solver("sentiment")
        solver.max_iter = max_iter or min(solver.max_iter, EPOCHS * epoch)
        solver.test_interval = min(solver.test_interval, epoch, solver.max_iter)
        return solver

    def write_data() -> None:
        dataset.write(out / "dataset")
        if route == "cache":
            write_feature_lmdbs(run, dataset, cnn, engine, binary)
        else:
            write_photo_lmdbs(run, dataset, cnn.preprocessing.mean, binary)
        run.write_start(net, cnn.network.weights)

    fill_run(run, net, solver_for, len(dataset.splits["val"]), write_data)


def package(run: RunFolder, folder: Path, engine: Engine) -> None:
    name = ClassifierSettings.of(run).experiment
    shutil.copyfile(run.path / "dataset" / "classes.txt", folder / "labels.txt")
    write_settings(
        folder,
        "classifier",
        cnns=[write_cnn(folder, name, trained_cnn(run))],
        data={"dataset": name, "checksum": run.record["data_checksum"]},
        route="cache" if photo_transform(read_net(run.net)) is None else "photos",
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
    truth, best = [dataset.splits[split][photo][0] for photo in photos], best_classes(scores)
    counts = np.zeros((len(dataset.classes),) * 2, int)
    np.add.at(counts, (np.array(truth), best[:, 0]), 1)
    rows = [[name, *row] for name, row in zip(dataset.classes, counts.tolist())]
    write_text(out / "confusion.csv", csv_text([["true \\ predicted", *dataset.classes], *rows]))
    plot_confusion(out / "confusion.png", counts, dataset.classes)
    baseline = top_k(dataset.most_frequent(TOP), truth)
    cases = list(zip(photos, truth))
    return {
        "photos_scored": len(photos),
        "scores": top_k(best, truth),
        "most_frequent": baseline,
        "confusions": write_class_scores(out, dataset, split, cases, dict(zip(photos, best))),
    }
