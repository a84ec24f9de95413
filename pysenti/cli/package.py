from __future__ import annotations

from pathlib import Path

import click

from pysenti.cli.options import EXISTING_FOLDER


@click.command("package")
@click.argument("run", type=EXISTING_FOLDER)
def command(run: Path) -> None:
    """Make RUN/model from a run's last snapshot."""
    from pysenti.experiments.finish import package_run

    package_run(run)
