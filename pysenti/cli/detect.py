from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.options import photo_options, result_options


@click.command("detect")
@click.option("--top", type=click.IntRange(1), default=5, show_default=True, help="Labels a photo.")
@photo_options
@result_options
def command(
    top: int,
    paths: tuple[str, ...],
    model: Path | None,
    engine: str | None,
    gpu: str | None,
    precision: str,
    out: Path | None,
    **output: Any,
) -> None:
    """Give photos their most probable labels.

    The shipped model gives a sentiment from -1 to 1, and the terms that fit the photo best.
    PATH is a photo, a folder (searched to any depth) or a list file.
    """
    from pysenti import Detector
    from pysenti.cli.output import deliver
    from pysenti.files import fingerprint
    from pysenti.photo_lists import photo_paths
    from pysenti.result_file import ResultFile

    photos = photo_paths(paths)
    detector = Detector.load(model, engine, gpu, precision)
    settings = fingerprint(detector.model.fingerprint(), detector.engine.numerics, top)
    ranks = range(1, min(top, len(detector.labels)) + 1)
    ranked = (f"{key}{rank}" for rank in ranks for key in ("label", "score"))
    columns = ["image", *(["sentiment"] if detector.knows_sentiment else []), *ranked, "error"]
    file = ResultFile(out, settings, columns, _cells) if out else None
    deliver(
        photos, lambda pending: detector.stream(pending, top), _as_text, title="Labels", file=file, **output
    )


def _as_text(result: dict) -> str:
    sentiment = [f"sentiment {result['sentiment']:+.2f}"] if "sentiment" in result else []
    return "\t".join([*sentiment, *(f"{label['label']} {label['score']:.3f}" for label in result["labels"])])


def _cells(result: dict) -> dict:
    ranked = enumerate(result.get("labels", []), start=1)
    return {**result, **{f"{key}{rank}": value for rank, label in ranked for key, value in label.items()}}
