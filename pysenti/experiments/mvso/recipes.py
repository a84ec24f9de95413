"""The report's three ways to train a bank: sections 3 and 4.2."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    pool: str
    architecture: str  # names its net and its solver
    batch: int
    epochs: int
    true_mean: bool  # of the training photos, and not ILSVRC's


RECIPES = {
    "caffenet": Recipe("hybrid", "caffenet", batch=256, epochs=90, true_mean=False),
    "inception": Recipe("hybrid", "inception", batch=64, epochs=60, true_mean=True),
    "tagpool": Recipe("tag", "caffenet", batch=256, epochs=80, true_mean=True),
}
HEADS = ("loss1", "loss2", "loss3")  # Inception's two auxiliary heads and its main one
