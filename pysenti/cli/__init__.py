"""The `pysenti` command."""

import click

from pysenti import __version__
from pysenti.cli.group import Commands

NAMES = [
    *("describe", "search", "caption", "detect", "features", "score"),
    *("train", "test", "time", "export"),
    *("package", "evaluate", "sift", "table", "compare", "polarity", "study"),
    "doctor",
]

main = click.version_option(__version__, prog_name="pysenti")(
    Commands(__name__, NAMES, "Say what photos show and how they feel; train and run Caffe nets.")
)
