"""The run folder of a VGG fine-tuned from fc6 on: sections 3.1 and 5.1 of Shin et al."""

from __future__ import annotations

from math import ceil, prod
from pathlib import Path
from typing import Iterator

import numpy as np

from data_tools.image_lmdb import build_lmdb
from pysenti.base.errors import PysentiError
from pysenti.base.files import fingerprint
from pysenti.base.progress import note
from pysenti.encoders.cache import fits_on_disk, plan_chunks
from pysenti.encoders.cached_features import cached_features
from pysenti.encoders.encoder import FEATURE_BLOB, TRUNK_BLOB, Cnn, Encoder, backbone_cnn
from pysenti.engines import Engine
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.run_folder import RunFolder
from pysenti.experiments.shin.classifiers.results import STORED_SIZE, classifier_net
from pysenti.experiments.training_files import common_settings, write_training_files
from pysenti.formats.blobs import write_weights
from pysenti.formats.nets import cut, find_layer, resolve
from pysenti.formats.prototxt import packaged_net, packaged_solver, to_text
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import TEST, TRAIN, Message

EPOCHS = 20
MAX_TEST_INTERVAL = 2000
SNAPSHOT_BYTES = 7 * 10**9  # six snapshots, the starting weights and the model


def prepare_classifier(
    lists: Path,
    out: Path,
    *,
    experiment: str,
    images: Path | None,
    loss: str,
    route: str,
    backbone: str,
    weights: Path | None,
    engine: Engine,
    seed: int,
    max_iter: int | None,
) -> None:
    dataset, cnn = LabelledPhotos.read(lists, images), backbone_cnn(backbone, weights)
    solver = packaged_solver("sentiment")
    settings = {
        "experiment": experiment,
        **dataset.description(),
        "loss": loss,
        "route": route,
        "network": cnn.identity(FEATURE_BLOB),
        "recipe": fingerprint(*map(to_text, (cnn.network.net, packaged_net("classifier"), solver)), EPOCHS),
        **common_settings(backbone, weights, engine, seed, max_iter),
    }
    run = RunFolder(out, settings)
    with run.claim(ready=run.solver) as unfilled:
        if not unfilled:
            return
        dataset.write(out / "dataset")
        route = _route_that_fits(route, dataset, Encoder([cnn], TRUNK_BLOB, engine), run.cache)
        slots = max(map(len, dataset.splits["train"].values()))
        nets = {
            phase: _training_net(cnn, len(dataset.classes), slots, loss, route, phase)
            for phase in (TRAIN, TEST)
        }
        records = {
            split: _write_cache(run, dataset, split, cnn, engine, slots)
            if route == "cache"
            else _write_photos(run, dataset, split)
            for split in ("train", "val")
            if dataset.splits[split]
        }
        names = {layer.name for layer in nets[TRAIN].layer}
        write_weights(
            out / "start.caffemodel",
            {name: blobs for name, blobs in cnn.network.weights.items() if name in names},
        )
        epoch = ceil(records["train"] / nets[TRAIN].layer[0].data_param.batch_size)
        solver.max_iter = max_iter or min(solver.max_iter, EPOCHS * epoch)
        solver.test_interval = min(epoch, MAX_TEST_INTERVAL, solver.max_iter)
        write_training_files(run, nets, solver, records)


def _route_that_fits(asked: str, dataset: LabelledPhotos, trunk: Encoder, cache: Path) -> str:
    if asked == "photos":
        return asked
    splits = (plan_chunks(trunk, list(photos), cache) for photos in dataset.splits.values())
    chunks = [chunk for split in splits for chunk in split]
    if fits_on_disk(trunk, chunks, copies=1, besides=SNAPSHOT_BYTES):  # the copy is the run's LMDB
        return "cache"
    shortage = (
        f"the disk has no room for {TRUNK_BLOB} of {sum(len(chunk.photos) for chunk in chunks):,} photos"
    )
    if asked == "cache":
        raise PysentiError(f"{cache}: {shortage}; ROUTE=photos needs far less")
    note(f"The net learns from the photos, since {shortage}")
    return "photos"


def _training_net(cnn: Cnn, classes: int, slots: int, loss: str, route: str, phase: int) -> Message:
    ends = packaged_net("classifier")
    find_layer(ends, "fields").slice_param.slice_point[:] = [prod(cnn.shape(TRUNK_BLOB))]
    find_layer(ends, "duplicates").tile_param.tiles = slots
    find_layer(ends, "top5").accuracy_param.top_k = min(5, classes)
    net = resolve(ends, phase, [route, loss])
    if route == "photos":
        find_layer(net, "photos").transform_param.mean_value.extend(cnn.preprocessing.mean.ravel().tolist())
    start = TRUNK_BLOB if route == "cache" else cnn.input_blob
    body = cut(classifier_net(cnn.network.net, classes, loss), {start: ()}, ["scores"]).layer[1:]
    position = next(index for index, layer in enumerate(net.layer) if "scores" in layer.bottom)
    for layer in reversed(body):
        net.layer.insert(position, layer)
    return net


def _write_photos(run: RunFolder, dataset: LabelledPhotos, split: str) -> int:
    multi_hot = len(dataset.classes) if (run.settings["loss"], split) == ("sigmoid", "train") else None
    out = run.path / f"{split}_lmdb"
    return build_lmdb(
        dataset.pairs(split), out, size=STORED_SIZE, seed=run.settings["seed"], multi_hot=multi_hot
    ).records


def _write_cache(
    run: RunFolder, dataset: LabelledPhotos, split: str, cnn: Cnn, engine: Engine, slots: int
) -> int:
    """One record a photo, however many labels it has."""
    labels_of = dataset.splits[split]
    places = dict(zip(labels_of, np.random.RandomState(run.settings["seed"]).permutation(len(labels_of))))

    def targets(labels: list[int]) -> np.ndarray:
        if run.settings["loss"] == "sigmoid":
            return np.isin(range(len(dataset.classes)), labels)
        return np.array(labels + [-1] * (slots - len(labels)))

    def records() -> Iterator[tuple[bytes, bytes]]:
        for photos, rows in cached_features([cnn], TRUNK_BLOB, list(labels_of), engine, run.cache):
            for photo, row in zip(photos, rows):
                labels = labels_of[photo]
                values = np.concatenate([row.ravel(), targets(labels)]) if split == "train" else row
                yield record_key(places[photo]), array_record(values, labels[0])

    return write_records(run.path / f"{split}_lmdb", records())
