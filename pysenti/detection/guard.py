"""Labels that no bank should put on a photo of a person. words/guard.txt has the words and explains them."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from pysenti.base.text_files import read_list
from pysenti.detection.names import LANGUAGES, language_name

REASONS = {
    "sex": "sexualises a person",
    "insult": "insults a person",
    "illness": "diagnoses a person",
    "origin": "guesses at ethnicity or religion",
}
# Nouns that a photo of a person must not get by mistake.
INSULTS_IF_WRONG = {"gorilla", "chimpanzee", "monkey", "orangutan", "pig", "piglet"}
INSULTS_IF_WRONG |= {"corpse", "monster", "zombie", "demon"}
NEVER = "(?!)"
# Letters with two spellings that Unicode does not relate: Turkish i, and Persian's and Arabic's k and y.
SAME_LETTERS = str.maketrans("ıكيى", "iکیی")


def left_out(label: str, language: str = "english") -> str | None:
    """Why the label is left out of a bank, or None if it may stay. An unknown language is read as English."""
    language = language_name(language)
    harmless, fillers, rules = _rules(language if language in LANGUAGES else "english")
    text = harmless.sub("-", " ".join(re.findall(r"[^\W_]+", _folded(label))))
    readings = {text, " ".join(fillers.sub("", text).split())}
    return next((REASONS[kind] for kind, rule in rules.items() if any(map(rule.search, readings))), None)


def _folded(text: str) -> str:
    """Without capitals and accents, which tags often lack."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).translate(SAME_LETTERS)


@lru_cache(maxsize=None)
def _rules(language: str) -> tuple[re.Pattern[str], re.Pattern[str], dict[str, re.Pattern[str]]]:
    lists = _word_lists(language)
    gap, start, end = (" ?", "", "") if language == "chinese" else (" ", r"\b", r"\b")

    def any_of(*names: str) -> str:
        words = sorted((word for name in names for word in lists[name]), key=len, reverse=True)
        return "|".join(words).replace("_", gap).replace("*", r"\w*") or NEVER

    def words(*names: str) -> str:
        return f"{start}(?:{any_of('prefix')})?(?:{any_of(*names)})(?:{any_of('ending')})?{end}"

    def beside(first: str, second: str) -> str:
        return f"{first}{gap}{second}|{second}{gap}{first}"

    rules = {
        kind: "|".join(
            [
                words(f"{kind} always"),
                f"^{words(f'{kind} alone')}$",
                beside(words(f"{kind} alone", f"{kind} body"), words("person", "body")),
                beside(words(f"{kind} person"), words("person")),
            ]
        )
        for kind in REASONS
    }
    compiled = {kind: re.compile(rule) for kind, rule in rules.items()}
    return re.compile(words("harmless")), re.compile(words("filler")), compiled


def _word_lists(language: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = defaultdict(list)
    section = ""
    for line in read_list(Path(__file__).with_name("words") / "guard.txt", "utf-8"):
        if line.startswith("["):
            section = line.strip("[]")
        elif section in (language, "all") and not line.startswith("#"):
            name, _, words = line.partition(":")
            lists[name] += _folded(words).split()
    return lists
