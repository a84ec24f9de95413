"""A run's curves and confusion matrix."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from pysenti.base.files import staged

MAX_NAMED_CLASSES = 100


def plot_curves(path: Path, runs: Mapping[str, Mapping[str, Mapping[int, float]]]) -> None:
    """A panel for each of the logs' curves, with a line for each run."""
    names = sorted(
        {name for curves in runs.values() for name in curves}, key=lambda name: (name == "rate", name)
    )
    columns, rows = min(len(names), 3), -(-len(names) // 3)
    figure = Figure(figsize=(4.5 * columns, 3.3 * rows + 0.5), layout="constrained")
    lines = {}
    for position, name in enumerate(names, start=1):
        title = "learning rate" if name == "rate" else name
        axes = figure.add_subplot(rows, columns, position, title=title, xlabel="iteration")
        for number, (run, curves) in enumerate(runs.items()):
            if name in curves:
                marker = "." if "validation" in name else ""
                (lines[run],) = axes.plot(*zip(*sorted(curves[name].items())), f"C{number}", marker=marker)
    for text in figure.legend(lines.values(), lines, loc="outside lower center", ncols=columns).get_texts():
        text.set_parse_math(False)
    _save(figure, path)


def plot_confusion(path: Path, counts: np.ndarray, classes: Sequence[str]) -> None:
    """Each row is shown as shares of its true class."""
    side = 3 + 0.16 * min(len(classes), MAX_NAMED_CLASSES)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.add_subplot(xlabel="predicted", ylabel="true")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1))
    if len(classes) <= MAX_NAMED_CLASSES:
        axes.set_xticks(range(len(classes)), classes, rotation=90, parse_math=False)
        axes.set_yticks(range(len(classes)), classes, parse_math=False)
    _save(figure, path)


def plot_coverage(path: Path, coverage: Mapping[str, Mapping[str, Mapping[str, Sequence[int]]]]) -> None:
    """Figure 2 of the MVSO report. `coverage` holds ANPs and photos by source, language and pool."""
    figure = Figure(figsize=(11, 3.2 * len(coverage)), layout="constrained")
    for row, (source, languages) in zip(figure.subplots(len(coverage), 2, squeeze=False), coverage.items()):
        for column, (axes, unit) in enumerate(zip(row, ("ANPs", "photos"))):
            for shift, pool in ((-0.2, "hybrid"), (0.2, "tag")):
                counts = [pools.get(pool, (0, 0))[column] for pools in languages.values()]
                bars = axes.bar(np.arange(len(counts)) + shift, counts, 0.4, label=f"{pool} pool")
                axes.bar_label(bars, [f"{count:,}" for count in counts], fontsize=7)
            axes.set(title=f"{unit}: {source}", yticks=[], xlim=(-0.6, max(len(languages), 3) - 0.4))
            axes.set_xticks(range(len(languages)), languages, parse_math=False)
            axes.margins(y=0.1)
            axes.legend()
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with staged(path) as draft:
        figure.savefig(draft, format="png")
