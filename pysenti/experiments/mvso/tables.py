"""Tables 1 to 5 and Figure 2 of the MVSO report, from finished runs, beside the report's own figures."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, Mapping, Sequence

from pysenti.analysis.tables import Table
from pysenti.base.errors import PysentiError
from pysenti.detection.hierarchy import LEVELS
from pysenti.engines import Engine
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.mvso.recipes import RECIPES
from pysenti.experiments.mvso.report import ACROSS_POOLS, BANK_LANGUAGES, BANKS, POOLS
from pysenti.experiments.mvso.results import rank
from pysenti.experiments.plots import plot_coverage
from pysenti.experiments.recipe import table_name
from pysenti.experiments.run_folder import RunFolder, finished_runs

TITLES = {
    "1": "CaffeNet on the hybrid pool",
    "2": "Inception on the hybrid pool",
    "3": "CaffeNet on the tag pool",
    "4a": "The hybrid CaffeNet on the tag pool's classes",
    "4b": "The hybrid CaffeNet on the photos in both test sets",
    "5": "The tag pool's CaffeNet on the photos in both test sets",
}
BANK_HEADER = [
    *("Source", "Language", "Net", "Start", "ANPs", "Params (M)", "Train", "Test", "Hours", "Top-1", "Top-5"),
    *("Most frequent", "Noun top-1", "Noun top-5", "Adjective top-1", "Adjective top-5"),
]
CROSS_HEADER = ["Source", "Language", "Start", "Test set", "ANPs", "Test", "Trained on", "Top-1", "Top-5"]
TEST_SETS = {"4a": "see the note", "4b": "both", "5": "both"}
NOTE_4A = (
    "The report's caption says the tag pool's test set, but its counts fit the hybrid test set cut down "
    "to the tag pool's ANPs, so both are given. Trained on: test photos that the hybrid bank saw in training."
)
Row = Sequence[str]


def write_bank_tables(folder: Path, engine: Engine) -> str:
    runs = [run for run in finished_runs(folder) if run.record["experiment"] == "anp"]
    if not runs:
        raise PysentiError(
            f"{folder}: no finished run of `make anp-caffenet`, `anp-inception`, `anp-tagpool` or `anp-clip`"
        )
    runs.sort(key=lambda run: (run.record["language"], run.path.name))
    tables = {
        number: Table(
            BANK_HEADER,
            [*(_bank_row(run) for run in runs if run.record["bank"] == bank), *_report_rows(bank)],
            "Accuracy in percent. Most frequent: the top-1 of always naming the commonest training class.",
        )
        for number, bank in zip("123", RECIPES)
    }
    across = [row for hybrid, tag in _pairs(runs) for row in _cross_rows(hybrid, tag, engine)]
    for number in ACROSS_POOLS:
        ours = dict.fromkeys(row for table, row in across if table == number)
        note = NOTE_4A if number == "4a" else ""
        tables[number] = Table(CROSS_HEADER, [*ours, *_report_cross_rows(number)], note)
    for number, table in tables.items():
        table.write(folder / "tables" / f"anp-table{number}")
    plot_coverage(folder / "tables" / "anp-figure2.png", _coverage(runs))
    return "\n".join(
        f"Table {number}. {TITLES[number]}\n\n{table.markdown()}" for number, table in tables.items()
    )


def _percents(scores: Mapping[str, float]) -> list[str]:
    return [f"{100 * scores[key]:.2f}" if scores["photos"] else "" for key in ("top1", "top5")]


def _start(run: RunFolder) -> str:
    return "from scratch" if run.record["start"] == "scratch" else run.record["start"]


def _bank_row(run: RunFolder) -> Row:
    results = run.read_results()
    net = results["architecture"]
    net += f", head {results['kept_head']}" if net == "inception" else ""
    net += ", noun and adjective losses" if results["hierarchy"] else ""
    net += "".join(f", on {engine}" for engine in results.get("trained_on", ()))
    seconds = results["training_seconds"]
    return [
        *(f"ours: {table_name(run)}", results["language"], net, _start(run), f"{results['classes']:,}"),
        *(
            f"{results['parameters'] / 1e6:.2f}",
            f"{results['photos_trained']:,}",
            f"{results['photos_scored']:,}",
        ),
        f"{seconds / 3600:.2f}" if seconds else "no log",
        *_percents(results["scores"]),
        f"{100 * results['most_frequent']['top1']:.2f}",
        *(cell for level in LEVELS for cell in _percents(results["levels"][level])),
    ]


def _report_rows(bank: str) -> Iterator[Row]:
    net, start = ("inception", "ILSVRC") if bank == "inception" else ("caffenet", "DeepSentiBank")
    for language, pool, figures in zip(BANK_LANGUAGES, POOLS[RECIPES[bank].pool], BANKS[bank]):
        (anps, train, test), (parameters, hours, top1, top5) = pool, figures
        yield [
            *("the report", language, net, start, f"{anps:,}", f"{parameters:.2f}"),
            *(f"{train:,}", f"{test:,}", f"{hours:g}", f"{top1:.2f}", f"{top5:.2f}", *[""] * 5),
        ]


def _report_cross_rows(number: str) -> Iterator[Row]:
    for language, (anps, _, _), (test, top1, top5) in zip(BANK_LANGUAGES, POOLS["tag"], ACROSS_POOLS[number]):
        yield [
            *("the report", language, "DeepSentiBank", TEST_SETS[number], f"{anps:,}", f"{test:,}", ""),
            *(f"{top1:.2f}", f"{top5:.2f}"),
        ]


def _pairs(runs: Sequence[RunFolder]) -> Iterator[tuple[RunFolder, RunFolder]]:
    """Hybrid and tag-pool banks of one architecture on the same pools."""
    for hybrid in (run for run in runs if run.record["bank"] == "caffenet"):
        for tag in (run for run in runs if run.record["bank"] == "tagpool"):
            if all(hybrid.record[key] == tag.record[key] for key in ("pools", "language", "architecture")):
                yield hybrid, tag


def _cross_rows(hybrid: RunFolder, tag: RunFolder, engine: Engine) -> Iterator[tuple[str, Row]]:
    """Classes are matched by name, and a bank still chooses among all of its own."""
    data = {run.path: LabelledPhotos.read(run.path / "dataset") for run in (hybrid, tag)}
    hybrid_test, tag_test = (
        [(photo, dataset.classes[label]) for photo, label in dataset.pairs("test")]
        for dataset in data.values()
    )
    shared = set(data[hybrid.path].classes) & set(data[tag.path].classes)
    both = sorted(set(hybrid_test) & set(tag_test))
    for number, run, test_set, cases in (
        ("4a", hybrid, "tag pool's", [case for case in tag_test if case[1] in shared]),
        ("4a", hybrid, "hybrid, cut down", [case for case in hybrid_test if case[1] in shared]),
        ("4b", hybrid, "both", both),
        ("5", tag, "both", both),
    ):
        dataset = data[run.path]
        photos = dict.fromkeys(
            [*dataset.splits["test"], *(photo for photo, _ in cases)]
        )  # the first are cached
        labels = {name: label for label, name in enumerate(dataset.classes)}
        scores = rank(run, dataset, list(photos), engine).accuracy(
            (photo, labels[anp]) for photo, anp in cases
        )
        seen = sum(photo in dataset.splits["train"] for photo, _ in cases)
        counts = (f"{count:,}" for count in (len(shared), scores["photos"], seen))
        source = (f"ours: {table_name(run)}", run.record["language"], _start(run))
        yield number, (*source, test_set, *counts, *_percents(scores))


def _coverage(runs: Sequence[RunFolder]) -> dict[str, dict[str, Mapping[str, Sequence[int]]]]:
    """ANPs and photos by source, language and pool."""
    ours: dict[str, Mapping[str, Sequence[int]]] = {}
    for run in {run.record["pools"]: run for run in reversed(runs)}.values():
        language = run.record["language"]
        ours[run.path.name if language in ours else language] = run.record["coverage"]
    report: dict[str, Mapping[str, Sequence[int]]] = {
        language: {pool: (rows[place][0], sum(rows[place][1:])) for pool, rows in POOLS.items()}
        for place, language in enumerate(BANK_LANGUAGES)
    }
    return {"ours": ours, "the report": report}
