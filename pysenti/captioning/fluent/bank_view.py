"""What the shipped bank sees in a photo, looked up by the nouns of a sentence."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Mapping

import numpy as np

from pysenti.captioning.fluent.choice import Feeling
from pysenti.captioning.fluent.words import UNKNOWN, classes_by_word, listed_nouns, singular_forms
from pysenti.detection import ontology
from pysenti.detection.bank import Bank
from pysenti.detection.ontology import Noun
from pysenti.engines import Engine
from pysenti.models.folder import SCORE_BLOB, SHIPPED_BANK, ModelFolder

TINY = 1e-30
BEST_NOUNS = 5


@dataclass(frozen=True, eq=False)
class BankView:
    """Of one photo."""

    feeling: Feeling
    nouns: np.ndarray  # the probability of each of the bank's nouns
    pairs: np.ndarray  # and of each of its pairs
    bank: ShippedBank

    def share(self, noun: Noun) -> float:
        return float(self.nouns[self.bank.numbers[noun.word]]) if noun.word in self.bank.numbers else 0.0

    def category_share(self, category: str) -> float:
        return float(self.nouns[self.bank.members[category]].sum())

    @property
    def leaning(self) -> float:
        """From -1 to 1: how people feel about the subjects that the bank sees, in any photo."""
        return float(self.nouns @ self.bank.leanings)

    @cached_property
    def best_nouns(self) -> list[Noun]:
        return [self.bank.nouns[number] for number in np.argsort(-self.nouns, kind="stable")[:BEST_NOUNS]]

    def adjectives(self, noun: Noun) -> dict[str, float]:
        """The probability of each, given the noun."""
        classes = self.bank.classes.get(noun.word, {})
        joint = self.pairs[list(classes.values())].astype(float) + TINY
        return dict(zip(classes, (joint / joint.sum()).tolist()))


class ShippedBank:
    def __init__(self, engine: Engine) -> None:
        bank = Bank.open(ModelFolder.open(SHIPPED_BANK))
        self._head, self._starts = bank.load(engine), bank.noun_starts
        self.classes: dict[str, dict[str, int]] = {}  # by noun, and then by adjective
        for number, pair in enumerate(map(bank.words.__getitem__, bank.labels)):
            self.classes.setdefault(pair["noun"], {})[pair["adjective"]] = number
        listed = {noun.word: noun for noun in ontology.nouns()}
        self.nouns = [listed.get(word, Noun(word, UNKNOWN, "count", (), word)) for word in self.classes]
        self.numbers = {word: number for number, word in enumerate(self.classes)}
        categories = np.array([noun.category for noun in self.nouns])
        self.members = {str(name): np.flatnonzero(categories == name) for name in set(categories)}
        self.leanings = np.array(list(map(leaning_of, self.nouns)), np.float32)

    def views(self, features: np.ndarray) -> list[BankView]:
        blobs = self._head(features)
        nouns = np.add.reduceat(blobs[SCORE_BLOB], np.asarray(self._starts), axis=1)
        feelings = map(Feeling, blobs["sentiment"].ravel().tolist(), blobs["arousal"].ravel().tolist())
        return [BankView(*own, self) for own in zip(feelings, nouns, blobs[SCORE_BLOB])]


@lru_cache(maxsize=1 << 14)
def bank_noun(word: str) -> Noun | None:
    """For a noun of a caption, in either number. "_" joins the words of a compound."""
    return next((_by_word()[form] for form in (word, *singular_forms(word)) if form in _by_word()), None)


@lru_cache(maxsize=1)
def all_listed_nouns() -> Mapping[str, frozenset[str]]:
    """The kinds of words/nouns.txt, and for the bank's other nouns their categories."""
    listed = {word: frozenset({noun.category}) for word, noun in _by_word().items()}
    listed.update(listed_nouns())
    for word, noun in _by_word().items():
        if noun.article == "mass":
            listed[word] |= {"mass"}
    return listed


@lru_cache(maxsize=1)
def _by_word() -> Mapping[str, Noun]:
    own = {_key(noun): noun for noun in ontology.nouns()}
    singulars = {
        word[:-1]: noun
        for word, noun in own.items()
        if noun.article == "plural" and word[:-1] in listed_nouns()
    }
    synonyms = {
        word: own[min(names)] for word, names in classes_by_word("synonyms.txt").items() if min(names) in own
    }
    return {**singulars, **synonyms, **own}


def leaning_of(noun: Noun) -> int:
    """1 if people like it, -1 if they dislike it, and otherwise 0."""
    listed = classes_by_word("leanings.txt")
    own = listed.get(_key(noun)) or listed.get(noun.category.upper(), frozenset())
    return ("positive" in own) - ("negative" in own)


def _key(noun: Noun) -> str:
    return noun.word.replace(" ", "_")
