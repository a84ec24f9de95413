"""A detector bank's run: its settings, its model folder and its accuracy."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any, Sequence

from pysenti.base.errors import PysentiError
from pysenti.detection.bank import BANK
from pysenti.detection.hierarchy import LEVELS
from pysenti.encoders.cnn import Cnn
from pysenti.engines import Engine
from pysenti.experiments.accuracy import TOP, summary, top_k, write_class_scores
from pysenti.experiments.fine_tuning import trained_cnn
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.mvso.clip import package_clip
from pysenti.experiments.mvso.nets import parameter_count
from pysenti.experiments.mvso.rankings import Rankings, rank_features, rank_photos
from pysenti.experiments.mvso.recipes import BEST_HEAD, HEADS
from pysenti.experiments.mvso.settings import BankSettings
from pysenti.experiments.recipe import CLIP
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.prototxt import write_prototxt
from pysenti.models.folder import ModelFolder, write_cnn, write_settings
from pysenti.training.logs import read_seconds

__all__ = ["evaluate", "package", "summary"]


def package(run: RunFolder, folder: Path, engine: Engine) -> None:
    settings, val_top1 = BankSettings.of(run), {}
    data = {"dataset": f"anp-{settings.bank}", "checksum": run.record["data_checksum"]}
    if settings.backbone == CLIP:
        package_clip(run, folder, language=settings.language, data=data)
        return
    cnns = {
        head: trained_cnn(run, head)
        for head in (HEADS if settings.head == BEST_HEAD else [str(settings.head)])
    }
    if settings.head == BEST_HEAD:
        dataset = LabelledPhotos.read(run.path / "dataset")
        for head, cnn in cnns.items():
            rankings = rank(run, dataset, list(dataset.splits["val"]), engine, cnn)
            val_top1[head] = rankings.accuracy(dataset.pairs("val"))["top1"]
    head = max(cnns, key=lambda head: val_top1.get(head, 0))
    write_prototxt(run.path / "deploy.prototxt", cnns[head].network.net)
    shutil.copyfile(run.path / "dataset" / "classes.txt", folder / "labels.txt")
    write_settings(
        folder,
        "classifier",
        cnns=[write_cnn(folder, "bank", cnns[head])],
        language=settings.language,
        data=data,
        head={"kept": head, "val_top1": val_top1},
    )


def rank(
    run: RunFolder, dataset: LabelledPhotos, photos: Sequence[str], engine: Engine, cnn: Cnn | None = None
) -> Rankings:
    """By the run's finished model, unless another CNN is given."""
    if run.record["architecture"] == CLIP:
        return rank_features(ModelFolder.open(run.model), dataset.classes, photos, engine)
    cnn = cnn or ModelFolder.open(run.model).cnns()[0]
    return rank_photos(cnn, dataset.classes, run.record["language"], photos, engine, run.cache)


def evaluate(run: RunFolder, engine: Engine, split: str, out: Path) -> dict[str, Any]:
    """As in the report, a photo with several ANPs is a test case for each."""
    dataset, model = LabelledPhotos.read(run.path / "dataset"), ModelFolder.open(run.model)
    pairs, cnn = dataset.pairs(split), model.cnns()[0]
    rankings = rank(run, dataset, list(dataset.splits[split]), engine, cnn)
    if not rankings.best:
        raise PysentiError(f"{run.path}: its dataset has no {split} photo that can be read")
    scores, best = rankings.accuracy(pairs), {photo: levels[0] for photo, levels in rankings.best.items()}
    nets = [cnn.network.net, *([model.head_net(f"{BANK}.prototxt")] if model.kind == BANK else [])]
    return {
        "kept_head": model.settings.get("head", {}).get("kept"),
        "parameters": sum(map(parameter_count, nets)),
        "photos_trained": len(dataset.pairs("train")),
        "photos_scored": scores["photos"],
        "training_seconds": read_seconds(run.log) if run.log.exists() else None,
        "scores": scores,
        "levels": {name: rankings.accuracy(pairs, level) for level, name in enumerate(LEVELS, 1)},
        "most_frequent": top_k(dataset.most_frequent(TOP), [label for _, label in pairs]),
        "confusions": write_class_scores(out, dataset, split, pairs, best),
    }
