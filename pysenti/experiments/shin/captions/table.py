"""Table 3 and Figure 3 of Shin et al., from one run of each system."""

from __future__ import annotations

import json
from pathlib import Path
from random import Random
from typing import Sequence

from pysenti.analysis.pages import TEMPLATES, render_page
from pysenti.analysis.tables import Table
from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.captioning.methods import SYSTEMS
from pysenti.experiments.recipe import table_name
from pysenti.experiments.run_folder import RunFolder
from pysenti.scoring import METRICS

COLUMNS = ("bleu1", "bleu2", "bleu3", "bleu4", "meteor", "cider")
PAPER_ON_COCO = {
    "imagenet": (62.0, 42.4, 28.0, 18.7, 12.1, 62.3),
    "imagenet+": (56.6, 36.2, 21.9, 13.1, 11.8, 44.1),
    "bigram": (56.7, 36.2, 22.0, 13.3, 11.7, 44.1),
    "style": (55.5, 34.8, 20.7, 12.4, 11.3, 38.2),
    "sentiment": (56.5, 35.9, 21.7, 13.0, 11.6, 43.0),
}
TERM_COLUMNS = ["Term in a reference, %", "Distinct terms", "Commonest term", "Repeats a word, %"]
FIGURE_PHOTOS = 48


def write_caption_table(paths: Sequence[Path]) -> str:
    """The files go to tables/, beside the first run."""
    found = list(map(RunFolder.open, paths))
    first = found[0].record
    runs: dict[str, RunFolder] = {}
    for run in found:
        if run.record["experiment"] != "captions" or not run.results.exists():
            raise PysentiError(f"{run.path}: not a finished run of `make captions`")
        if run.record["data_checksum"] != first["data_checksum"]:
            raise PysentiError(f"{run.path}: its data is not that of {paths[0]}")
        if runs.setdefault(run.record["system"], run) is not run:
            raise PysentiError(f"{run.path}: a second run of the system {run.record['system']}")
    folder, dataset = paths[0].parent, first["dataset"]
    header = ["System", *(METRICS[name] for name in COLUMNS), *TERM_COLUMNS]
    rows = []
    for name, system in SYSTEMS.items():
        cells = _cells(runs[name].read_results()) if name in runs else ["not run"]
        marks = table_name(runs[name])[len(runs[name].path.name) :] if name in runs else ""
        rows.append([system.title + marks, *cells])
        if dataset == "coco":
            rows.append([f"{system.title}, in the paper", *map(str, PAPER_ON_COCO[name])])
    note = (
        f"{dataset}, {found[0].read_results()['photos_scored']:,} test photos, {first['backbone']}. "
        "Scores are x100, with 95% bootstrap intervals. "
        f"Runs: {', '.join(run.path.name for run in runs.values())}."
    )
    table = Table(header, [row + [""] * (len(header) - len(row)) for row in rows], note)
    table.write(folder / "tables" / f"table3-{dataset}")
    _write_figure(folder / "tables" / f"figure3-{dataset}.html", runs)
    return table.markdown()


def _cells(results: dict) -> list[str]:
    def score(name: str) -> str:
        if results["scores"][name] is None:
            return "not computed"
        low, high = results["intervals"][name]
        return f"{100 * results['scores'][name]:.1f} ({100 * low:.1f} to {100 * high:.1f})"

    cells, terms = list(map(score, COLUMNS)), results["terms"]
    if terms:
        commonest = f"{terms['commonest']} ({terms['commonest_share']:.0%})"
        cells += [
            f"{100 * terms['in_reference']:.1f}",
            str(terms["distinct"]),
            commonest,
            f"{100 * terms['repeats']:.1f}",
        ]
    return cells


def _write_figure(path: Path, runs: dict[str, RunFolder]) -> None:
    captions = {}
    for name in filter(runs.__contains__, SYSTEMS):
        lines = (runs[name].path / "captions.jsonl").read_text().splitlines()
        captions[SYSTEMS[name].title] = {result["image"]: result for result in map(json.loads, lines)}
    shared = sorted(set.intersection(*map(set, captions.values())))
    photos = Random(0).sample(shared, min(FIGURE_PHOTOS, len(shared)))
    title = "Figure 3: each system's caption, on a random sample of test photos"
    write_text(
        path, render_page(TEMPLATES / "comparison.html", title=title, photos=photos, captions=captions)
    )
