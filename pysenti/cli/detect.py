from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.options import EXISTING_FOLDER, bank_options, result_options


@click.command("detect")
@click.option(
    "--top", type=click.IntRange(1), default=5, show_default=True, help="Labels a photo, from each model."
)
@bank_options
@click.option(
    "--scores",
    type=EXISTING_FOLDER,
    help="The folder with MVSO's mvso_sentiment/ and ANP_emotion_scores/. By default, the model's.",
)
@result_options
def command(
    top: int,
    paths: tuple[str, ...],
    models: tuple[Path, ...],
    languages: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
    precision: str,
    scores: Path | None,
    out: Path | None,
    **output: Any,
) -> None:
    """Give photos their most probable labels.

    The shipped model gives a sentiment from -1 to 1, and the terms that fit the photo best.
    ANP banks with MVSO's score files give a sentiment and 24 emotions.
    PATH is a photo, a folder (searched to any depth) or a list file.
    """
    from pysenti import Detector
    from pysenti.analysis.detections import as_text, cells, columns
    from pysenti.analysis.result_file import ResultFile
    from pysenti.cli.output import deliver
    from pysenti.photos.finding import photo_paths

    photos = photo_paths(paths)
    detector = Detector.load(models, engine, gpu, precision, languages, scores)
    file = ResultFile(out, detector.fingerprint(top), columns(detector, top), cells) if out else None
    deliver(
        photos, lambda pending: detector.stream(pending, top), as_text, title="Labels", file=file, **output
    )
