"""Labels that no bank should put on a photo of a person."""

from __future__ import annotations

from pysenti.detection.names import anp_name

WORDS = {"sexy": "sexualises a person", "nude": "sexualises a person", "naked": "sexualises a person"}


def left_out(label: str, language: str = "english") -> str | None:
    """Why the label is left out of a bank, or None if it may stay."""
    return next((WORDS[word] for word in anp_name(label).split("_") if word in WORDS), None)
