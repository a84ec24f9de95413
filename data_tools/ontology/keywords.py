"""Plutchik's 24 emotion keywords, and which of them a photo has."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Sequence

import regex  # unlike those of `re`, its words take in combining marks

from data_tools.ontology.metadata import Photo
from pysenti.base.class_lists import without_title
from pysenti.base.errors import PysentiError
from pysenti.base.text_files import read_list
from pysenti.captioning.lexicon import word_rows
from pysenti.detection.names import anp_name
from pysenti.detection.scores import EMOTIONS

KEYWORDS_FILE = Path(__file__).with_name("words") / "emotion_keywords.txt"


def emotion_keywords(language: str) -> list[str]:
    """In the order of EMOTIONS."""
    (row,) = (row for row in word_rows(KEYWORDS_FILE) if row[0] == language)
    return [keyword.replace("_", " ") for keyword in row[1:]]


def read_keywords(path: Path) -> list[str]:
    keywords = without_title(read_list(path), len(EMOTIONS), path)
    if len(keywords) != len(EMOTIONS):
        raise PysentiError(
            f"{path}: {len(keywords)} lines, where each of the {len(EMOTIONS)} emotions needs one; "
            "`pysenti-data ontology keywords english` shows their order"
        )
    return keywords


class EmotionSpotter:
    def __init__(self, keywords: Sequence[str], spaced: bool, spelling: Callable[[str], str] = str) -> None:
        """`spaced` says whether the language puts spaces between words."""
        self._spelling = spelling
        self._bits: dict[str, int] = {}
        for place, keyword in enumerate(map(self._plain, keywords)):
            self._bits[keyword] = self._bits.get(keyword, 0) | 1 << place
        any_keyword = "|".join(map(regex.escape, sorted(self._bits, key=len, reverse=True)))
        self._pattern = regex.compile(rf"\b(?:{any_keyword})\b" if spaced else any_keyword)

    def _plain(self, text: str) -> str:
        return self._spelling(anp_name(text).replace("\ufe0f", " ").replace("_", " "))

    def __call__(self, photo: Photo) -> int:
        """A bit for each emotion whose keyword found the photo, or stands in its text or tags."""
        text = self._plain(" | ".join([photo.keyword, photo.title, photo.description, *photo.tags]))
        return sum({self._bits[keyword] for keyword in self._pattern.findall(text)})
