"""The two steps after training, for any experiment."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from types import ModuleType

from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, staged
from pysenti.engines import choose_engine
from pysenti.experiments.plots import plot_curves
from pysenti.experiments.run_folder import RunFolder
from pysenti.training.logs import read_curves, read_engines

MODULES = {
    "captions": "shin.captions",
    "sentiment": "shin.classifiers",
    "style": "shin.classifiers",
    "anp": "mvso",
}


def package_run(path: Path, engine: str | None, gpu: str | None) -> None:
    run = RunFolder.open(path)
    with exclusive(run.path), exclusive(run.model), staged(run.model) as draft:
        draft.mkdir()
        _experiment(run).package(run, draft, choose_engine(engine, gpu, "fp32"))


def evaluate_run(path: Path, split: str, engine: str | None, gpu: str | None) -> str:
    """Returns a line of the main figures. The test split's files lie in the run, the other's in val/."""
    run = RunFolder.open(path)
    chosen = choose_engine(engine, gpu, "fp32")
    out = run.path if split == "test" else run.path / split
    with exclusive(run.path):
        figures = _experiment(run).evaluate(run, chosen, split, out)
        if run.log.exists() and (curves := read_curves(run.log)):
            plot_curves(run.path / "curves.png", curves)
            figures["trained_on"] = read_engines(run.log)
        run.write_results(out, {"split": split, **figures}, chosen)
    return _experiment(run).summary(figures)


def _experiment(run: RunFolder) -> ModuleType:
    if run.settings.get("experiment") not in MODULES:
        raise PysentiError(f"{run.path}: this run trains no net")
    return import_module(f"pysenti.experiments.{MODULES[run.settings['experiment']]}.results")
