from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.encoding import encoding_option
from pysenti.cli.options import EXISTING_FILE, EXISTING_FOLDER, FOLDER


@click.command("bank")
@click.argument("labels", type=EXISTING_FILE)
@click.argument("out", type=FOLDER)
@click.option(
    "--language", metavar="NAME", help="That of the labels. By default English, or that of an MVSO file."
)
@click.option(
    "--scores", type=EXISTING_FOLDER, help="A folder with MVSO's score files, to take feelings from."
)
@click.option("--keep-all", is_flag=True, help="Also keep labels that sexualise, insult or profile people.")
@click.option("--overwrite", is_flag=True, help="Replace a model folder that is already there.")
@encoding_option
def command(
    labels: Path, out: Path, language: str | None, scores: Path | None, keep_all: bool, overwrite: bool
) -> None:
    """Make a detector bank from words alone.

    LABELS has one label a line, or is one of MVSO's label or score files. OUT becomes a model folder.
    """
    from pysenti.detection.word_bank import build_word_bank

    count = build_word_bank(labels, out, language, scores, keep_all, overwrite)
    click.echo(f"Wrote {out}: a bank of {count:,} labels")
