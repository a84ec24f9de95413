"""Rebuild data_tools/labels/words/wordnet_*.txt from the folder of WordNet 3.0's database files."""

from __future__ import annotations

import re
import textwrap
from collections import Counter, defaultdict
from pathlib import Path
from typing import Iterable, Iterator

import click

from pysenti.base.files import write_text
from pysenti.base.text_files import read_list, read_text
from pysenti.captioning.lexicon import scored_adjectives

WORDS = Path(__file__).resolve().parent.parent / "data_tools" / "labels" / "words"
PARTS_OF_SPEECH = {"1": "noun", "2": "verb", "3": "adjective", "4": "adverb", "5": "adjective"}
MIN_USES = 5  # fewer tagged uses say little about a word


def tagged_uses(wordnet: Path) -> dict[str, Counter[str]]:
    """How often each word is each part of speech in WordNet's tagged texts."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for line in read_list(wordnet / "index.sense"):
        key, _, _, count = line.split()
        word, _, sense = key.partition("%")
        uses[word][PARTS_OF_SPEECH[sense[0]]] += int(count)
    return dict(uses)


def inflections(adjective: str) -> Iterator[tuple[str, str]]:
    """Spellings that its adverb, comparative and superlative may have."""
    stem = re.sub(r"(?<=[^aeiou])y$", "i", adjective)
    for adverb in (f"{adjective}ly", f"{stem}ly", re.sub("(?<=l)[el]$", "y", adjective), f"{adjective}ally"):
        if adverb != adjective and (adverb != f"{adjective}ally" or adjective.endswith("ic")):
            yield adverb, "adverb"
    syllables = len(re.findall("[aeiouy]+", re.sub("e$", "", adjective)))
    if syllables == 1 or (syllables <= 3 and stem != adjective) or re.fullmatch(r".{3,4}(le|ow)", adjective):
        stem = re.sub("e$", "", re.sub(r"^([^aeiou]+[aeiou]([^aeiouwxy]))$", r"\1\2", stem))
        yield from ((f"{stem}er", "comparative"), (f"{stem}est", "superlative"))


def is_inflection(form: str, kind: str, uses: dict[str, Counter[str]]) -> bool:
    parts = uses.get(form, Counter())
    if kind == "adverb":
        return "adverb" in parts and parts["adverb"] >= parts["adjective"]
    return not parts["noun"] and not parts["verb"]  # not "stranger" or "forest"


def other_uses(word: str, uses: dict[str, Counter[str]], verb_of: dict[str, str]) -> int:
    """A participle is often its verb. One in -ing is left to the filter of motion terms."""
    verbs = [verb_of.get(word, word), *([word[:-2], word[:-1]] if word.endswith("ed") else [])]
    parts = uses.get(word, Counter())
    return parts["noun"] + parts["adverb"] + max(uses.get(verb, Counter())["verb"] for verb in verbs)


def wrapped(words: Iterable[str]) -> list[str]:
    return textwrap.wrap(" ".join(sorted(words)), 110)


@click.command(help=__doc__)
@click.argument("wordnet", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(wordnet: Path) -> None:
    uses = tagged_uses(wordnet)
    verb_of = {line.split()[0]: line.split()[1] for line in read_list(wordnet / "verb.exc")}
    terms = {word for word in scored_adjectives() if word.isalpha()}
    adjectives = terms | {word for word in uses if word.isalpha() and uses[word]["adjective"]}
    dual = {
        word
        for word in adjectives
        if not word.endswith("ing")
        and other_uses(word, uses, verb_of) >= max(MIN_USES, uses.get(word, Counter())["adjective"])
    }
    forms = {
        form: f"{form} {term} {kind}"
        for term in sorted(terms, key=lambda term: (uses.get(term, Counter())["adjective"], term))
        for form, kind in inflections(term)
        if is_inflection(form, kind, uses)
    }
    lists = {
        "adjectives": ("Common adjectives that are no sentiment terms", wrapped(adjectives - terms - dual)),
        "dual": ("Terms that are another part of speech at least half of the time", wrapped(dual & terms)),
        "inflections": ("A form, its term and its kind", sorted(forms.values())),
    }
    for name, (title, lines) in lists.items():
        credit = "# Made by scripts/build_wordnet_lists.py from WordNet 3.0; see wordnet_licence.txt."
        write_text(WORDS / f"wordnet_{name}.txt", "\n".join([f"# {title}.", credit, *lines, ""]))
    write_text(WORDS / "wordnet_licence.txt", re.sub(r" +\n", "\n", read_text(wordnet / "LICENSE")))


if __name__ == "__main__":
    main()
