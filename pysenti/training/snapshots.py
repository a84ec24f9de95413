"""Snapshots as Caffe lays them out: PREFIX_iter_N.caffemodel and .solverstate, which in HDF5 end in .h5."""

from __future__ import annotations

import glob
import re
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import Callable, Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_bytes
from pysenti.base.progress import note
from pysenti.formats.blobs import Weights, blob_to_array, fill_blob, read_message, read_weights, write_message
from pysenti.formats.network import complete_weights
from pysenti.formats.params import history_shapes
from pysenti.formats.schema import Message, SolverState
from pysenti.formats.shapes import ShapedLayer, infer_shapes


@dataclass(frozen=True, eq=False)
class Snapshot:
    iteration: int
    steps_passed: int
    history: list[np.ndarray]  # one a learnable blob; for Adam, all the first moments and then all the second
    weights: Weights


def snapshot_path(prefix: str, iteration: int, suffix: str) -> Path:
    """The HDF5 file, if only that exists."""
    binary, hdf5 = (Path(f"{prefix}_iter_{iteration}.{suffix}{ending}") for ending in ("", ".h5"))
    return hdf5 if hdf5.exists() and not binary.exists() else binary


def training_lock(prefix: str) -> Path:
    """What a training locks, so that nothing else writes its snapshots."""
    return Path(f"{prefix}_iter")


def read_snapshot(path: Path, shaped: Sequence[ShapedLayer], solver_type: str) -> Snapshot:
    try:
        state, history = _read_hdf5_state(path) if path.suffix == ".h5" else _read_binary_state(path)
    except PysentiError:
        if _opens(lambda: read_weights(path)):
            raise PysentiError(
                f"{path}: it is a caffemodel; give it as -weights, or its solverstate as -snapshot"
            ) from None
        raise
    shapes = history_shapes(shaped, solver_type)
    if [array.size for array in history] != [np.prod(shape) for shape in shapes]:
        raise PysentiError(f"{path}: its history does not fit this net and a solver of type {solver_type}")
    # The recorded path is relative to where training ran, so the file beside the state comes first.
    beside = path.with_name(Path(state.learned_net).name)
    weights_path = beside if beside.is_file() else Path(state.learned_net)
    weights = complete_weights(shaped, read_weights(weights_path), weights_path)
    return Snapshot(state.iter, state.current_step, list(map(np.reshape, history, shapes)), weights)


def _read_binary_state(path: Path) -> tuple[Message, list[np.ndarray]]:
    state = read_message(path, SolverState(), "solverstate")
    if not (state.HasField("iter") and state.learned_net):
        raise PysentiError(f"{path}: not a solverstate: it is cut off or damaged")
    return state, [blob_to_array(blob, path) for blob in state.history]


def _read_hdf5_state(path: Path) -> tuple[Message, list[np.ndarray]]:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            numbers = {name: file[name][()].item() for name in ("iter", "current_step")}
            history = [file[f"history/{index}"][()] for index in range(len(file["history"]))]
            return SolverState(learned_net=file["learned_net"][()], **numbers), history
    except (OSError, KeyError, TypeError, ValueError):
        raise PysentiError(f"{path}: not a solverstate: it is cut off or damaged") from None


def _opens(read: Callable[[], object]) -> bool:
    try:
        read()
    except (PysentiError, FileNotFoundError):
        return False
    return True


def write_state(path: Path, snapshot: Snapshot, weights_path: Path) -> None:
    state = SolverState(
        iter=snapshot.iteration, learned_net=str(weights_path), current_step=snapshot.steps_passed
    )
    if path.suffix == ".h5":
        import h5py

        content = BytesIO()  # HDF5's own errors would hide a full disk
        with h5py.File(content, "w") as file:
            file["iter"], file["current_step"] = np.array([[state.iter], [state.current_step]], np.int32)
            file["learned_net"] = np.bytes_(state.learned_net.encode() + b"\0")
            file.create_group("history").update(
                {str(index): array for index, array in enumerate(snapshot.history)}
            )
        write_bytes(path, content.getvalue())
        return
    for array in snapshot.history:
        fill_blob(state.history.add(), array)
    write_message(path, state)


def snapshot_files(prefix: str) -> dict[Path, int]:
    """Each file's iteration, the latest first."""
    names = (
        re.fullmatch(r"(?s).*_iter_(\d+)\.(caffemodel|solverstate)(\.h5)?", name)
        for name in glob.glob(f"{glob.escape(prefix)}_iter_*")
    )
    return dict(sorted(((Path(name[0]), int(name[1])) for name in names if name), key=lambda file: -file[1]))


def latest_snapshot(solver: Message) -> Path | None:
    """The latest that opens: Caffe writes its snapshots in place, so a kill can cut one off."""
    shaped = infer_shapes(solver.train_net_param)
    for path in snapshot_files(solver.snapshot_prefix):
        if path.name.endswith((".solverstate", ".solverstate.h5")):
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


@contextmanager
def leaving_whole_snapshots(solver: Message, first_iteration: int) -> Iterator[None]:
    """After a full disk, remove the snapshot that was cut off. Its weights are kept until training ends."""
    prefix = solver.snapshot_prefix
    spares = {ending: Path(f"{prefix}_unfinished.caffemodel{ending}") for ending in ("", ".h5")}
    try:
        yield
    except (OSError, PysentiError):
        last = max(snapshot_files(prefix).values(), default=0)
        weights, state = (snapshot_path(prefix, last, suffix) for suffix in ("caffemodel", "solverstate"))
        shaped = infer_shapes(solver.train_net_param)
        if last > first_iteration and not _opens(lambda: read_snapshot(state, shaped, solver.type)):
            if _opens(lambda: complete_weights(shaped, read_weights(weights), weights)):
                spare = weights.replace(spares[weights.name.rpartition("caffemodel")[2]])
                note(f"The weights of iteration {last} are in {spare}")
            for path in (weights, state):
                path.unlink(missing_ok=True)
        raise
    for spare in spares.values() if snapshot_path(prefix, solver.max_iter, "solverstate").exists() else ():
        spare.unlink(missing_ok=True)
