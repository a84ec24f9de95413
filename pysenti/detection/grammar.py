"""Joining a translated adjective to its noun. docs/pairs.md describes how the lists in words/ write them."""

from __future__ import annotations

import re
from typing import Callable

from pysenti.detection.names import NOUN_FIRST

# A noun's gender, with "p" for a plural. German's plural has none.
GENDERS = ("m", "f", "mp", "fp", "n", "p")
FRENCH_VOWEL = re.compile("[aeiouâéèêîœ]|h[oô]")  # and the silent h of hôtel, hôpital and homme
FRENCH_FEMININE = {
    "eux": "euse",
    "eur": "euse",
    "if": "ive",
    "er": "ère",
    "el": "elle",
    "en": "enne",
    "on": "onne",
    "et": "ette",
    "e": "e",
    "": "e",
}
GERMAN_ENDINGS = {"m": "er", "f": "e", "n": "es", "p": "e"}  # the strong ones, as no article precedes


def agreeing(entry: str, noun: str, gender: str, language: str) -> str:
    """The form that an adjective's entry takes with this noun."""
    text = entry.lstrip("<>=")
    if "/" in text:
        forms = text.split("/")
        before_vowel = len(forms) == 5 and gender == "m" and FRENCH_VOWEL.match(noun)
        return forms[4 if before_vowel else GENDERS.index(gender)]
    if language == "chinese" or ("*" not in text and re.search("[>= ']", entry)):
        return text
    words = text.split() if "*" in text else [f"{text}*"]
    return " ".join(INFLECT[language](word[:-1], gender) if word[-1] == "*" else word for word in words)


def comes_first(entry: str, language: str) -> bool:
    return entry[0] == "<" or (entry[0] != ">" and language not in NOUN_FIRST)


def _spanish(word: str, gender: str) -> str:
    stem = re.sub("ón$", "on", word)
    if "f" in gender and re.search("(o|ón|or)$", word):
        word = stem = f"{re.sub('o$', '', stem)}a"
    if "p" not in gender:
        return word
    return f"{word}s" if word[-1] in "aeo" else f"{re.sub('z$', 'c', stem)}es"


def _italian(word: str, gender: str) -> str:
    stem = word[:-1]
    if gender == "m" or (gender == "f" and word[-1] != "o"):
        return word
    if gender == "f" or word[-1] != "o":
        return stem + ("a" if gender == "f" else "i")
    if stem[-1] in "cg" and not (gender == "mp" and word.endswith("ico")):
        stem += "h"  # bianchi and larghe keep their hard sound; classici does not
    if gender == "mp":
        return f"{stem.rstrip('i')}i"
    return re.sub("(?<=[^aeiou][cg])i$", "", stem) + "e"  # lisce, but grigie


def _french(word: str, gender: str) -> str:
    if "f" in gender:
        ending = next(ending for ending in FRENCH_FEMININE if word.endswith(ending))
        word = word[: len(word) - len(ending)] + FRENCH_FEMININE[ending]
    if "p" not in gender or word[-1] in "sx":
        return word
    return f"{word[:-1]}ux" if word.endswith("al") else f"{word}s"


def _german(word: str, gender: str) -> str:
    return re.sub("e$", "", re.sub("el$", "l", word)) + GERMAN_ENDINGS[gender]


INFLECT: dict[str, Callable[[str, str], str]] = {
    "spanish": _spanish,
    "italian": _italian,
    "french": _french,
    "german": _german,
}
