"""A detector bank's run: its model folder and its accuracy."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any, Sequence

from pysenti.base.errors import PysentiError
from pysenti.detection.hierarchy import LEVELS
from pysenti.encoders.encoder import Cnn
from pysenti.engines import Engine
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.mvso.nets import bank_net, parameter_count
from pysenti.experiments.mvso.rankings import TOP, Rankings, rank_photos
from pysenti.experiments.run_folder import RunFolder
from pysenti.experiments.shin.classifiers.results import STORED_SIZE, summary
from pysenti.formats.blobs import read_mean
from pysenti.formats.network import Network
from pysenti.formats.prototxt import read_net
from pysenti.models.folder import ModelFolder, write_cnn, write_settings
from pysenti.photos.decoding import Preprocessing
from pysenti.training.logs import read_seconds

__all__ = ["evaluate", "package", "summary"]

BEST_HEAD = "best"


def package(run: RunFolder, folder: Path, engine: Engine) -> None:
    settings, weights = run.settings, run.trained_weights()
    bank = bank_net(settings["architecture"], settings["classes"], settings["language"])
    view = Preprocessing(STORED_SIZE, bank.crop, read_mean(run.path / "mean.binaryproto"))
    nets = {settings["head"]: read_net(run.path / "deploy.prototxt")}
    if settings["head"] == BEST_HEAD:
        nets = {head: bank.deploy(head) for head in bank.heads}
    cnns = {head: Cnn(Network.checked(net, weights, run.last_snapshot()), view) for head, net in nets.items()}
    val_top1 = {}
    if settings["head"] == BEST_HEAD:
        dataset = LabelledPhotos.read(run.path / "dataset")
        for head, cnn in cnns.items():
            rankings = rank(run, dataset, list(dataset.splits["val"]), engine, cnn)
            val_top1[head] = rankings.accuracy(dataset.pairs("val"))["top1"]
    head = max(cnns, key=lambda head: val_top1.get(head, 0))
    shutil.copyfile(run.path / "dataset" / "classes.txt", folder / "labels.txt")
    write_settings(
        folder,
        "classifier",
        cnns=[write_cnn(folder, "bank", cnns[head])],
        language=settings["language"],
        data={"dataset": f"anp-{settings['bank']}", "checksum": settings["data_checksum"]},
        head={"kept": head, "val_top1": val_top1},
    )


def rank(
    run: RunFolder, dataset: LabelledPhotos, photos: Sequence[str], engine: Engine, cnn: Cnn | None = None
) -> Rankings:
    """By the run's finished model, unless another CNN is given."""
    cnn = cnn or ModelFolder.open(run.model).cnns()[0]
    return rank_photos(cnn, dataset.classes, run.settings["language"], photos, engine, run.cache)


def evaluate(run: RunFolder, engine: Engine, split: str, out: Path) -> dict[str, Any]:
    """As in the report, a photo with several ANPs is a test case for each."""
    dataset, model = LabelledPhotos.read(run.path / "dataset"), ModelFolder.open(run.model)
    pairs, cnn = dataset.pairs(split), model.cnns()[0]
    rankings = rank(run, dataset, list(dataset.splits[split]), engine, cnn)
    if not rankings.best:
        raise PysentiError(f"{run.path}: its dataset has no {split} photo that can be read")
    scores = rankings.accuracy(pairs)
    frequent = dataset.most_frequent(TOP)
    return {
        "kept_head": model.settings["head"]["kept"],
        "parameters": parameter_count(cnn.network.net),
        "photos_trained": len(dataset.pairs("train")),
        "photos_scored": scores["photos"],
        "training_seconds": read_seconds(run.log) if run.log.exists() else None,
        "scores": scores,
        "levels": {name: rankings.accuracy(pairs, level) for level, name in enumerate(LEVELS, 1)},
        "most_frequent": {
            f"top{k}": sum(label in frequent[:k] for _, label in pairs) / len(pairs) for k in (1, TOP)
        },
    }
