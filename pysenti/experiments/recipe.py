"""A run's settings, net and solver: writing them, lengthening them, and finding what a user has edited."""

from __future__ import annotations

import os
import re
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Callable, Iterable, TypeVar

from google.protobuf.json_format import MessageToDict

from pysenti.base.errors import PysentiError
from pysenti.base.files import contents_fingerprint, fingerprint
from pysenti.base.progress import note
from pysenti.encoders.backbones import BACKBONES, OXFORD_MEAN_BGR, backbone_cnn, own_cnn
from pysenti.encoders.cnn import Cnn
from pysenti.engines import Engine
from pysenti.experiments.run_folder import RunFolder, locked
from pysenti.formats.blobs import read_message, write_message
from pysenti.formats.nets import resolve
from pysenti.formats.prototxt import read_net, read_solver, to_text, write_prototxt
from pysenti.formats.schema import TEST, TRAIN, Message, NetParameter, SolverState, copied
from pysenti.training.snapshots import snapshot_files

CLIP = "clip"
NET_FILE = "train.prototxt"
MAX_TEST_BATCHES = 100
# A solver's fields that do not change what it learns.
BOOKKEEPING = re.compile(
    r"(train_)?net|test_.*|snapshot.*|display|average_loss|solver_mode|device_id|debug_info"
)
SCHEDULE = ("gamma", "snapshot", "test_interval", "display", "average_loss")
PLATEAU_LINE = re.compile(r"is on a plateau, .* (\d+)")
Own = TypeVar("Own", bound="Settings")


@dataclass(frozen=True)
class Settings:
    """What every experiment takes. Each one adds its own."""

    backbone: str | None = None  # one of BACKBONES, or a user's prototxt, which the next four describe
    weights: str | None = None
    blob: str | None = None
    crop: int | None = None
    mean: str | None = None  # a binaryproto, or "B,G,R"
    seed: int = 0
    max_iter: int | None = None

    @classmethod
    def of(cls: type[Own], run: RunFolder) -> Own:
        return cls(
            **{field.name: run.record[field.name] for field in fields(cls) if field.name in run.record}
        )

    def cnn(self) -> Cnn:
        weights = Path(self.weights) if self.weights else None
        if self.backbone in BACKBONES:
            return backbone_cnn(str(self.backbone), weights)
        assert weights and self.blob and self.crop and self.mean, "see `completed`"
        mean = Path(self.mean) if Path(self.mean).is_file() else _mean_pixel(self.mean)
        return own_cnn(Path(str(self.backbone)), weights, self.blob, self.crop, mean)

    def completed(self: Own, takes_mean: bool = False) -> Own:
        """With the size and the mean of a user's own backbone filled in, and told to the user."""
        if not self.backbone or self.backbone in BACKBONES:
            if self.blob or self.crop or (self.mean and not takes_mean):
                raise PysentiError("BLOB=, SIZE= and MEAN= go only with BACKBONE=file.prototxt")
            return self
        if not Path(self.backbone).is_file():
            raise PysentiError(
                f"{self.backbone}: no such file. A backbone is {', '.join(BACKBONES)} or a prototxt"
            )
        if not (self.blob and Path(self.weights or "").is_file()):
            raise PysentiError(f"{self.backbone} needs WEIGHTS=file, and BLOB= to name its features")
        first = next(iter(resolve(read_net(Path(self.backbone))).layer), NetParameter().layer.add())
        view, shapes = first.transform_param, first.input_param.shape
        crop = self.crop or view.crop_size or (shapes[0].dim[-1] if shapes and shapes[0].dim else None)
        if not crop:
            raise PysentiError(f"{self.backbone}: it does not say how large a photo is; give SIZE=")
        values = ",".join(f"{value:g}" for value in view.mean_value or OXFORD_MEAN_BGR)
        mean = self.mean or view.mean_file or values
        note(f"{self.backbone} gets {crop} x {crop} BGR bytes less the mean {mean} (SIZE=, MEAN=)")
        return replace(self, crop=crop, mean=mean)

    def record(self, engine: Engine) -> dict[str, Any]:
        numerics = {"engine": engine.name, "feature_precision": engine.precision}
        weights = self.weights and str(Path(self.weights))
        return {**asdict(self), "weights": weights, **numerics, "workers": len(engine.gpus) or 1}


def _mean_pixel(text: str) -> list[float]:
    if not re.fullmatch(r"(\s*\d+\.?\d*\s*,){2}\s*\d+\.?\d*\s*", text):
        raise PysentiError(f"{text}: the mean is neither a file nor three values such as 104,117,123")
    return list(map(float, text.split(",")))


def photos_checksum(photos: Iterable[str]) -> str:
    """Of their contents, and of the folder in which the run will look for them."""
    paths = list(photos)
    return fingerprint(os.path.commonpath(paths), contents_fingerprint(paths))


def is_format_1(path: Path) -> bool:
    """Such a run keeps its own lists, because the same data is split in another way today."""
    return (path / "solver.prototxt").exists() and RunFolder.open(path).record["format"] == 1


def fill_run(
    run: RunFolder,
    net: Message,
    solver_for: Callable[[int | None], Message],
    val_records: int,
    write_data: Callable[[], None],
) -> None:
    """Fill the folder, unless it holds this run already. `solver_for` gives the solver for a MAX_ITER.

    The net's LMDBs and mean are named as files of the run, and `write_data` writes them.
    """
    run.record["recipe"] = fingerprint(to_text(net), to_text(solver_for(None)))
    net, test_batches = _placed_net(run, net, val_records)

    def placed_solver(max_iter: int | None) -> Message:
        solver = solver_for(max_iter)
        solver.net, solver.snapshot_prefix = str(run.path / NET_FILE), run.snapshot_prefix
        solver.random_seed, solver.test_iter[:] = run.record["seed"], [test_batches] if val_records else []
        solver.ClearField("train_state")
        solver.ClearField("test_state")
        return solver

    with locked(run.path):
        solver, earlier = (
            placed_solver(run.record["max_iter"]),
            run.solver.exists() and RunFolder.open(run.path),
        )
        if earlier and set(earlier.differences(run.record)) <= {"max_iter"}:
            before = placed_solver(earlier.record["max_iter"])
            if not run.recipe.exists():  # format 1 kept none
                earlier.save(**{**run.record, **earlier.record})
                _write_files(run.recipe, net, before)
            if earlier.differences(run.record) and solver.max_iter >= read_solver(run.solver).max_iter:
                _lengthen(RunFolder.open(run.path), before, solver, run.record["max_iter"])
        with run.claim(ready=run.solver) as unfilled:
            if unfilled:
                write_data()
                Path(run.snapshot_prefix).parent.mkdir(exist_ok=True)  # Caffe does not make it
                _write_files(run.recipe, net, solver)
                _write_files(run.path, net, solver)


def _write_files(folder: Path, net: Message, solver: Message) -> None:
    write_prototxt(folder / NET_FILE, net)
    write_prototxt(folder / "solver.prototxt", solver)


def _placed_net(run: RunFolder, net: Message, val_records: int) -> tuple[Message, int]:
    """The net with the run's paths and each worker's batch, and how many batches a validation takes."""
    net, test_batches = copied(net), 0
    for layer in (layer for layer in net.layer if layer.type == "Data"):
        data = layer.data_param
        data.source = str(run.path / data.source)
        if layer.transform_param.mean_file:
            layer.transform_param.mean_file = str(run.path / layer.transform_param.mean_file)
        if layer.include[0].phase == TEST:
            data.batch_size = min(data.batch_size, max(1, val_records))
            test_batches = min(MAX_TEST_BATCHES, val_records // data.batch_size)
        else:
            data.batch_size = -(-data.batch_size // run.record["workers"])
    return net, test_batches


def _lengthen(run: RunFolder, before: Message, after: Message, max_iter: int | None) -> None:
    """Go on with the longer run's schedule. The user's edits stay, and so do the drops at plateaus."""
    solver, states = read_solver(run.solver), snapshot_files(run.snapshot_prefix)
    edited, drops = edits(run), sorted(_plateau_drops(run).intersection(solver.stepvalue))
    for name in SCHEDULE:
        if (
            solver.HasField(name)
            and name not in edited
            and _close(getattr(solver, name), getattr(before, name))
        ):
            setattr(solver, name, getattr(after, name))
    if "stepvalue" not in edited:
        solver.stepvalue[:] = sorted([*drops, *after.stepvalue[len(drops) :]])
    latest = next((path for path in states if path.suffix == ".solverstate"), None)
    if latest and solver.stepvalue:  # or the rate would stay as low as the short run left it
        state = read_message(latest, SolverState(), "solverstate")
        state.current_step = sum(step < state.iter for step in solver.stepvalue)
        write_message(latest, state)
    stops = [states[latest]] if latest and after.max_iter > solver.max_iter else []
    solver.max_iter = after.max_iter
    write_prototxt(run.solver, solver)
    write_prototxt(run.recipe / run.solver.name, after)
    run.save(max_iter=max_iter, lengthened_at=[*run.record.get("lengthened_at", []), *stops])


def solver_values(path: Path) -> dict[str, Any]:
    values = MessageToDict(read_solver(path), preserving_proto_field_name=True)
    return {name: value for name, value in values.items() if not BOOKKEEPING.fullmatch(name)}


def training_layers(path: Path) -> dict[str, str]:
    return {layer.name: to_text(layer) for layer in resolve(read_net(path), TRAIN).layer}


def edits(run: RunFolder) -> list[str]:
    """The solver's fields and the layers in which the run's files differ from its recipe."""
    if not (run.recipe / run.solver.name).exists():
        return []
    original, current = (
        {**solver_values(solver), **{f"layer {name}": text for name, text in training_layers(net).items()}}
        for solver, net in ((run.recipe / run.solver.name, run.recipe / NET_FILE), (run.solver, run.net))
    )
    planned, steps = original.get("stepvalue", []), current.get("stepvalue", [])
    if len(steps) == len(planned) and _plateau_drops(run).union(planned).issuperset(steps):
        original["stepvalue"] = current.get("stepvalue")
    return [name for name in {**current, **original} if not _close(original.get(name), current.get(name))]


def table_name(run: RunFolder) -> str:
    """The run's name, and how it departs from its recipe."""
    results = run.read_results()
    edited = results["edited"] if "edited" in results else edits(run)
    marks = [f"edited: {', '.join(edited)}"] * bool(edited)
    marks += [f"lengthened at iteration {stop:,}" for stop in results.get("lengthened_at", [])]
    return run.path.name + (f" [{'; '.join(marks)}]" if marks else "")


def _close(first: Any, second: Any) -> bool:
    if isinstance(first, float) and isinstance(second, float):  # format 1 rounded gamma differently
        return abs(first - second) <= 1e-5 * abs(first)
    return bool(first == second)


def _plateau_drops(run: RunFolder) -> set[int]:
    return set(
        map(int, PLATEAU_LINE.findall(run.log.read_text("utf-8", "replace") if run.log.exists() else ""))
    )
