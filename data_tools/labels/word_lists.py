"""The filters' word lists, which are the files in words/."""

from __future__ import annotations

from pathlib import Path

from pysenti.captioning.lexicon import word_rows, word_set

FOLDER = Path(__file__).with_name("words")


def words_of(name: str) -> frozenset[str]:
    return word_set(FOLDER / f"{name}.txt")


def rows_of(name: str) -> list[list[str]]:
    return word_rows(FOLDER / f"{name}.txt")
