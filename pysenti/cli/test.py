from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.caffe_flags import measuring_flags


@click.command("test")
@measuring_flags
def command(
    model: Path, iterations: int, weights: list[Path], stage: list[str], level: int | None, **engine: Any
) -> None:
    """Score a net on its test data, as `caffe test` does."""
    from pysenti.engines import choose_engine
    from pysenti.formats.schema import TEST
    from pysenti.training.measuring import open_network

    if not weights:
        raise click.UsageError("scoring a net needs its -weights")
    choose_engine(**engine).test(open_network(model, weights, TEST, stage, level), iterations)
