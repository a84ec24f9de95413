from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.caffe_flags import flag, measuring_flags


@click.command("time")
@flag("phase", type=click.Choice(["TRAIN", "TEST"]), default="TRAIN", show_default=True)
@measuring_flags
def command(
    phase: str,
    model: Path,
    iterations: int,
    weights: list[Path],
    stage: list[str],
    level: int | None,
    **engine: Any,
) -> None:
    """Time a net's forward and backward passes, as `caffe time` does."""
    from pysenti.engines import choose_engine
    from pysenti.formats import schema
    from pysenti.training.measuring import open_network

    number = getattr(schema, phase)
    choose_engine(**engine).benchmark(open_network(model, weights, number, stage, level), number, iterations)
