"""A run folder: what an experiment was asked to do, and where each of its files goes."""

from __future__ import annotations

import platform
import re
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Iterator

from pysenti import __version__
from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, remove, remove_drafts, write_json
from pysenti.base.text_files import read_json
from pysenti.engines import Engine
from pysenti.formats.blobs import Weights, read_weights
from pysenti.formats.prototxt import read_solver
from pysenti.training.snapshots import snapshot_files, snapshot_path, training_lock

FORMAT = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path
    settings: dict[str, Any]

    @classmethod
    def open(cls, path: Path) -> RunFolder:
        if not (path / "run.json").is_file():
            raise PysentiError(f"{path}: not a run folder: it has no run.json")
        settings = read_json(path / "run.json")
        if not isinstance(settings, dict) or settings.pop("format", None) != FORMAT:
            raise PysentiError(f"{path / 'run.json'}: this pysenti reads runs of format {FORMAT}")
        return cls(path, settings)

    @contextmanager
    def claim(self, ready: Path) -> Iterator[bool]:
        """Yields whether the folder needs filling, which `ready` ends. Trained work is never replaced."""
        if re.search("[\ud800-\udfff]", str(self.path)):  # a solver cannot name such a folder
            raise PysentiError(f"{str(self.path)!a}: a run's name must be valid UTF-8")
        with exclusive(self.path):
            record = self.path / "run.json"
            remove_drafts(record)
            # `make anp-nets` leaves a deploy net alone in its folder.
            if any(path.name != "deploy.prototxt" for path in self.path.glob("*")):
                earlier = RunFolder.open(self.path).settings
                changed = [
                    key for key in {**self.settings, **earlier} if earlier.get(key) != self.settings.get(key)
                ]
                if not changed and ready.exists():
                    yield False
                    return
                if snapshot_files(self.snapshot_prefix) or self.model.exists() or self.results.exists():
                    cause = (
                        f"that differs in {', '.join(changed)}" if changed else f"that has lost {ready.name}"
                    )
                    raise PysentiError(
                        f"{self.path}: it holds a run {cause}. "
                        "Give this one another RUN=name, or delete that folder"
                    )
                with exclusive(training_lock(self.snapshot_prefix)):
                    # In this order, a stop leaves a folder that is still ours and is not ready.
                    for path in (ready, *set(self.path.iterdir()) - {record}):
                        remove(path)
            write_json(record, {"format": FORMAT, **self.settings})
            yield True

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    def read_results(self) -> dict[str, Any]:
        return read_json(self.results)

    @property
    def solver(self) -> Path:
        return self.path / "solver.prototxt"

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
    def cache(self) -> Path:
        """Features that the runs beside this one share."""
        return self.path.parent / "cache"

    def optional_path(self, setting: str) -> Path | None:
        return Path(self.settings[setting]) if self.settings[setting] else None

    def last_snapshot(self, suffix: str = "caffemodel") -> Path:
        return snapshot_path(self.snapshot_prefix, read_solver(self.solver).max_iter, suffix)

    def trained_weights(self) -> Weights:
        if not self.last_snapshot().is_file():
            raise PysentiError(f"{self.last_snapshot()}: not there, so training has not ended")
        return read_weights(self.last_snapshot())

    def write_results(self, folder: Path, figures: dict[str, Any], engine: Engine | None = None) -> None:
        versions = {"pysenti": __version__, "python": platform.python_version(), "numpy": version("numpy")}
        scoring = {}
        if engine:
            versions[engine.name] = engine.version()
            scoring = {"scoring_engine": engine.name, "precision": engine.precision}
        path = folder / "results.json"
        write_json(path, {"format": FORMAT, **self.settings, **scoring, **figures, "versions": versions})
        path.touch()  # make must see it as newer than the model, even if nothing changed


def finished_runs(folder: Path) -> list[RunFolder]:
    """The runs in a folder that have results, the oldest first."""
    found = (path.parent for path in folder.glob("*/results.json") if path.with_name("run.json").exists())
    return sorted(map(RunFolder.open, found), key=lambda run: run.results.stat().st_mtime_ns)
