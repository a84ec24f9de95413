from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from pysenti.cli.options import detector_options, result_options


@click.command("detect")
@detector_options
@result_options
def command(
    paths: tuple[str, ...],
    models: tuple[Path, ...],
    top: int,
    as_json: bool,
    out: Path | None,
    html: Path | None,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Give photos their most probable labels.

    The shipped model gives adjective-noun pairs, a sentiment from -1 to 1, arousal and 24 emotions.
    PATH is a photo, a folder (searched to any depth) or a list file.
    """
    from pysenti import Detector
    from pysenti.analysis.detections import as_text, cells, columns
    from pysenti.analysis.old_outputs import detect_settings
    from pysenti.analysis.result_file import ResultFile
    from pysenti.cli.launch import spread_over_gpus
    from pysenti.cli.output import deliver
    from pysenti.photos.finding import photo_paths

    photos = photo_paths(paths)
    detector = Detector.load(models, **settings)
    spread_over_gpus(detector.engine)
    file, old_settings = None, partial(detect_settings, detector, top)
    if out:
        file = ResultFile(out, detector.fingerprint(top), columns(detector, top), cells, old_settings)
    deliver(
        photos,
        lambda pending: detector.stream(pending, top),
        as_text,
        title="Labels",
        as_json=as_json,
        file=file,
        overwrite=overwrite,
        html=html,
    )
