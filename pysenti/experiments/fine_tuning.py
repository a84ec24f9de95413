"""What classifiers and banks share: their LMDBs, from photos or from cached features, and the trained CNN."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterator

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.encoders.cached_features import cached_features
from pysenti.encoders.cnn import Cnn
from pysenti.engines import Engine
from pysenti.experiments.classifier_nets import MEAN_FILE, ONLY_HEAD, deploy_net, photo_transform
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.recipe import Settings
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.blobs import read_mean, write_mean
from pysenti.formats.nets import cut
from pysenti.formats.network import Network
from pysenti.formats.photo_lmdb import write_photo_lmdb
from pysenti.formats.prototxt import read_net
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.photos.decoding import Preprocessing

STORED_SIZE = 256  # of photos in an LMDB, which leaves room for random crops
PADDING = -1  # the loss's ignore_label


def stored_size_record(cnn: Cnn) -> dict[str, int]:
    """A run records the size of its LMDB's photos if a user's backbone needs another than the usual one."""
    view = cnn.preprocessing
    if view.mean.size > 3:
        return {"stored_size": view.resize}
    return {} if 224 <= view.crop <= STORED_SIZE else {"stored_size": view.crop * STORED_SIZE // 224}


def write_photo_lmdbs(
    run: RunFolder, dataset: LabelledPhotos, mean: np.ndarray | None, binary: bool = False
) -> None:
    """`mean` is None for that of the training photos. `binary` gives each photo a flag for each class."""
    for split in filter(dataset.splits.get, ("train", "val")):
        classes = len(dataset.classes) if binary and split == "train" else None
        size = run.record.get("stored_size", STORED_SIZE)
        write_photo_lmdb(dataset.splits[split], run.path / f"{split}_lmdb", size, run.record["seed"], classes)
    write_mean(run.path / MEAN_FILE, read_mean(run.path / "train_lmdb" / MEAN_FILE) if mean is None else mean)


def write_feature_lmdbs(
    run: RunFolder, dataset: LabelledPhotos, cnn: Cnn, engine: Engine, binary: bool = False
) -> None:
    """One record a photo, however many labels it has. Only one batch of features is in memory."""
    slots = dataset.most_labels()

    def targets(labels: list[int]) -> np.ndarray:
        if binary:
            return np.isin(range(len(dataset.classes)), labels)
        return np.array(labels + [PADDING] * (slots - len(labels)))

    def records(split: str) -> Iterator[tuple[bytes, bytes]]:
        labels_of = dataset.splits[split]
        places = zip(labels_of, np.random.RandomState(run.record["seed"]).permutation(len(labels_of)))
        for photos, rows in cached_features([cnn], cnn.frozen_blob, list(labels_of), engine, run.cache):
            for photo, row in zip(photos, rows):
                labels, place = labels_of[photo], next(place for name, place in places if name == photo)
                values = np.concatenate([row.ravel(), targets(labels)]) if split == "train" else row
                yield record_key(place), array_record(values, labels[0])

    for split in filter(dataset.splits.get, ("train", "val")):
        write_records(run.path / f"{split}_lmdb", records(split))


def trained_cnn(run: RunFolder, head: str = ONLY_HEAD) -> Cnn:
    """The run's net as its file says today, with the last snapshot's weights."""
    net, weights = read_net(run.net), run.trained_weights()
    with about(run.net):
        transform = photo_transform(net)
    backbone = Settings.of(run).cnn() if transform is None else None
    if backbone and backbone.identity(backbone.blob) != run.record["network"]:
        raise PysentiError(f"{run.path}: the weights that it started from have changed since")
    below = cut(backbone.network.net, backbone.one_photo(), [backbone.frozen_blob]).layer if backbone else ()
    with about(run.net):
        deploy = deploy_net(net, head, below)
    if backbone:
        weights = {**backbone.network.weights, **weights}
        return replace(backbone, network=Network.checked(deploy, weights, run.last_snapshot()))
    assert transform is not None
    mean = np.resize(np.array(transform.mean_value or [0], np.float32), (3, 1, 1))
    mean = read_mean(run.file(transform.mean_file)) if transform.mean_file else mean
    view = Preprocessing(run.record.get("stored_size", STORED_SIZE), transform.crop_size, mean)
    return Cnn(Network.checked(deploy, weights, run.last_snapshot()), view)
