"""Snapshots as Caffe lays them out: PREFIX_iter_N.caffemodel and PREFIX_iter_N.solverstate."""

from __future__ import annotations

import glob
import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.formats.blobs import Weights, blob_to_array, fill_blob, read_message, read_weights, write_message
from pysenti.formats.network import complete_weights
from pysenti.formats.params import learnables
from pysenti.formats.schema import Message, SolverState
from pysenti.formats.shapes import ShapedLayer, infer_shapes


@dataclass(frozen=True, eq=False)
class Snapshot:
    iteration: int
    steps_passed: int
    history: list[np.ndarray]  # one a learnable blob; for Adam, all the first moments and then all the second
    weights: Weights


def snapshot_path(prefix: str, iteration: int, suffix: str) -> Path:
    return Path(f"{prefix}_iter_{iteration}.{suffix}")


def training_lock(prefix: str) -> Path:
    """What a training locks, so that nothing else writes its snapshots."""
    return Path(f"{prefix}_iter")


def read_snapshot(path: Path, shaped: Sequence[ShapedLayer], solver_type: str) -> Snapshot:
    state = read_message(path, SolverState(), "solverstate")
    shapes = [blob.shape for blob in learnables(shaped)] * (2 if solver_type == "Adam" else 1)
    history = [blob_to_array(blob, path) for blob in state.history]
    if [array.size for array in history] != [np.prod(shape) for shape in shapes]:
        raise PysentiError(f"{path}: its history does not fit this net and a solver of type {solver_type}")
    # The recorded path is relative to where training ran, so the file beside the state comes first.
    beside = path.with_name(Path(state.learned_net).name)
    weights_path = beside if beside.is_file() else Path(state.learned_net)
    weights = complete_weights(shaped, read_weights(weights_path), weights_path)
    return Snapshot(state.iter, state.current_step, list(map(np.reshape, history, shapes)), weights)


def write_state(path: Path, snapshot: Snapshot, weights_path: Path) -> None:
    state = SolverState(
        iter=snapshot.iteration, learned_net=str(weights_path), current_step=snapshot.steps_passed
    )
    for array in snapshot.history:
        fill_blob(state.history.add(), array)
    write_message(path, state)


def snapshot_files(prefix: str) -> dict[Path, int]:
    """Each file's iteration, the latest first."""
    names = (
        re.fullmatch(r"(?s).*_iter_(\d+)\.(caffemodel|solverstate)", name)
        for name in glob.glob(f"{glob.escape(prefix)}_iter_*")
    )
    return dict(sorted(((Path(name[0]), int(name[1])) for name in names if name), key=lambda file: -file[1]))


def latest_snapshot(solver: Message) -> Path | None:
    """The latest that opens: Caffe writes its snapshots in place, so a kill can cut one off."""
    shaped = infer_shapes(solver.train_net_param)
    for path in snapshot_files(solver.snapshot_prefix):
        if path.suffix == ".solverstate":
            try:
                weights = read_snapshot(path, shaped, solver.type).weights
                check_finite(weights, path)
                return path
            except (PysentiError, FileNotFoundError) as error:
                note(f"Passing over {error}")
    return None


def check_finite(weights: Weights, path: Path) -> None:
    for name, arrays in weights.items():
        if not all(np.isfinite(array).all() for array in arrays):
            raise PysentiError(f"{path}: layer '{name}' has weights that are not finite; lower base_lr")


def set_aside_after(prefix: str, iteration: int) -> None:
    """Move away the snapshots that training from this iteration would overwrite or be mixed up with."""
    later = [path for path, saved in snapshot_files(prefix).items() if saved > iteration]
    if later:
        folder = next(path for path in (Path(f"{prefix}_earlier_{n}") for n in count(1)) if not path.exists())
        folder.mkdir()
        for path in later:
            path.rename(folder / path.name)
        note(f"Moved {len(later)} files of an earlier training to {folder}")
