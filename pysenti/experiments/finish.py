"""The two steps after training, for any experiment."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from pysenti.base.errors import PysentiError
from pysenti.base.files import content_id, exclusive, fingerprint, staged, write_json
from pysenti.base.text_files import read_json
from pysenti.engines import choose_engine
from pysenti.experiments.plots import plot_curves
from pysenti.experiments.recipe import edits, solver_values, training_layers
from pysenti.experiments.run_folder import RunFolder, locked
from pysenti.training.logs import read_curves, read_engines

# Each has `package`, `evaluate` and `summary`.
MODULES = {
    "captions": "shin.captions.results",
    "sentiment": "shin.classifiers.experiment",
    "style": "shin.classifiers.experiment",
    "anp": "mvso.results",
}
TRAINING_FILE = "training.json"


def package_run(path: Path, engine: str | None, gpu: str | None) -> None:
    run = RunFolder.open(path)
    experiment = _experiment(run)
    with locked(run.path), exclusive(run.model), staged(run.model) as draft:
        before, training = (
            _recorded_training(run),
            {
                "solver": solver_values(run.solver),
                "net_checksum": fingerprint(training_layers(run.net)),
                "edited": edits(run),
                "snapshot_checksum": content_id(run.last_snapshot()),
            },
        )
        changed = {key for key in before if before[key] != training.get(key)}
        if changed - {"edited"} and "snapshot_checksum" not in changed:
            raise PysentiError(
                f"{run.path}: its net or solver was edited after it had trained. "
                "Undo that, or delete its snapshots folder to train it again"
            )
        draft.mkdir()
        write_json(draft / TRAINING_FILE, training)
        experiment.package(run, draft, choose_engine(engine, gpu, "fp32"))


def evaluate_run(path: Path, split: str, engine: str | None, gpu: str | None) -> str:
    """Returns a line of the main figures. The test split's files lie in the run, the other's in val/."""
    run = RunFolder.open(path)
    chosen = choose_engine(engine, gpu, "fp32")
    out = run.path if split == "test" else run.path / split
    with locked(run.path):
        figures = _experiment(run).evaluate(run, chosen, split, out)
        if run.log.exists() and (curves := read_curves(run.log)):
            plot_curves(run.path / "curves.png", {run.path.name: curves})
            figures["trained_on"] = read_engines(run.log)
        run.write_results(out, {**_recorded_training(run), "split": split, **figures}, chosen)
    return _experiment(run).summary(figures)


def _recorded_training(run: RunFolder) -> dict[str, Any]:
    return read_json(run.model / TRAINING_FILE) if (run.model / TRAINING_FILE).exists() else {}


def _experiment(run: RunFolder) -> ModuleType:
    if run.record.get("experiment") not in MODULES:
        raise PysentiError(f"{run.path}: this run trains no net")
    return import_module(f"pysenti.experiments.{MODULES[run.record['experiment']]}")
