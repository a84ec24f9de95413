"""The adjective-noun pairs in a piece of text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from data_tools.ontology.clauses import clauses_of, is_heading
from data_tools.ontology.english import can_be_adjective, may_be_verb
from data_tools.ontology.frequencies import is_common, is_foreign, is_word
from data_tools.ontology.grammars import GRAMMARS
from data_tools.ontology.tagger import Odds, Tagger
from pysenti.captioning.lexicon import quantifiers, scored_adjectives, word_rows
from pysenti.detection.names import NOUN_FIRST, anp_name

WORDS = Path(__file__).with_name("words")
LATIN_WORD = re.compile(r"[a-zß-öø-ɏ]{3,}(?:-[a-zß-öø-ɏ]+)*")
CHINESE_WORD = re.compile(r"[\u3400-\u9fff]+")
ELISION = re.compile(r"(?<=[a-z]')(?=\w)", re.IGNORECASE)
LINKER = "的"  # may stand between a Chinese adjective and its noun
LONGEST_CHINESE_PAIR = 6  # characters
# The least probability of a pair. Tuned on the dev half of benchmarks/ontology.py.
ALONE = 0.3
IN_CONTEXT = 0.6
ARTICLES = {"a", "an", "the"}


@dataclass(frozen=True)
class Pair:
    adjective: str
    noun: str
    noun_first: bool = False

    @property
    def words(self) -> tuple[str, str]:
        return (self.noun, self.adjective) if self.noun_first else (self.adjective, self.noun)

    @property
    def name(self) -> str:
        return anp_name(" ".join(self.words))


@dataclass(frozen=True)
class Reading:
    pairs: tuple[Pair, ...]
    names: tuple[str, ...] = ()  # two capitalised words inside a sentence, spelled as ANPs are


def _listed(file: str, language: str) -> set[str]:
    return {word for row in word_rows(WORDS / file) if row[0] == language for word in row[1:]}


class PairFinder:
    def __init__(self, language: str) -> None:
        self.language = language
        self.code = GRAMMARS[language].code
        self.tagger = Tagger(language)
        self._not_adjectives = _listed("not_adjectives.txt", language)
        if language == "english":
            self._not_adjectives |= quantifiers()
        self._not_nouns = _listed("not_nouns.txt", language)

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """What each text holds. Many texts at once are much quicker than one at a time."""
        split = [clauses_of(text) for text in texts]
        found = self._read_clauses({clause for clauses in split for clause in clauses})
        readings = [[found[clause] for clause in clauses if clause in found] for clauses in split]
        return [
            Reading(
                tuple(pair for part in parts for pair in part.pairs),
                tuple(name for part in parts for name in part.names),
            )
            for parts in readings
        ]

    def _read_clauses(self, clauses: set[str]) -> dict[str, Reading]:
        alone: list[tuple[str, list[str]]] = []
        sentences: dict[str, list[str]] = {}
        for clause in sorted(clauses):
            words = self._words(clause)
            if self.language != "chinese" and is_foreign(words, self.code):
                continue
            ways = self._as_two_words(words)
            alone += [(clause, way) for way in ways]
            if not ways and len(words) > 2:
                sentences[clause] = words

        found = {}
        best: dict[str, float] = {}
        for (clause, words), odds in zip(alone, self.tagger.in_frames([words for _, words in alone])):
            for probability, pair in self._either_order(words, odds):
                if probability > best.get(clause, ALONE):
                    best[clause], found[clause] = probability, Reading((pair,))
        for (clause, words), odds in zip(sentences.items(), self.tagger.in_context(list(sentences.values()))):
            found[clause] = Reading(tuple(self._in_sentence(words, odds)), tuple(self._names(words)))
        return found

    def _words(self, clause: str) -> list[str]:
        if self.language == "chinese":
            return self.tagger.split(clause)
        # Unlike spaCy's tokeniser, this keeps "snow-covered" whole.
        words = ELISION.sub(" ", clause).split() if self.language in NOUN_FIRST else clause.split()
        if self.language == "english":
            words = [part for word in words for part in re.split(r"(?='s$)", word) if part]
        if is_heading(words) and (self.language != "german" or clause.isupper()):
            return [word.lower() for word in words]
        if self.language in NOUN_FIRST:  # or the first word of "Casa vieja en el campo" is taken for a name
            words[0] = words[0].lower()
        return words

    def _as_two_words(self, words: list[str]) -> list[list[str]]:
        """The ways in which a clause may be one pair and nothing else."""
        if self.language == "chinese":
            return self._chinese_halves(words)
        words = [word.lower() for word in words if not any(map(str.isdigit, word))]
        if len(words) != 2:
            return []
        return [[words[0], words[1].capitalize()] if self.language == "german" else words]

    def _chinese_halves(self, words: list[str]) -> list[list[str]]:
        """The segmenter often takes a short title for one word, so each cut is tried."""
        text = "".join(words)
        if len(text) > LONGEST_CHINESE_PAIR or LINKER in text or not CHINESE_WORD.fullmatch(text):
            return []
        if len(words) == 2:
            return [words]
        if is_common(self.tagger.simplified(text), self.code):  # 大学 is no "big study"
            return []
        halves = [[text[:cut], text[cut:]] for cut in (1, 2) if cut < len(text)]
        return [two for two in halves if all(is_common(self.tagger.simplified(w), self.code) for w in two)]

    def _either_order(self, words: Sequence[str], odds: Sequence[Odds]) -> Iterator[tuple[float, Pair]]:
        first, second = (word.lower() for word in words)
        readings = [(odds[0], odds[1], Pair(first, second))]
        if self.language in NOUN_FIRST:
            readings.append((odds[1], odds[0], Pair(second, first, noun_first=True)))
        for adjective, noun, pair in readings:
            if self._is_allowed(pair):
                yield (adjective.adjective + adjective.participle * self._describes(pair)) * noun.noun, pair

    def _describes(self, pair: Pair) -> bool:
        """Whether a participle here is an adjective. It is a verb in "visto cose" and "eating pizza"."""
        if self.language == "english" and pair.adjective.endswith("ing"):
            return pair.adjective in scored_adjectives()
        return pair.noun_first == (self.language in NOUN_FIRST) and self.language != "german"

    def _is_allowed(self, pair: Pair) -> bool:
        shape = CHINESE_WORD if self.language == "chinese" else LATIN_WORD
        return (
            all(map(shape.fullmatch, pair.words))
            and pair.adjective != pair.noun
            and (self.language != "english" or can_be_adjective(pair.adjective))
            and (self.language == "chinese" or is_word(pair.adjective, self.code))
            and self.tagger.simplified(pair.adjective) not in self._not_adjectives
            and self.tagger.simplified(pair.noun) not in self._not_nouns
        )

    def _in_sentence(self, words: list[str], odds: list[Odds]) -> Iterator[Pair]:
        for first in range(len(words) - 1):
            second = self._partner(words, odds, first)
            if self._is_name(words, first) or self._is_name(words, second):
                continue
            if self.language == "english" and may_be_verb(words, first, second):
                continue
            first_odds = odds[first]
            if not self._may_be_participle(words, odds, first):
                first_odds = first_odds._replace(participle=0)
            readings = self._either_order([words[first], words[second]], [first_odds, odds[second]])
            yield from (pair for probability, pair in readings if probability > IN_CONTEXT)

    def _partner(self, words: list[str], odds: list[Odds], first: int) -> int:
        """The next word or, in a compound, its last: in "red tennis ball", the ball is red."""
        second = first + 1
        if words[second] == LINKER and second + 1 < len(words):
            second += 1
        if self.language in ("english", "chinese"):
            while second + 1 < len(words) and min(odds[second].noun, odds[second + 1].noun) > 0.5:
                second += 1
        return second

    def _is_name(self, words: list[str], place: int) -> bool:
        return self.language != "german" and place > 0 and words[place][0].isupper()

    def _may_be_participle(self, words: list[str], odds: list[Odds], place: int) -> bool:
        """Not in "a man wearing jeans" or "is eating cake", where the noun is an object."""
        if self.language == "chinese":
            return words[place + 1] == LINKER
        return self.language == "english" and (place == 0 or words[place - 1].lower() in ARTICLES)

    def _names(self, words: list[str]) -> Iterator[str]:
        for place in range(len(words) - 1):
            if self._is_name(words, place) and self._is_name(words, place + 1):
                yield anp_name(f"{words[place]} {words[place + 1]}")
