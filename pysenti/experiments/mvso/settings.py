"""A bank's settings."""

from __future__ import annotations

from dataclasses import dataclass

from pysenti.experiments.recipe import Settings

SCRATCH, ILSVRC = "scratch", "ilsvrc"  # what `weights` may be besides a file


@dataclass(frozen=True)
class BankSettings(Settings):
    """None stands for the recipe's own value. The run records the one that it used."""

    bank: str = "caffenet"
    language: str = "english"
    head: str | None = None
    hierarchy: float = 0.0
    batch: int | None = None
    rate: float | None = None
    plateau_window: int | None = None  # 0 for no plateau rule
