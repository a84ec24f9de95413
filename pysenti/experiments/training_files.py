"""Writing a run's nets and solver."""

from __future__ import annotations

import shutil
from math import ceil
from pathlib import Path

from pysenti.base.files import staged, write_text
from pysenti.base.progress import note
from pysenti.engines import Engine
from pysenti.experiments.run_folder import RunFolder, finished_runs
from pysenti.formats.prototxt import to_text, write_prototxt
from pysenti.formats.schema import TEST, TRAIN, Message

MAX_TEST_BATCHES = 100


def common_settings(
    backbone: str, weights: Path | str | None, engine: Engine, seed: int, max_iter: int | None
) -> dict:
    """The make variables that every experiment takes, as run.json records them."""
    return {
        "backbone": backbone,
        "weights": weights and str(weights),
        "engine": engine.name,
        "feature_precision": engine.precision,
        "workers": len(engine.gpus) or 1,
        "seed": seed,
        "max_iter": max_iter,
    }


def write_training_files(
    run: RunFolder, nets: dict[int, Message], solver: Message, records: dict[str, int], comment: str = ""
) -> None:
    """`nets` are by phase. Each Data layer's source is a name within the run's train_lmdb or val_lmdb."""
    for split, phase in (("train", TRAIN), ("val", TEST)):
        if not records.get(split):
            continue
        net, path = nets[phase], run.path / f"{split}.prototxt"
        for data in (layer.data_param for layer in net.layer if layer.type == "Data"):
            data.source = str(run.path / f"{split}_lmdb" / data.source)
            if phase == TRAIN:  # a batch size is each worker's
                data.batch_size = ceil(data.batch_size / run.settings["workers"])
        write_prototxt(path, net)
        if phase == TRAIN:
            solver.train_net = str(path)
        else:
            solver.test_net.append(str(path))
            solver.test_iter.append(min(MAX_TEST_BATCHES, max(1, records[split] // data.batch_size)))
    solver.random_seed = run.settings["seed"]
    solver.snapshot_prefix = run.snapshot_prefix
    Path(run.snapshot_prefix).parent.mkdir(exist_ok=True)  # Caffe does not make it
    write_text(run.solver, comment + to_text(solver))


def adopt_twin_training(run: RunFolder, ignoring: set[str]) -> None:
    """Take the last snapshot of a neighbouring run that differs only in settings that training ignores."""

    def training_of(folder: RunFolder) -> dict:
        return {key: value for key, value in folder.settings.items() if key not in ignoring}

    for twin in finished_runs(run.path.parent):
        try:
            if training_of(twin) == training_of(run) and _training_text(twin) == _training_text(run):
                with staged(run.last_snapshot()) as weights:
                    shutil.copyfile(twin.last_snapshot(), weights)
                with staged(run.last_snapshot("solverstate")) as state:  # last: it marks the run as trained
                    shutil.copyfile(twin.last_snapshot("solverstate"), state)
                    if twin.log.exists():
                        shutil.copyfile(twin.log, run.log)
                note(f"{twin.path} trained this very net; {run.path} takes its weights")
                return
        except FileNotFoundError:
            continue  # its snapshots were cleared


def _training_text(run: RunFolder) -> str:
    """Users may edit a run's solver or net before they train it."""
    return "".join(path.read_text("utf-8") for path in (run.solver, run.path / "train.prototxt")).replace(
        str(run.path), ""
    )
