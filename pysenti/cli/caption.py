from __future__ import annotations

from os.path import abspath
from pathlib import Path
from typing import Any

import click

from pysenti.captioning.methods import INSERTIONS, POLARITIES
from pysenti.cli.options import EXISTING_FILE, photo_options, result_options

COLUMNS = ["image", "caption", "factual", "term", "noun", "polarity", "confidence", "error"]


@click.command("caption")
@photo_options
@click.option(
    "--insert", type=click.Choice(INSERTIONS), help="How the term is chosen. By default, the model's way."
)
@click.option(
    "--polarity", type=click.Choice(POLARITIES), help="Of a fluent term. By default, that of the photo."
)
@click.option(
    "--beam", type=click.IntRange(1, 100), help="The beam's width; 1 is greedy. By default, the model's."
)
@click.option(
    "--sentences", type=EXISTING_FILE, help="A table of image and caption. The terms go into these sentences."
)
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
    sentences: Path | None,
    out: Path | None,
    **output: Any,
) -> None:
    """Caption photos with a sentiment term.

    PATH is a photo, a folder (searched to any depth) or a list file.
    """
    if polarity and insert not in (None, "fluent"):
        raise click.UsageError("--polarity goes only with --insert fluent")

    if sentences and beam:
        raise click.UsageError("--beam does not go with --sentences, since nothing is searched for")

    from pysenti import Captioner
    from pysenti.analysis.old_outputs import caption_settings
    from pysenti.analysis.result_file import ResultFile
    from pysenti.base.errors import PysentiError
    from pysenti.base.files import file_sha256, fingerprint
    from pysenti.captioning.caption_files import sentences_of
    from pysenti.cli.launch import spread_over_gpus
    from pysenti.cli.output import deliver
    from pysenti.photos.finding import photo_paths

    photos = photo_paths(paths)
    given = dict(zip(map(abspath, photos), sentences_of(photos, sentences))) if sentences else {}
    if sentences and not any(given.values()):
        raise PysentiError(f"{sentences}: it has no sentence for any of these photos")
    captioner = Captioner.load(model, engine, gpu, precision)
    spread_over_gpus(captioner.engine)
    method, width = captioner.method_and_beam(insert, beam, polarity)
    file = None
    if out:
        how = (captioner.engine.numerics, method, width, polarity, sentences and file_sha256(sentences))
        old = None if sentences else lambda: caption_settings(captioner, method, width, polarity)
        file = ResultFile(out, fingerprint(captioner.fingerprint(), *how), COLUMNS, dict, old)
    deliver(
        photos,
        lambda pending: captioner.stream(
            pending, method, width, polarity, map(given.get, map(abspath, pending)) if given else None
        ),
        lambda result: result["caption"],
        title="Captions",
        file=file,
        **output,
    )
