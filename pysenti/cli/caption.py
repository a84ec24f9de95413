from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.captioning.methods import INSERTIONS
from pysenti.cli.options import photo_options, result_options

COLUMNS = ["image", "caption", "factual", "term", "noun", "polarity", "error"]


@click.command("caption")
@photo_options
@click.option(
    "--insert", type=click.Choice(INSERTIONS), help="How the term is chosen. By default, the model's way."
)
@click.option("--beam", type=click.IntRange(1, 100), help="The beam's width; 1 is greedy. By default, 3.")
@result_options
def command(
    paths: tuple[str, ...],
    model: Path | None,
    engine: str | None,
    gpu: str | None,
    precision: str,
    insert: str | None,
    beam: int | None,
    out: Path | None,
    **output: Any,
) -> None:
    """Caption photos with a sentiment term.

    PATH is a photo, a folder (searched to any depth) or a list file.
    """
    from pysenti import Captioner
    from pysenti.cli.output import deliver
    from pysenti.files import fingerprint
    from pysenti.photo_lists import photo_paths
    from pysenti.result_file import ResultFile

    photos = photo_paths(paths)
    captioner = Captioner.load(model, engine, gpu, precision)
    insert, beam = insert or captioner.default_insert, beam or captioner.default_beam
    settings = fingerprint(captioner.model.fingerprint(), captioner.engine.numerics, insert, beam)
    deliver(
        photos,
        lambda pending: captioner.stream(pending, insert, beam),
        lambda result: result["caption"],
        title="Captions",
        file=ResultFile(out, settings, COLUMNS, dict) if out else None,
        **output,
    )
