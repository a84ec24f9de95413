"""The run folder of one of the five systems in section 5.1 of Shin et al."""

from __future__ import annotations

import shutil
from math import ceil
from pathlib import Path

from pysenti.analysis.feature_file import FeatureBatches, write_features
from pysenti.base.errors import PysentiError
from pysenti.base.files import file_sha256, staged
from pysenti.captioning.bigrams import Bigrams
from pysenti.captioning.captioner import BIGRAMS_FILE
from pysenti.captioning.dataset import CaptionDataset, load_dataset, save_dataset
from pysenti.captioning.fluent.model import fit_root
from pysenti.captioning.methods import SYSTEMS
from pysenti.encoders.cached_features import cached_features
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine
from pysenti.experiments.recipe import NET_FILE, edits, fill_run, is_format_1, photos_checksum
from pysenti.experiments.run_folder import RunFolder, locked
from pysenti.experiments.shin.captions.clip_data import write_clip_data
from pysenti.experiments.shin.captions.memory import SIMULATIONS
from pysenti.experiments.shin.captions.net import captioner_net, clip_captioner_net, time_steps
from pysenti.experiments.shin.captions.records import captions_per_record, record_count, write_caption_lmdb
from pysenti.experiments.shin.captions.results import CaptionSettings
from pysenti.formats.nets import find_layer, resolve
from pysenti.formats.prototxt import packaged_solver, read_net, read_solver, write_prototxt
from pysenti.formats.schema import Message

MIN_ITERATIONS = 300  # a small dataset needs more than the solver's epochs to learn a sentence


def prepare(
    dataset: CaptionDataset,
    out: Path,
    settings: CaptionSettings,
    engine: Engine,
    bigrams: Path | None = None,
    lstm_from: Path | None = None,
) -> None:
    """`lstm_from` is a trained run of another system with the same LSTM, which is then not trained again."""
    method, dataset, cnns = SYSTEMS[settings.system], _for_run(dataset, lstm_from or out), settings.cnns()
    if method.insert != "none" and not dataset.vocabulary.terms:
        raise PysentiError(
            "the training captions have no sentiment term that occurs twice, so none can be inserted"
        )
    counts = Bigrams.read(bigrams, dataset.vocabulary) if method.insert == "bigram" else None
    has_memory = settings.backbone == "clip" and len(cnns) == 1
    if dataset.texts and not has_memory:
        raise PysentiError("sentences without photos need BACKBONE=clip, and a system with one network")
    if has_memory:
        slots, net = 1, clip_captioner_net(len(dataset.vocabulary.words))
    else:
        slots, size = captions_per_record(dataset.splits["train"]), Encoder(cnns, None, engine).size
        net = captioner_net(size, len(dataset.vocabulary.words), slots)
        fit_root(net, cnns)
    records = record_count(dataset.splits["train"], slots) + SIMULATIONS * sum(map(len, dataset.texts))
    epoch = ceil(records / find_layer(net, "records").data_param.batch_size)
    record = {
        "experiment": "captions",
        **settings.record(engine),
        "dataset": dataset.name,
        "data_checksum": dataset.checksum,
        "photos": photos_checksum(_photos(dataset)),
        "networks": [cnn.identity(cnn.blob) for cnn in cnns],
        "bigrams": file_sha256(bigrams) if counts and bigrams else None,
    }
    run = RunFolder(out, record)

    def solver_for(max_iter: int | None) -> Message:
        solver = packaged_solver("clip_captioner" if has_memory else "captioner")
        solver.max_iter = max_iter or max(solver.max_iter // solver.test_interval * epoch, MIN_ITERATIONS)
        solver.snapshot = solver.test_interval = max(epoch, MIN_ITERATIONS // 3)
        return solver

    def features(split: str) -> FeatureBatches:
        return cached_features(cnns, None, [photo.path for photo in dataset.splits[split]], engine, run.cache)

    def write_data() -> None:
        save_dataset(dataset, out / "dataset")
        write_prototxt(out / "deploy.prototxt", resolve(net, stages=["step"]))
        if counts:
            counts.save(out / BIGRAMS_FILE)
        if has_memory:
            write_clip_data(run, dataset, Encoder(cnns, None, engine), net)
            return
        layout = (dataset.vocabulary, slots, time_steps(net), settings.seed)
        for split in ("train", "val"):
            write_caption_lmdb(out / f"{split}_lmdb", dataset.splits[split], features(split), *layout)
        for split in ("val", "test"):
            write_features(out / f"{split}_features.npy", features(split))

    with locked(out):
        fill_run(run, net, solver_for, record_count(dataset.splits["val"], slots), write_data)
        if lstm_from and not (run.is_packaged() or run.last_snapshot("solverstate").exists() or edits(run)):
            _take_lstm(RunFolder.open(lstm_from), run)


def _photos(dataset: CaptionDataset) -> list[str]:
    return [photo.path for photos in dataset.splits.values() for photo in photos]


def _for_run(dataset: CaptionDataset, run: Path) -> CaptionDataset:
    own = load_dataset(run / "dataset") if is_format_1(run) else None
    return own if own and set(_photos(dataset)) <= set(_photos(own)) else dataset


def _take_lstm(source: RunFolder, run: RunFolder) -> None:
    """The net and the solver come along, so that the run says how its LSTM was trained."""
    if changed := [key for key in source.differences(run.record) if key not in ("system", "bigrams")]:
        raise PysentiError(
            f"{source.path}: its LSTM is not this run's, since they differ in {', '.join(changed)}"
        )
    source.trained_weights()
    net, solver, own = read_net(source.net), read_solver(source.solver), read_solver(run.solver)
    for data in (layer.data_param for layer in net.layer if layer.type == "Data"):
        data.source = str(run.path / Path(data.source).name)
    solver.ClearField("train_net")
    solver.ClearField("test_net")
    solver.net, solver.snapshot_prefix = own.net, own.snapshot_prefix
    write_prototxt(run.path / NET_FILE, net)
    write_prototxt(run.solver, solver)
    copies = {source.log: run.log} if source.log.exists() else {}
    copies.update(
        {source.last_snapshot(kind): run.last_snapshot(kind) for kind in ("caffemodel", "solverstate")}
    )
    for original, copy in copies.items():
        with staged(copy) as draft:
            shutil.copyfile(original, draft)
