"""`--encoding`, for every command that reads users' text."""

from __future__ import annotations

import codecs
import os
from typing import Callable

import click


def option(expose_value: bool) -> Callable:
    return click.option(
        "--encoding",
        metavar="NAME",
        is_eager=True,  # other options' callbacks read files
        expose_value=expose_value,
        callback=_use_encoding,
        help="Of text files that are not UTF-8, UTF-16 or Windows-1252, such as gbk or cp1251.",
    )


def _use_encoding(context: click.Context, parameter: click.Parameter, name: str | None) -> None:
    """Through the environment it reaches every reader, also in worker processes, until the command ends."""
    if name is None:
        return
    from pysenti.base.text_files import ENCODING_VARIABLE

    try:
        codecs.lookup(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not the name of an encoding") from None
    before = os.environ.get(ENCODING_VARIABLE, "")
    os.environ[ENCODING_VARIABLE] = name
    context.call_on_close(lambda: os.environ.update({ENCODING_VARIABLE: before}))


encoding_option = option(expose_value=False)
