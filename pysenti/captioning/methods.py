"""The ways to insert a term, and the five systems that section 5.1 of Shin et al. compares."""

from __future__ import annotations

from dataclasses import dataclass

INSERTIONS = ("fluent", "paper", "bigram", "none")
POLARITIES = ("positive", "negative")


@dataclass(frozen=True)
class System:
    title: str
    insert: str
    second_model: str | None = None  # the make variable that names its second network


SYSTEMS = {
    "imagenet": System("ImageNet", "none"),
    "imagenet+": System("ImageNet+", "paper"),
    "bigram": System("Bigram", "bigram"),
    "style": System("Style", "paper", "STYLE_MODEL"),
    "sentiment": System("Sentiment", "paper", "SENTIMENT_MODEL"),
}
