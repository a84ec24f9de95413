"""The `pysenti` command."""

import click

from pysenti import __version__
from pysenti.cli.group import Commands

NAMES = [
    *("caption", "detect", "features", "score"),
    *("train", "test", "time", "export"),
    *("package", "evaluate", "sift", "table", "study"),
    "doctor",
]

main = click.version_option(__version__, prog_name="pysenti")(
    Commands(__name__, NAMES, "Caption photos with a sentiment term; train and run Caffe nets.")
)
