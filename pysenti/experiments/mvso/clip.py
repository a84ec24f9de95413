"""`make anp-clip`: a bank that is one layer on CLIP's cached features, and starts from its labels' words."""

from __future__ import annotations

from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.detection.bank_files import add_shipped_feelings, write_bank
from pysenti.detection.word_bank import label_rows
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine
from pysenti.experiments.classifier_nets import ONLY_HEAD, deploy_net, fit_head
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.mvso.settings import SCRATCH, BankSettings
from pysenti.experiments.mvso.solver import bank_solver
from pysenti.experiments.recipe import CLIP, fill_run
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.blobs import write_weights
from pysenti.formats.nets import find_layer
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net, read_net, write_prototxt
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import Message

LAST_LAYER = "scores"
WORDS_SCALE = 0.5  # of a bank from words alone, which is too sure of itself; chosen by cross-validation


def fill_clip_run(
    out: Path, record: dict[str, Any], dataset: LabelledPhotos, settings: BankSettings, engine: Engine
) -> None:
    if settings.head or settings.hierarchy or settings.mean or settings.weights not in (None, SCRATCH):
        raise PysentiError(
            "CLIP's own layers stay as they are, so its bank takes no HEAD=, HIERARCHY= or MEAN=, "
            f"and no WEIGHTS= but {SCRATCH}"
        )
    cnn, net = replace(settings, weights=None).cnn(), packaged_net("anp_clip")
    fit_head(net, find_layer(net, LAST_LAYER), LAST_LAYER, len(dataset.classes))
    data = net.layer[0].data_param
    data.batch_size = settings.batch or data.batch_size
    epoch = ceil(len(dataset.pairs("train")) / data.batch_size)
    used = replace(settings, head=ONLY_HEAD, batch=data.batch_size).record(engine)
    start = {"start": settings.weights or "its labels' words", "network": cnn.identity(cnn.blob)}
    run = RunFolder(out, {**record, **used, "architecture": CLIP, **start})

    def write_data() -> None:
        dataset.write(out / "dataset")
        write_prototxt(out / "deploy.prototxt", _deploy_head(net))
        if settings.weights != SCRATCH:
            rows = WORDS_SCALE * label_rows(dataset.classes, settings.language)
            write_weights(run.start, {LAST_LAYER: [rows, np.zeros(len(rows), np.float32)]})
        for split in filter(dataset.splits.get, ("train", "val")):
            records = _records(dataset.splits[split], Encoder([cnn], None, engine), settings.seed)
            if not write_records(out / f"{split}_lmdb", records):
                raise PysentiError(f"none of the {split} photos can be read")

    def solver_for(max_iter: int | None) -> Message:
        return bank_solver(CLIP, epoch, max_iter, settings.rate)

    fill_run(run, net, solver_for, len(dataset.pairs("val")), write_data)


def package_clip(run: RunFolder, folder: Path, **settings: Any) -> None:
    net = read_net(run.net)
    with about(run.net):
        head = _deploy_head(net)
    network = Network.checked(head, run.trained_weights(), run.last_snapshot())
    write_prototxt(run.path / "deploy.prototxt", head)
    write_bank(folder, network, LabelledPhotos.read(run.path / "dataset").classes, whole=True, **settings)
    add_shipped_feelings(folder)


def photo_features(encoder: Encoder, photos: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """The cache is by photo, so another split, pool or language does not encode a photo again."""
    return ((photos[index], row) for index, row in encoder.readable(photos))


def _deploy_head(net: Message) -> Message:
    return deploy_net(net, below=packaged_net("word_bank").layer[:1])


def _records(labels_of: dict[str, list[int]], encoder: Encoder, seed: int) -> Iterator[tuple[bytes, bytes]]:
    places = iter(np.random.RandomState(seed).permutation(sum(map(len, labels_of.values()))))
    for photo, row in photo_features(encoder, list(labels_of)):
        for label in labels_of[photo]:
            yield record_key(next(places)), array_record(row, label)
