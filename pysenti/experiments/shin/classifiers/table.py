"""Table 1 of Shin et al.: the finished classifiers' accuracy, beside the paper's."""

from __future__ import annotations

from pathlib import Path

from pysenti.analysis.tables import Table
from pysenti.base.errors import PysentiError
from pysenti.experiments.recipe import table_name
from pysenti.experiments.run_folder import RunFolder, finished_runs

HEADER = ["Source", "Dataset", "Classes", "Photos", "Most frequent", "SIFT+RGB", "VGG", "VGG top-5", "Human"]
PAPER = [
    ["the paper", "Flickr Style", "20", "80k", "", "", "40.7", "", "75.1"],
    ["the paper", "Sentiment", "100", "1.1M", "", "6.8", "11.3", "", "16.1"],
    ["the paper", "Sentiment", "50", "0.7M", "", "14.2", "20.5", "", "25.8"],
    ["the paper", "Sentiment", "20", "0.5M", "", "19.4", "28.7", "", "40.1"],
]
DATASETS = {"sentiment": "Sentiment", "style": "Flickr Style"}


def write_accuracy_table(folder: Path) -> str:
    """A row for each network, with the SIFT run on the same data, and for each SIFT run left over."""
    runs = finished_runs(folder)
    networks = [run for run in runs if run.record["experiment"] in DATASETS]
    sift = {run.record["data_checksum"]: run for run in runs if run.record["experiment"] == "sift"}
    paired = {run.record["data_checksum"] for run in networks}
    rows = [_row(run, sift.get(run.record["data_checksum"])) for run in networks]
    rows += [_row(run, run) for checksum, run in sift.items() if checksum not in paired]
    if not rows:
        raise PysentiError(f"{folder}: no finished run of `make sentiment`, `make style` or `make sift`")
    table = Table(
        HEADER, rows + PAPER, "Top-1 accuracy in percent, unless marked. `pysenti study` measures people's."
    )
    table.write(folder / "tables" / "table1")
    return table.markdown()


def _row(run: RunFolder, sift: RunFolder | None) -> list[str]:
    def percent(source: RunFolder | None, group: str, figure: str) -> str:
        return f"{100 * source.read_results()[group][figure]:.1f}" if source else "not run"

    settings, network = run.record, None if run is sift else run
    return [
        f"ours: {table_name(run)}" + (f" ({settings['backbone']})" if network else ""),
        DATASETS.get(settings["experiment"], "Sentiment"),
        str(settings["classes"]),
        f"{settings['size']:,}",
        percent(run, "most_frequent", "top1"),
        percent(sift, "scores", "top1"),
        percent(network, "scores", "top1"),
        percent(network, "scores", "top5"),
        "",
    ]
