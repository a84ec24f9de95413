"""The run folder of one of the five systems in section 5.1 of Shin et al."""

from __future__ import annotations

from math import ceil, prod
from pathlib import Path

from pysenti.analysis.feature_file import FeatureBatches, write_features
from pysenti.base.errors import PysentiError
from pysenti.base.files import file_sha256, files_fingerprint, fingerprint
from pysenti.captioning.bigrams import Bigrams
from pysenti.captioning.captioner import BIGRAMS_FILE
from pysenti.captioning.dataset import load_dataset, save_dataset
from pysenti.captioning.methods import SYSTEMS
from pysenti.encoders.cached_features import cached_features
from pysenti.encoders.encoder import FEATURE_BLOB
from pysenti.engines import Engine
from pysenti.experiments.run_folder import RunFolder
from pysenti.experiments.shin.captions.net import captioner_net, time_steps
from pysenti.experiments.shin.captions.records import captions_per_record, write_caption_lmdb
from pysenti.experiments.shin.captions.results import system_cnns
from pysenti.experiments.training_files import adopt_twin_training, common_settings, write_training_files
from pysenti.formats.nets import find_layer, resolve
from pysenti.formats.prototxt import packaged_solver, to_text, write_prototxt
from pysenti.formats.schema import TEST, TRAIN

EPOCHS = 8
MIN_ITERATIONS = 300  # a small dataset needs more than EPOCHS to learn a sentence


def prepare_captioner(
    dataset_folder: Path,
    out: Path,
    *,
    system: str,
    backbone: str,
    weights: Path | None,
    second_model: Path | None,
    bigrams: Path | None,
    engine: Engine,
    seed: int,
    max_iter: int | None,
) -> None:
    method, dataset = SYSTEMS[system], load_dataset(dataset_folder)
    if method.second_model and not second_model:
        raise PysentiError(
            f"the {system} system needs {method.second_model}=, the model folder of its second network"
        )
    if method.insert != "none" and not dataset.vocabulary.terms:
        raise PysentiError(
            "the training captions have no sentiment term that occurs twice, so none can be inserted"
        )
    second_model = second_model if method.second_model else None
    counts = Bigrams.read(bigrams, dataset.vocabulary) if method.insert == "bigram" else None
    cnns = system_cnns(backbone, weights, second_model)
    slots = captions_per_record(dataset.splits["train"])
    feature_size = sum(prod(cnn.shape(FEATURE_BLOB)) for cnn in cnns)
    net, solver = (
        captioner_net(feature_size, len(dataset.vocabulary.words), slots),
        packaged_solver("captioner"),
    )
    settings = {
        "experiment": "captions",
        "system": system,
        "dataset": dataset.name,
        "data_checksum": dataset.checksum,
        "photos": files_fingerprint(photo.path for photos in dataset.splits.values() for photo in photos),
        "second_model": second_model and str(second_model),
        "networks": [cnn.identity(FEATURE_BLOB) for cnn in cnns],
        "bigrams": file_sha256(bigrams) if counts and bigrams else None,
        "recipe": fingerprint(to_text(net), to_text(solver), EPOCHS),
        **common_settings(backbone, weights, engine, seed, max_iter),
    }
    run = RunFolder(out, settings)
    with run.claim(ready=run.solver) as unfilled:
        if not unfilled:
            return
        save_dataset(dataset, out / "dataset")
        write_prototxt(out / "deploy.prototxt", resolve(net, stages=["step"]))
        if counts:
            counts.save(out / BIGRAMS_FILE)

        def features(split: str) -> FeatureBatches:
            return cached_features(
                cnns, FEATURE_BLOB, [photo.path for photo in dataset.splits[split]], engine, run.cache
            )

        layout = (dataset.vocabulary, slots, time_steps(net), seed)
        records = {
            split: write_caption_lmdb(out / f"{split}_lmdb", dataset.splits[split], features(split), *layout)
            for split in ("train", "val")
        }
        for split in ("val", "test"):
            write_features(out / f"{split}_features.npy", features(split))
        epoch = ceil(records["train"] / find_layer(net, "records").data_param.batch_size)
        solver.max_iter = max_iter or max(EPOCHS * epoch, MIN_ITERATIONS)
        solver.snapshot = solver.test_interval = max(epoch, MIN_ITERATIONS // 3)
        write_training_files(run, {phase: resolve(net, phase) for phase in (TRAIN, TEST)}, solver, records)
        adopt_twin_training(run, ignoring={"system", "bigrams"})
