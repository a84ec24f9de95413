"""How MVSO spells its ANPs and its languages."""

from __future__ import annotations

import unicodedata

# The six with detector banks come first, in the order of the report's tables.
LANGUAGES = (
    *("english", "spanish", "italian", "french", "german", "chinese"),
    *("arabic", "dutch", "persian", "polish", "russian", "turkish"),
)
CODES = ("en", "es", "it", "fr", "de", "zh", "ar", "nl", "fa", "pl", "ru", "tr")
LANGUAGE_CODES = dict(zip(LANGUAGES, CODES))
NOUN_FIRST = frozenset({"spanish", "italian", "french", "arabic", "persian"})  # as a rule


def anp_name(text: str) -> str:
    """One spelling for "Old House", "old_house" and the accents that macOS stores apart."""
    return "_".join(unicodedata.normalize("NFC", text.lower()).replace("_", " ").split())


def language_name(text: str) -> str:
    """MVSO's name for "Spanish" or "es". Another language keeps its own."""
    return dict(zip(CODES, LANGUAGES)).get(anp_name(text), anp_name(text))
