from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.captioning.methods import INSERTIONS, POLARITIES
from pysenti.cli.options import photo_options, result_options

COLUMNS = ["image", "caption", "factual", "term", "noun", "polarity", "error"]


@click.command("caption")
@photo_options
@click.option(
    "--insert", type=click.Choice(INSERTIONS), help="How the term is chosen. By default, the model's way."
)
@click.option(
    "--polarity", type=click.Choice(POLARITIES), help="Of a fluent term. By default, that of the photo."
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
    polarity: str | None,
    beam: int | None,
    out: Path | None,
    **output: Any,
) -> None:
    """Caption photos with a sentiment term.

    PATH is a photo, a folder (searched to any depth) or a list file.
    """
    if polarity and insert not in (None, "fluent"):
        raise click.UsageError("--polarity goes only with --insert fluent")

    from pysenti import Captioner
    from pysenti.analysis.result_file import ResultFile
    from pysenti.base.files import fingerprint
    from pysenti.cli.output import deliver
    from pysenti.photos.finding import photo_paths

    photos = photo_paths(paths)
    captioner = Captioner.load(model, engine, gpu, precision)
    insert, beam = captioner.settle(insert, beam, polarity)
    settings = fingerprint(captioner.model.fingerprint(), captioner.engine.numerics, insert, beam, polarity)
    deliver(
        photos,
        lambda pending: captioner.stream(pending, insert, beam, polarity),
        lambda result: result["caption"],
        title="Captions",
        file=ResultFile(out, settings, COLUMNS, dict) if out else None,
        **output,
    )
