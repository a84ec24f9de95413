"""`pysenti compare`: what differs between runs, in their settings and in their results."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, Mapping, Sequence

from scipy.stats import binomtest

from pysenti.analysis.tables import Table
from pysenti.base.errors import PysentiError
from pysenti.base.files import claim, write_text
from pysenti.base.progress import note
from pysenti.base.tables import csv_text, read_table
from pysenti.base.text_files import read_json
from pysenti.experiments.accuracy import CLASS_SCORES_FILE
from pysenti.experiments.plots import plot_curves
from pysenti.experiments.recipe import edits, solver_values
from pysenti.experiments.run_folder import RunFolder
from pysenti.scoring import METRICS
from pysenti.training.logs import read_curves

OUTPUTS = TEXT_FILE, CLASSES_FILE, CURVES_FILE = "compare.md", "compare-classes.csv", "compare-curves.png"
SHOWN = 10  # rows of classes and of confusions that are printed
TITLES = {
    **METRICS,
    "top1": "Top-1",
    "top5": "Top-5",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced",
}
PERCENTAGES = ("top1", "top5", "accuracy", "balanced_accuracy")
# Checksums and counts that follow from the settings that are shown.
HIDDEN = ("format", "recipe", "photos", "pools", "coverage", "architecture")
POLARITY_SETTINGS = ("experiment", "ratings", "scale", "seed", "folds")


@dataclass(frozen=True)
class _Run:
    path: Path
    settings: dict[str, Any]
    results: dict[str, Any]  # empty until it has been scored

    @classmethod
    def open(cls, path: Path) -> _Run:
        results = read_json(path / "results.json") if (path / "results.json").is_file() else {}
        if not isinstance(results, dict):
            raise PysentiError(f"{path / 'results.json'}: not the results of a run")
        if results.get("experiment") == "polarity":  # it has no solver, so no run.json
            return cls(path, {key: results.get(key) for key in POLARITY_SETTINGS}, results)
        run = RunFolder.open(path)
        settings = {key: value for key, value in run.record.items() if key not in HIDDEN}
        if run.solver.exists():
            settings.update(solver_values(run.solver), edited=edits(run))
            settings.setdefault("type", "SGD")
            if results and not (run.is_packaged() and run.is_scored()):
                note(f"{path} has changed since it was scored; its make command brings the scores up to date")
        return cls(path, settings, results)


def compare_runs(paths: Sequence[Path], overwrite: bool = False) -> str:
    folders = list(dict.fromkeys(path.resolve() for path in paths))
    are_distinct = len({folder.name for folder in folders}) == len(folders)
    runs = {folder.name if are_distinct else str(folder): _Run.open(folder) for folder in folders}
    out = folders[0].parent / "tables"
    claim(*(out / name for name in OUTPUTS), overwrite=overwrite)
    classes = _class_table(runs)
    tables = {
        "Settings that differ": _settings_table(runs),
        "Scores": _score_table(runs),
        "Classes": Table(classes.header, _ends(classes.rows), classes.note),
        "Commonest confusions": _confusion_table(runs),
    }
    text = "\n".join(f"{title}\n\n{table.markdown()}" for title, table in tables.items() if table.rows)
    for name in OUTPUTS:  # none is left from another comparison
        (out / name).unlink(missing_ok=True)
    write_text(out / TEXT_FILE, text)
    if classes.rows:
        write_text(out / CLASSES_FILE, csv_text([classes.header, *classes.rows]))
    logs = {name: run.path / "train.log" for name, run in runs.items()}
    curves = {name: read_curves(log) for name, log in logs.items() if log.exists()}
    if any(curves.values()):
        plot_curves(out / CURVES_FILE, curves)
    saved = (name for name in OUTPUTS if (out / name).exists())
    return f"{text}\nSaved in {out}: {', '.join(saved)}\n"


def _settings_table(runs: Mapping[str, _Run]) -> Table:
    keys = dict.fromkeys(key for run in runs.values() for key in run.settings)
    rows = ([key, *(_cell(run.settings.get(key)) for run in runs.values())] for key in keys)
    return Table(["Setting", *runs], [row for row in rows if len(set(row[1:])) > 1])


def _cell(value: Any) -> str:
    if isinstance(value, (list, dict)):
        cells = list(map(_cell, value.values() if isinstance(value, dict) else value))
        return ", ".join([*cells[:3], "...", cells[-1]] if len(cells) > 6 and cells[0].isdigit() else cells)
    text = "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    return text[:8] if re.fullmatch("[0-9a-f]{32,}", text) else text  # enough of a checksum


def _score_table(runs: Mapping[str, _Run]) -> Table:
    scores = [run.results.get("scores", {}) for run in runs.values()]
    keys = dict.fromkeys(
        key for found in scores for key in found if key != "photos" and found[key] is not None
    )
    rows = [
        [name, f"{run.results['photos_scored']:,}" if run.results else "not scored"]
        + [_score_cell(run.results, key) for key in keys]
        for name, run in runs.items()
    ]
    data = {
        str(run.results.get("data_checksum") or run.results.get("ratings"))
        for run in runs.values()
        if run.results
    }
    caution = " These runs have different data or splits." * (len(data) > 1)
    header = ["Run", "Test cases", *(TITLES.get(key, key) for key in keys)]
    return Table(header, rows, f"In brackets are 95% intervals, for the choice of test photos.{caution}")


def _score_cell(results: Mapping[str, Any], key: str) -> str:
    score, interval = results.get("scores", {}).get(key), results.get("intervals", {}).get(key)
    if score is None:
        return ""
    if key in ("top1", "top5"):
        cases = results["photos_scored"]
        interval = binomtest(round(score * cases), cases).proportion_ci(method="wilson")
    shown = ("{:.1%}" if key in PERCENTAGES else "{:.3f}").format
    return shown(score) + (f" ({shown(interval[0])} to {shown(interval[1])})" if interval else "")


def _class_table(runs: Mapping[str, _Run]) -> Table:
    """Each class's top-1, from the highest to the lowest: of one run, or of the last less the first."""
    found: dict[str, dict[str, tuple[float, str]]] = {}
    for name, run in runs.items():
        if (run.path / CLASS_SCORES_FILE).exists():
            rows = read_table(run.path / CLASS_SCORES_FILE, dict.fromkeys(("class", "top1", "cases"), ()))
            found[name] = {label: (float(top1), cases) for _, (label, top1, cases) in rows}
        elif "top1" in run.results.get("scores", ()):
            note(f"{run.path} has no scores by class yet; `pysenti evaluate` writes them")
    if not found:
        return Table([], [])
    first, *others = found.values()
    last = (others or [first])[-1]
    labels = [label for label in first if all(label in scores for scores in others)]
    labels.sort(key=lambda label: (first[label][0] if others else 0) - last[label][0])
    cells = [
        [label, *("{:.0%} of {}".format(*scores[label]) for scores in found.values())] for label in labels
    ]
    order = "from the last run's largest gain over the first to its largest loss" if others else "best first"
    return Table(["Class", *found], cells, f"Top-1 and test cases, {order}.")


def _ends(rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    return rows if len(rows) <= SHOWN else [*rows[: SHOWN // 2], ["..."] * len(rows[0]), *rows[-SHOWN // 2 :]]


def _confusion_table(runs: Mapping[str, _Run]) -> Table:
    columns = {name: run.results["confusions"] for name, run in runs.items() if run.results.get("confusions")}
    cells = (["{} taken for {}: {}".format(*entry) for entry in found[:SHOWN]] for found in columns.values())
    rows = list(zip_longest(*cells, fillvalue=""))
    return Table(
        list(columns), rows, "In test cases. Naming another of the photo's own labels does not count."
    )
