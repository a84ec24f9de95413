"""Options that several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import Callable

import click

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
    help="Only the banks in these languages, such as english,spanish.",
)


def _photo_options(*model_options: Callable) -> Callable:
    return together(
        click.argument("paths", nargs=-1, required=True, metavar="PATH..."),
        *model_options,
        engine_options,
        click.option("--overwrite", is_flag=True, help="Replace outputs that hold anything else."),
    )


photo_options = _photo_options(
    click.option("--model", type=EXISTING_FOLDER, help="A model folder. By default, the shipped model.")
)
bank_options = _photo_options(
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
result_options = together(
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line."),
    click.option(
        "--out",
        type=FILE,
        callback=ending_in(".jsonl", ".json", ".csv", ".parquet"),
        help="Stream results to a .csv, .jsonl or .parquet file. A rerun resumes it.",
    ),
    click.option("--html", type=FILE, callback=ending_in(".html", ".htm"), help="Write a gallery."),
)
