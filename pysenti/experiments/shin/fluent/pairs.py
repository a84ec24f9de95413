"""How readily people put each term in front of each noun, learned from sentences and lists of pairs."""

from __future__ import annotations

import csv
import re
from collections import Counter
from pathlib import Path
from typing import Any, Collection, Iterable, Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_text
from pysenti.base.tables import csv_text
from pysenti.base.text_files import read_json, read_lines
from pysenti.captioning.fluent.phrases import noun_phrases
from pysenti.captioning.fluent.words import UNKNOWN, Nouns, listed_nouns, terms
from pysenti.models.folder import SHIPPED

PAIRS_FILE = "term_pairs.csv"  # in the shipped captioner, for `make fluent` with no PAIRS
SENTENCE_KEYS = ("raw", "caption", "captions")  # SentiCap's, COCO's, and those of our dataset.json
KIND_PRIOR = 1.0  # uses granted to every term, for each kind
NOUN_PRIOR = 10.0  # uses granted to a noun, shared among the terms as in its kind


def count_pairs(path: Path, nouns: Collection[str], encoding: str | None = None) -> Counter[tuple[str, str]]:
    """(term, noun) in a JSON file of captions, or in any text with a sentence or a pair on each line."""
    if path.suffix.lower() == ".json":
        texts: Iterable[str] = _sentences(read_json(path, encoding))
    else:
        texts = (line for _, line in read_lines(path, encoding))
    known = Nouns(nouns)
    counts = Counter(pair for text in texts for pair in _pairs_in(text, known))
    if not counts:
        raise PysentiError(f"{path}: it has no term in front of a noun, such as 'happy dog' or 'happy_dog'")
    return counts


def pair_table(sources: Sequence[Counter[tuple[str, str]]]) -> tuple[list[str], list[str], np.ndarray]:
    """Rows, terms, and the log of how much likelier than an even choice each term is for each row.

    A source counts the square root of its uses, so that no crowd's favourite word drowns the rest. A noun
    backs off to its kind, which also has a row of its own, for nouns that no source has.
    """
    words, kinds = list(terms()), Nouns().kinds
    uses: dict[str, np.ndarray] = {}
    for source in sources:
        for (term, noun), count in source.items():
            uses.setdefault(noun, np.zeros(len(words)))[words.index(term)] += count**0.5
    rows = {}
    for kind in sorted({UNKNOWN}.union(*map(kinds, listed_nouns()), *(t.kinds for t in terms().values()))):
        members = [noun for noun in sorted(uses) if min(kinds(noun), default=UNKNOWN) == kind]
        of_kind = np.sqrt(sum((uses[noun] for noun in members), np.full(len(words), KIND_PRIOR)))
        rows[f"<{kind}>"] = of_kind / of_kind.mean()
        for noun in members:
            smoothed = uses[noun] + NOUN_PRIOR * of_kind / of_kind.sum()
            rows[noun] = smoothed / smoothed.mean()
    return list(rows), words, np.log(np.stack(list(rows.values())))


def write_pair_table(path: Path, rows: Sequence[str], words: Sequence[str], scores: np.ndarray) -> None:
    cells = ([row, *(round(float(score), 2) for score in own)] for row, own in zip(rows, scores))
    write_text(path, csv_text([["noun", *words], *cells]))


def shipped_pair_table() -> tuple[list[str], list[str], np.ndarray]:
    header, *rows = csv.reader((SHIPPED / PAIRS_FILE).read_text("utf-8").splitlines())
    return [row[0] for row in rows], header[1:], np.array([row[1:] for row in rows], float)


def _sentences(value: Any, wanted: bool = False) -> Iterator[str]:
    if isinstance(value, str) and wanted:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _sentences(item, wanted)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _sentences(item, key in SENTENCE_KEYS)


def _pairs_in(text: str, nouns: Nouns) -> Iterator[tuple[str, str]]:
    words = re.findall(r"[a-z]+(?:-[a-z]+)*|[.,;|\t]", text.lower())
    for place, word in enumerate(words):
        if word in terms():
            rest = [word if word[0].isalpha() else "and" for word in words[place + 1 : place + 6]]
            phrase = next(noun_phrases(rest, nouns), None)
            if phrase and phrase.start == 0:
                yield word, nouns.singular(phrase.noun)
