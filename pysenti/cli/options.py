"""Options that several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

import click

from pysenti.cli.encoding import encoding_option
from pysenti.engines import ENGINES, PRECISIONS

FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)


def together(*decorators: Callable) -> Callable:
    def decorate(function: Callable) -> Callable:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def ending_in(*suffixes: str) -> Callable:
    """A check of an output's name, which also keeps a slip from overwriting a photo."""

    def check(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"the name must end in {' or '.join(suffixes)}")
        return path

    return check


device_options = together(
    click.option("--engine", type=click.Choice(ENGINES), help="By default caffe, where it can do the job."),
    click.option("-gpu", "--gpu", metavar="IDS", help="GPU ids with commas between, or 'all'."),
)
engine_options = together(
    device_options,
    click.option(
        "--precision",
        type=click.Choice(PRECISIONS),
        default="auto",
        help="auto is the quickest that keeps the accuracy here; fp32 gives Caffe's numbers.",
    ),
)
language_option = click.option(
    "--language",
    "languages",
    multiple=True,
    metavar="NAMES",
    help="The languages of the pairs, such as english,spanish.",
)


def path_options(*model_options: Callable) -> Callable:
    return together(
        click.argument("paths", nargs=-1, required=True, metavar="PATH..."),
        *model_options,
        engine_options,
        encoding_option,
        click.option("--overwrite", is_flag=True, help="Replace outputs that hold anything else."),
    )


photo_options = path_options(
    click.option("--model", type=EXISTING_FOLDER, help="A model folder. By default, the shipped model.")
)
bank_options = path_options(
    click.option(
        "--model",
        "models",
        type=EXISTING_PATH,
        multiple=True,
        metavar="DIR",
        help="A model folder, or a folder of released MVSO or DeepSentiBank files. Repeat it for more. "
        "By default, the shipped model.",
    ),
    language_option,
)
detector_options = together(
    click.option(
        "--top", type=click.IntRange(1), default=5, show_default=True, help="Labels a photo, from each model."
    ),
    bank_options,
    click.option(
        "--scores",
        type=EXISTING_FOLDER,
        help="The folder with MVSO's mvso_sentiment/ and ANP_emotion_scores/. By default, the model's.",
    ),
    click.option(
        "--labels", type=EXISTING_FILE, help="Score these labels, one a line, in place of a bank's."
    ),
    click.option(
        "--keep-all", is_flag=True, help="With --labels, also keep those that the guard leaves out."
    ),
)
table_name = ending_in(".csv", ".jsonl", ".json", ".parquet")
result_options = together(
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line."),
    click.option(
        "--out",
        type=FILE,
        callback=table_name,
        help="Save the results as .csv, .jsonl or .parquet. A rerun does only what is missing.",
    ),
    click.option(
        "--html", type=FILE, callback=ending_in(".html", ".htm"), help="Write a page with the photos in it."
    ),
)
