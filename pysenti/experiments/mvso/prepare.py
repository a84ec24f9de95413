"""The run folder of a detector bank: sections 3 and 4 of the MVSO report."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint
from pysenti.base.progress import note
from pysenti.detection.hierarchy import level_labels
from pysenti.detection.names import LANGUAGES
from pysenti.encoders.backbones import BACKBONES
from pysenti.engines import Engine
from pysenti.experiments.classifier_nets import subtract_mean
from pysenti.experiments.fine_tuning import write_photo_lmdbs
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.mvso.clip import fill_clip_run
from pysenti.experiments.mvso.nets import BankNet, add_hierarchy, backbone_bank, bank_net
from pysenti.experiments.mvso.recipes import BEST_HEAD, RECIPES
from pysenti.experiments.mvso.report import BANK_LANGUAGES, POOLS
from pysenti.experiments.mvso.settings import ILSVRC, SCRATCH, BankSettings
from pysenti.experiments.mvso.solver import bank_solver
from pysenti.experiments.mvso.start import Start, backbone_start, report_start
from pysenti.experiments.recipe import CLIP, fill_run
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_solver, write_prototxt
from pysenti.formats.records import array_record, open_records, write_records
from pysenti.formats.schema import TRAIN, Message

BACKBONE_PASS = 32  # photos at a time: a whole batch of VGG or ResNet does not fit in memory
MIN_PLATEAU_WINDOW = 100  # iterations; shorter means are too noisy


def write_deploy_nets(runs: Path) -> None:
    """The report's 18 final nets. A folder that holds a run keeps its own."""
    for name, recipe in RECIPES.items():
        for language, (classes, _, _) in zip(BANK_LANGUAGES, POOLS[recipe.pool]):
            folder = runs / f"anp-{name}-{language}"
            if (folder / "run.json").exists():
                note(f"{folder} holds a run, whose deploy.prototxt stays")
            else:
                write_prototxt(
                    folder / "deploy.prototxt", bank_net(_net_name(name), classes, language).deploy()
                )


def prepare(pools: Path, out: Path, settings: BankSettings, engine: Engine) -> None:
    recipe, datasets, language = RECIPES[settings.bank], _read_pools(pools), settings.language
    if recipe.pool not in datasets:
        raise PysentiError(f"{pools}: there is no {recipe.pool} pool: too few ANPs have enough such photos")
    if language not in LANGUAGES:
        note(
            f"{language} is not one of MVSO's languages; its adjectives are taken to come before their nouns"
        )
    dataset = datasets[recipe.pool].for_run(out)
    record = {
        "experiment": "anp",
        **dataset.description(),
        "pools": fingerprint([(pool.classes, pool.pairs("test")) for pool in datasets.values()]),
        "coverage": {name: [len(pool.classes), pool.rows()] for name, pool in datasets.items()},
    }
    fill = fill_clip_run if settings.backbone == CLIP else _fill_cnn_run
    fill(out, record, dataset, settings.completed(takes_mean=True), engine)


def _fill_cnn_run(
    out: Path, record: dict[str, Any], dataset: LabelledPhotos, settings: BankSettings, engine: Engine
) -> None:
    recipe, language = RECIPES[settings.bank], settings.language
    bank = bank_net(_net_name(settings.bank), len(dataset.classes), language)
    batch = settings.batch or bank.net.layer[0].data_param.batch_size
    bank, start = _net_and_start(bank, dataset, settings)
    head = bank.usual_head if settings.head in (None, BEST_HEAD) else str(settings.head)
    levels, epoch = level_labels(dataset.classes, language), ceil(len(dataset.pairs("train")) / batch)
    if settings.hierarchy:
        add_hierarchy(bank, head, settings.hierarchy, levels.max(axis=1) + 1)
    passes = ceil(batch / (BACKBONE_PASS * (len(engine.gpus) or 1))) if settings.backbone else 1
    for layer in bank.net.layer:
        if layer.type == "Data" and layer.include[0].phase == TRAIN:
            layer.data_param.batch_size = ceil(batch / passes)
    subtract_mean(bank.net, start.mean)
    window, architecture = settings.plateau_window, settings.backbone or _net_name(settings.bank)
    window = max(epoch, MIN_PLATEAU_WINDOW) if window is None and recipe.plateaus else window
    used = replace(
        settings, backbone=architecture, head=settings.head or head, batch=batch, plateau_window=window
    )
    mean = None if start.mean is None else hashlib.sha256(start.mean.tobytes()).hexdigest()
    network = fingerprint(Network(bank.body, start.weights).checksum(), mean)
    own = {"architecture": architecture, "start": start.name, "network": network, **start.stored_size}
    run = RunFolder(out, {**record, **used.record(engine), **own})

    def solver_for(max_iter: int | None) -> Message:
        solver = bank_solver(settings.bank, epoch, max_iter, settings.rate)
        if settings.backbone:
            solver.iter_size = passes
        return solver

    def write_data() -> None:
        dataset.write(out / "dataset")
        write_photo_lmdbs(run, dataset, start.mean)
        if settings.hierarchy:
            _write_levels(out / "train_lmdb", levels)
        write_prototxt(out / "deploy.prototxt", bank.deploy(head))
        run.write_start(bank.net, start.weights)

    fill_run(run, bank.net, solver_for, len(dataset.pairs("val")), write_data)


def _net_name(recipe: str) -> str:
    return Path(packaged_solver(f"anp_{recipe}").net).stem


def _net_and_start(bank: BankNet, dataset: LabelledPhotos, settings: BankSettings) -> tuple[BankNet, Start]:
    """The report's net, or the backbone that takes its place."""
    if settings.head and (settings.backbone or len(bank.heads) == 1):
        raise PysentiError(f"{settings.backbone or bank.net.name} has one head; HEAD= is for Inception")
    if settings.head == BEST_HEAD and not dataset.splits["val"]:
        raise PysentiError("choosing the best head needs validation photos; give `pools` a --val above 0")
    if settings.weights not in (None, ILSVRC, SCRATCH) and not Path(str(settings.weights)).is_file():
        raise PysentiError(
            f"{settings.weights}: no such file. The weights are a caffemodel, {ILSVRC} or {SCRATCH}"
        )
    if not settings.backbone:
        heads = list(bank.heads) if settings.head == BEST_HEAD else [settings.head or bank.usual_head]
        return bank, report_start(bank, _net_name(settings.bank), heads, settings)
    if settings.weights == SCRATCH:
        raise PysentiError(
            f"{settings.backbone} is a pretrained backbone; only the report's nets start from scratch"
        )
    settings = replace(settings, weights=None if settings.weights == ILSVRC else settings.weights)
    cnn = settings.cnn()
    bank = backbone_bank(cnn, len(dataset.classes), settings.language, settings.backbone in BACKBONES)
    return bank, backbone_start(cnn, settings)


def _read_pools(folder: Path) -> dict[str, LabelledPhotos]:
    if not (folder / "hybrid").is_dir():
        raise PysentiError(f"{folder}: not a folder that `pysenti-data pools` wrote")
    return {name: LabelledPhotos.read(folder / name) for name in POOLS if (folder / name).is_dir()}


def _write_levels(lmdb: Path, levels: np.ndarray) -> None:
    photos = open_records(lmdb)
    labels = (photos.parse(record).label for record in photos)
    write_records(lmdb / "levels", zip(photos.keys(), (array_record(levels[:, label]) for label in labels)))
