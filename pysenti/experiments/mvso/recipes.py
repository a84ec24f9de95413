"""The report's three ways to train a bank: sections 3 and 4.2. solvers/anp_NAME.prototxt has the rest."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    pool: str
    true_mean: bool  # of the training photos, and not ILSVRC's
    plateaus: bool  # whether the rate falls when the training loss stalls


RECIPES = {
    "caffenet": Recipe("hybrid", true_mean=False, plateaus=True),
    "inception": Recipe("hybrid", true_mean=True, plateaus=False),
    "tagpool": Recipe("tag", true_mean=True, plateaus=True),
}
HEADS = ("loss1", "loss2", "loss3")  # Inception's two auxiliary heads and its main one
BEST_HEAD = "best"
