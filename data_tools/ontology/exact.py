"""Exact matching: ANPs with the same English translation make a group."""

from __future__ import annotations

from pathlib import Path
from typing import Container, Mapping, Sequence

from data_tools.ontology.groups import Member
from pysenti.base.errors import PysentiError
from pysenti.base.tables import read_table
from pysenti.detection.names import LANGUAGES, NOUN_FIRST, anp_name

COLUMNS = {"language": ("lang",), "anp": ("word", "text", "original"), "english": ("translation",)}


def read_translations(path: Path, encoding: str | None = None) -> dict[tuple[str, str], str]:
    """By language and text. A row with no language holds for every language."""
    translations: dict[tuple[str, str], str] = {}
    for line, (language, text, english) in read_table(
        path, COLUMNS, optional=["language"], encoding=encoding
    ):
        key, english = (language.lower(), anp_name(text)), anp_name(english)
        if key[0] not in ("", *LANGUAGES):
            raise PysentiError(f"{path}, line {line}: {language[:40]!r} is not one of {', '.join(LANGUAGES)}")
        if english and translations.setdefault(key, english) != english:
            raise PysentiError(
                f"{path}, line {line}: {text!r} is already translated as {translations[key]!r}"
            )
    if not translations:
        raise PysentiError(f"{path}: no translations in it")
    return translations


def match_exactly(
    anps: Sequence[tuple[str, str]], translations: Mapping[tuple[str, str], str]
) -> list[Member]:
    known = {name for language, name in anps if language == "english"} | set(translations.values())
    return [
        Member(_in_english(language, name, translations, known), language, name) for language, name in anps
    ]


def _in_english(
    language: str, name: str, translations: Mapping[tuple[str, str], str], known: Container[str]
) -> str:
    def translated(text: str) -> str:
        return translations.get((language, text)) or translations.get(("", text), "")

    if language == "english":
        return name
    if whole := translated(name):
        return whole
    words = [translated(word) for word in name.split("_")]
    if not all(words):
        return ""
    if language not in NOUN_FIRST:
        return "_".join(words)
    # Italian has both "casa vecchia" and "vecchia casa".
    usual, as_written = "_".join(reversed(words)), "_".join(words)
    return as_written if as_written in known and usual not in known else usual
