"""The flags of the `caffe` program, which take one dash or two."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

import click

from pysenti.cli.options import EXISTING_FILE, engine_options, together


def flag(name: str, **settings: Any) -> Callable:
    return click.option(f"-{name}", f"--{name}", **settings)


def _split(context: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    return [part for part in text.split(",") if part]


def _files(context: click.Context, parameter: click.Parameter, text: str) -> list[Path]:
    names = [text] if Path(text).is_file() else _split(context, parameter, text)
    return [Path(EXISTING_FILE(name, parameter, context)) for name in names]


net_flags = together(
    flag("weights", default="", callback=_files, metavar="FILES", help="Caffemodels, with commas between."),
    flag(
        "stage", default="", callback=_split, metavar="NAMES", help="The net's stages, with commas between."
    ),
    flag("level", type=int, help="The net's level."),
    engine_options,
)
measuring_flags = together(
    flag("model", type=EXISTING_FILE, required=True, help="The net's prototxt."),
    flag("iterations", type=click.IntRange(1), default=50, show_default=True),
    net_flags,
)
