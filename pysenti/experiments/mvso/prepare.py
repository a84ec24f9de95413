"""The run folder of a detector bank: sections 3 and 4 of the MVSO report."""

from __future__ import annotations

import hashlib
from math import ceil
from pathlib import Path

import numpy as np

from data_tools.image_lmdb import MEAN_FILE, build_lmdb
from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint
from pysenti.base.progress import note
from pysenti.detection.hierarchy import level_labels
from pysenti.detection.names import LANGUAGES
from pysenti.engines import Engine
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.mvso.nets import BankNet, bank_net
from pysenti.experiments.mvso.recipes import RECIPES
from pysenti.experiments.mvso.report import BANK_LANGUAGES, POOLS
from pysenti.experiments.mvso.results import BEST_HEAD
from pysenti.experiments.mvso.scratch import start_from_scratch
from pysenti.experiments.mvso.solver import bank_solver
from pysenti.experiments.mvso.start import choose_start
from pysenti.experiments.mvso.training_net import training_net
from pysenti.experiments.run_folder import RunFolder
from pysenti.experiments.shin.classifiers.results import STORED_SIZE
from pysenti.experiments.training_files import common_settings, write_training_files
from pysenti.formats.blobs import read_mean, write_mean, write_weights
from pysenti.formats.nets import find_layer
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net, packaged_solver, to_text, write_prototxt
from pysenti.formats.records import array_record, open_records, write_records
from pysenti.formats.schema import TEST, TRAIN, Message
from pysenti.training.plateau import plateau_request

TEST_BATCH = 32
BACKBONE_PASS = 32  # photos at a time: a whole batch of VGG or ResNet does not fit in memory


def write_deploy_nets(runs: Path) -> None:
    """The report's 18 final nets. A folder that holds a run keeps its own."""
    for name, recipe in RECIPES.items():
        for language, (classes, _, _) in zip(BANK_LANGUAGES, POOLS[recipe.pool]):
            folder = runs / f"anp-{name}-{language}"
            if (folder / "run.json").exists():
                note(f"{folder} holds a run, whose deploy.prototxt stays")
            else:
                write_prototxt(
                    folder / "deploy.prototxt", bank_net(recipe.architecture, classes, language).deploy()
                )


def prepare_bank(
    pools: Path,
    out: Path,
    *,
    recipe: str,
    language: str,
    backbone: str | None,
    weights: str | None,
    mean: Path | None,
    head: str | None,
    hierarchy: float,
    batch: int | None,
    rate: float | None,
    engine: Engine,
    seed: int,
    max_iter: int | None,
) -> None:
    method, datasets = RECIPES[recipe], _read_pools(pools)
    if method.pool not in datasets:
        raise PysentiError(f"{pools}: there is no {method.pool} pool: too few ANPs have enough such photos")
    if language not in LANGUAGES:
        note(
            f"{language} is not one of MVSO's languages; its adjectives are taken to come before their nouns"
        )
    dataset, architecture = datasets[method.pool], backbone or method.architecture
    bank = bank_net(architecture, len(dataset.classes), language)
    head = _checked_head(bank, head, dataset)
    heads = list(bank.heads) if head == BEST_HEAD else [head]
    start = choose_start(bank, architecture, heads, weights, mean, method.true_mean)
    templates = (bank.body, packaged_net("bank"), packaged_solver(f"anp_{method.architecture}"))
    settings = {
        "experiment": "anp",
        "bank": recipe,
        "language": language,
        "architecture": architecture,
        **dataset.description(),
        "pools": fingerprint([(pool.classes, pool.pairs("test")) for pool in datasets.values()]),
        "coverage": {name: [len(pool.classes), pool.rows()] for name, pool in datasets.items()},
        "start": start.name,
        "network": Network(bank.body, start.weights).checksum(),
        "mean": "training photos" if start.mean is None else hashlib.sha256(start.mean.tobytes()).hexdigest(),
        "head": head,
        "hierarchy": hierarchy,
        "batch": batch or method.batch,
        "rate": rate,
        "recipe": fingerprint(*map(to_text, templates), method.epochs),
        **common_settings(architecture, weights, engine, seed, max_iter),
    }
    run = RunFolder(out, settings)
    with run.claim(ready=run.solver) as unfilled:
        if not unfilled:
            return
        dataset.write(out / "dataset")
        records = {
            split: build_lmdb(pairs, out / f"{split}_lmdb", size=STORED_SIZE, seed=seed).records
            for split in ("train", "val")
            if (pairs := dataset.pairs(split))
        }
        write_mean(
            out / MEAN_FILE, read_mean(out / "train_lmdb" / MEAN_FILE) if start.mean is None else start.mean
        )
        kept = bank.usual_head if head == BEST_HEAD else head
        write_prototxt(out / "deploy.prototxt", bank.deploy(kept))
        write_weights(out / "start.caffemodel", start.weights or start_from_scratch(bank, seed))
        levels = level_labels(dataset.classes, language)
        if hierarchy:
            _write_levels(out / "train_lmdb", levels)
        epoch = ceil(records["train"] / settings["batch"])
        solver, window = bank_solver(method.architecture, max_iter or method.epochs * epoch, epoch)
        solver.base_lr = rate or solver.base_lr
        if backbone:
            solver.iter_size = ceil(settings["batch"] / (BACKBONE_PASS * settings["workers"]))
        nets = {
            phase: training_net(bank, phase, kept, hierarchy, levels.max(axis=1) + 1)
            for phase in (TRAIN, TEST)
        }
        _feed(nets[TRAIN], ceil(settings["batch"] / solver.iter_size), out / MEAN_FILE)
        _feed(nets[TEST], min(TEST_BATCH, records.get("val", 1)), out / MEAN_FILE)
        write_training_files(run, nets, solver, records, plateau_request(window) if window else "")


def _read_pools(folder: Path) -> dict[str, LabelledPhotos]:
    if not (folder / "hybrid").is_dir():
        raise PysentiError(f"{folder}: not a folder that `pysenti-data pools` wrote")
    return {name: LabelledPhotos.read(folder / name) for name in POOLS if (folder / name).is_dir()}


def _checked_head(bank: BankNet, head: str | None, dataset: LabelledPhotos) -> str:
    if head and len(bank.heads) == 1:
        raise PysentiError(f"{bank.body.name} has one head; HEAD= is for Inception")
    if head == BEST_HEAD and not dataset.splits["val"]:
        raise PysentiError("choosing the best head needs validation photos; give `pools` a --val above 0")
    return head or bank.usual_head


def _feed(net: Message, batch: int, mean_path: Path) -> None:
    for layer in net.layer:
        if layer.type == "Data":
            layer.data_param.batch_size = batch
    transform, mean = find_layer(net, "photos").transform_param, read_mean(mean_path)
    if mean.size > 3:
        transform.mean_file = str(mean_path)
    else:
        transform.mean_value.extend(mean.ravel().tolist())


def _write_levels(lmdb: Path, levels: np.ndarray) -> None:
    photos = open_records(lmdb)
    labels = (photos.parse(record).label for record in photos)
    write_records(lmdb / "levels", zip(photos.keys(), (array_record(levels[:, label]) for label in labels)))
