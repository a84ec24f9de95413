"""A run folder: what an experiment was asked to do, and where each of its files goes."""

from __future__ import annotations

import os
import platform
import re
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Iterator, Mapping

from pysenti import __version__
from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, remove, remove_drafts, write_json
from pysenti.base.text_files import read_json
from pysenti.engines import Engine
from pysenti.formats.blobs import Weights, read_weights, write_weights
from pysenti.formats.prototxt import read_solver
from pysenti.formats.schema import Message
from pysenti.training.snapshots import snapshot_files, snapshot_path, training_lock

FORMAT = 2
# Format 1 lacks these, or computed them in another way.
NEW_IN_FORMAT_2 = {"recipe", "network", "photos", "pools", "coverage", "mean", "plateau_window"}
# What a run records besides its settings, and how a message names it.
DERIVED = {
    **dict.fromkeys(("data_checksum", "photos", "pools", "coverage", "classes", "size"), "its data"),
    **dict.fromkeys(("network", "networks"), "its starting weights"),
    "recipe": "its net or solver",
}
_held: set[str] = set()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands out of a run. The steps of one command share its lock."""
    key = os.path.abspath(path)
    if key in _held:
        yield
        return
    with exclusive(path):
        _held.add(key)
        try:
            yield
        finally:
            _held.remove(key)


@dataclass(frozen=True)
class RunFolder:
    path: Path
    record: dict[str, Any]  # run.json: the settings, and checksums of the data, the weights and the recipe

    def __post_init__(self) -> None:
        if re.search("[\ud800-\udfff]", str(self.path)):  # a solver cannot name such a folder
            raise PysentiError(f"{str(self.path)!a}: a run's name must be valid UTF-8")

    @classmethod
    def open(cls, path: Path) -> RunFolder:
        if not (path / "run.json").is_file():
            raise PysentiError(f"{path}: not a run folder: it has no run.json")
        record = read_json(path / "run.json")
        if not isinstance(record, dict) or record.get("format") not in range(1, FORMAT + 1):
            raise PysentiError(f"{path / 'run.json'}: this pysenti reads runs up to format {FORMAT}")
        return cls(path, record)

    def save(self, **changes: Any) -> None:
        write_json(self.path / "run.json", {"format": FORMAT, **self.record, **changes})

    def differences(self, record: Mapping[str, Any]) -> list[str]:
        """The keys in which another record differs from this run's. A missing key counts as not given."""
        skipped = NEW_IN_FORMAT_2 if self.record.get("format") == 1 else ()
        keys = (key for key in record if key not in skipped)
        return [key for key in keys if (record[key] or None) != (self.record.get(key) or None)]

    @contextmanager
    def claim(self, ready: Path) -> Iterator[bool]:
        """Yields whether the folder needs filling, which `ready` ends. Nobody's work is replaced."""
        with locked(self.path):
            record = self.path / "run.json"
            remove_drafts(record)
            # `make anp-nets` leaves a deploy net alone in its folder.
            if any(path.name != "deploy.prototxt" for path in self.path.glob("*")):
                changed = RunFolder.open(self.path).differences(self.record)
                if not changed and ready.exists():
                    yield False
                    return
                if self._holds_work():
                    named = dict.fromkeys(
                        DERIVED.get(key, key) for key in sorted(changed, key=DERIVED.__contains__)
                    )
                    cause = f"differs in {', '.join(named)}" if changed else f"has lost {ready.name}"
                    raise PysentiError(
                        f"{self.path}: it holds a run that {cause}. "
                        "Give this one another RUN=name, or delete that folder"
                    )
                with exclusive(training_lock(self.snapshot_prefix)):
                    # In this order, a stop leaves a folder that is still ours and is not ready.
                    for path in (ready, *set(self.path.iterdir()) - {record}):
                        remove(path)
            self.save()
            yield True

    def _holds_work(self) -> bool:
        originals = self.recipe.glob("*.prototxt") if self.solver.exists() else ()
        is_edited = any(path.read_bytes() != (self.path / path.name).read_bytes() for path in originals)
        return any(
            [is_edited, snapshot_files(self.snapshot_prefix), self.model.exists(), self.results.exists()]
        )

    @property
    def solver(self) -> Path:
        return self.path / "solver.prototxt"

    @property
    def net(self) -> Path:
        """The net that the solver trains."""
        solver = read_solver(self.solver)
        return self.file(solver.net or solver.train_net)

    @property
    def recipe(self) -> Path:
        """A folder with the net and the solver as they were before any edit."""
        return self.path / "recipe"

    @property
    def start(self) -> Path:
        return self.path / "start.caffemodel"

    @property
    def log(self) -> Path:
        return self.path / "train.log"

    @property
    def snapshot_prefix(self) -> str:
        return str(self.path / "snapshots" / "net")

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def cache(self) -> Path:
        """Features that the runs beside this one share."""
        return self.path.parent / "cache"

    def file(self, named: str) -> Path:
        """A file that the net or the solver names. Their paths start wherever the run was prepared."""
        path = Path(named)
        is_own = path.parent == Path(read_solver(self.solver).snapshot_prefix).parent.parent
        return self.path / path.name if is_own else path

    def last_snapshot(self, suffix: str = "caffemodel") -> Path:
        return snapshot_path(self.snapshot_prefix, read_solver(self.solver).max_iter, suffix)

    def trained_weights(self) -> Weights:
        if not self.last_snapshot().is_file():
            raise PysentiError(f"{self.last_snapshot()}: not there, so training has not ended")
        return read_weights(self.last_snapshot())

    def write_start(self, net: Message, weights: Weights) -> None:
        """Those of the weights that the net has layers for. A lone new layer has none."""
        if used := {layer.name: weights[layer.name] for layer in net.layer if layer.name in weights}:
            write_weights(self.start, used)

    def training_options(self) -> list[str]:
        """Those of `pysenti train`."""
        if os.path.abspath(read_solver(self.solver).snapshot_prefix) != os.path.abspath(self.snapshot_prefix):
            raise PysentiError(
                f"{self.solver}: its snapshot_prefix is not {self.snapshot_prefix}. "
                "A run that was copied or moved needs its new path in its solver and its net"
            )
        options = [f"--solver={self.solver}", "--resume", f"--log={self.log}"]
        window = (
            self.record.get("plateau_window") if read_solver(self.solver).lr_policy == "multistep" else None
        )
        return (
            options
            + [f"--weights={self.start}"] * self.start.exists()
            + ["--allow-fresh"] * (self.record.get("start") == "scratch")  # all its weights are random
            + [f"--plateau-window={window}"] * bool(window)
        )

    def is_packaged(self) -> bool:
        return _is_current(self.model / "model.json", self.solver, self.net, self.last_snapshot())

    def is_scored(self) -> bool:
        return _is_current(self.results, self.model / "model.json")

    def read_results(self) -> dict[str, Any]:
        return read_json(self.results)

    def write_results(self, folder: Path, figures: dict[str, Any], engine: Engine | None = None) -> None:
        versions = {"pysenti": __version__, "python": platform.python_version(), "numpy": version("numpy")}
        scoring = {}
        if engine:
            versions[engine.name] = engine.version()
            scoring = {"scoring_engine": engine.name, "precision": engine.precision}
        path = folder / "results.json"
        write_json(path, {**self.record, "format": FORMAT, **scoring, **figures, "versions": versions})
        path.touch()  # it must be newer than the model, even if nothing changed


def _is_current(output: Path, *sources: Path) -> bool:
    """As in make, but a source may have been deleted to free the disk."""
    dates = (source.stat().st_mtime_ns for source in sources if source.exists())
    return output.exists() and output.stat().st_mtime_ns >= max(dates, default=0)


def finished_runs(folder: Path) -> list[RunFolder]:
    """The runs in a folder that have results, the oldest first."""
    found = (path.parent for path in folder.glob("*/results.json") if path.with_name("run.json").exists())
    return sorted(map(RunFolder.open, found), key=lambda run: run.results.stat().st_mtime_ns)
