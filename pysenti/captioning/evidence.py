"""The bank as a second opinion on a sentence: it steers the search, and says how far to trust the result."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from math import exp, log
from typing import Iterator, Sequence

import numpy as np

from pysenti.captioning.fluent.bank_view import BankView, ShippedBank, all_listed_nouns, bank_noun
from pysenti.captioning.fluent.words import PEOPLE, Nouns, classes_by_word, has_role
from pysenti.captioning.lexicon import colours
from pysenti.captioning.vocabulary import Vocabulary, article_for
from pysenti.detection.guard import INSULTS_IF_WRONG, left_out

STEERING = 0.4  # added to the log probability of a noun that the bank is sure of
SUBJECT_STEERING = 6.0  # and more in the opening, since the LSTM is slow to make a rare noun its subject
COMMON_WORDS = 500  # the first of the vocabulary, which need no such help
SUBJECTS = ("person", "animal", "vehicle", "building", "food")
# A weapon, a wound or a disaster with less than this share in the bank is this much less probable.
GRAVE_SHARE, GRAVE_FACTOR = 0.003, 0.05
# A logistic regression on 384 model-labelled captions of OASIS and Twitter.
INTERCEPT, LIKENESS_WEIGHT, FLUENCY_WEIGHT, SUPPORT_WEIGHT, SUBJECT_WEIGHT = -0.40, 7.40, 2.17, 0.89, 0.16
UNSURE, LOST = 0.65, 0.35  # below these confidences a sentence says less, and nothing
# Shares in the bank.
SEEN = 0.003  # of a detail that stays
ABSENT, FAINT = 0.03, 0.1  # of a subject that goes, and of one that goes if the bank has a better one
EVIDENT = 0.3  # of such a better one
LIKELIER = 4  # times: a noun of the subject's own category that takes its place
GARMENTS = "shirt|t-shirt|jacket|coat|top|sweater|bathing suit"
ACCESSORIES = "hat|cap|tie|scarf|helmet|pants|shorts|jeans|glasses|sunglasses|shoes|boots|gloves"
CLOTHES = re.compile(
    rf" (is |are )?(dressed )?(in|wearing) an? (\w+ and )?\w+ ({GARMENTS})\b"
    rf"( and (an? )?(\w+ )??({GARMENTS}|{ACCESSORIES})\b)?"
)
EMPTY_ENDING = re.compile(r" (is )?(with|wearing) an? (face|head|nose|mouth)$")
FOOD_VERBS = ("eating", "eats", "cooking", "cooks", "cutting", "cuts")
UNCLEAR = "a picture that is hard to describe"


@dataclass(frozen=True)
class Mention:
    place: int
    category: str
    share: float  # in the bank


class Steering:
    def __init__(self, vocabulary: Vocabulary, bank: ShippedBank) -> None:
        self._indices = vocabulary.indices
        self._names: dict[str, list[int]] = {}
        for index, word in enumerate(vocabulary.words):
            if noun := bank_noun(word):
                self._names.setdefault(noun.word, []).append(index)
        self._insults = [
            noun for noun in bank.nouns if noun.word in INSULTS_IF_WRONG and noun.word in self._names
        ]
        grave = [
            (index, number)
            for number in np.flatnonzero(bank.leanings < 0)
            for index in self._names.get(bank.nouns[number].word, [])
        ]
        self._grave_words, self._grave_nouns = np.array(grave, int).reshape(-1, 2).T

    def factors(self, views: Sequence[BankView]) -> np.ndarray:
        """As `Guide.factors`."""
        factors = np.ones((len(views), 2, len(self._indices)), np.float32)
        for both, view in zip(factors, views):
            for noun in view.best_nouns:
                parts, share = noun.word.split(), view.share(noun)
                halves = [self._indices[part] for part in parts if part in self._indices]
                names = self._names.get(noun.word, []) if len(parts) == 1 else halves
                # Later in the sentence, a rival for the subject would be a second being: "a dog and a puppy".
                is_rival = noun.category == "person" or (
                    noun.category == "animal" and noun is not view.best_nouns[0]
                )
                both[: 1 if is_rival else 2, names] *= exp(STEERING * share**0.5 / len(parts))
                if noun.category in SUBJECTS and len(parts) == 1 and min(names, default=0) > COMMON_WORDS:
                    both[0, names] *= exp(SUBJECT_STEERING * share**2)
            both[:, self._grave_words[view.nouns[self._grave_nouns] < GRAVE_SHARE]] *= GRAVE_FACTOR
            people = view.category_share("person")
            for noun in self._insults:
                if people > view.category_share(noun.category):
                    both[:, self._names[noun.word]] = 0
        return factors


def confidence(words: Sequence[str], likeness: float, fluency: float, view: BankView) -> float:
    """From the sentence's likeness to the photo, its probability, and what the bank sees of its nouns."""
    mentions = list(_mentions(words, view))
    support = min(sum(mention.share for mention in mentions), 1) ** 0.5
    subject = _subject_share(mentions[0], view) if mentions else FAINT
    if view.best_nouns[0].word == "background" and subject < ABSENT:
        return 0.0  # a blank frame is near to any sentence about a plain background
    odds = LIKENESS_WEIGHT * likeness + FLUENCY_WEIGHT * log(fluency) + SUPPORT_WEIGHT * support
    return 1 / (1 + exp(-INTERCEPT - odds - SUBJECT_WEIGHT * log(subject + 0.01)))


def cautious(words: list[str], certainty: float, view: BankView) -> list[str]:
    """An unsure sentence without its colours and without what the bank does not see."""
    if certainty >= UNSURE:
        return words
    if certainty < LOST:
        return UNCLEAR.split()
    words = _without_colours(_without_clothes(words))
    mentions = list(_mentions(words, view))
    if mentions and (other := _other_subject(mentions[0], view)):
        return other
    for mention in mentions[1:]:
        if mention.share < SEEN and (mention.category != "person" or _people_share(view) < EVIDENT):
            end = _start_of_detail(words, mentions[0].place + 1, mention.place)
            is_bare = end == mentions[0].place + 1 and "of" not in words[:end]
            return ["a", "photo", "of"] * is_bare + words[:end]
    return words


def tactful(words: Sequence[str]) -> list[str]:
    """Without the words for people that the bank's guard leaves out, such as "homeless" or "asian"."""
    kept: list[str] = []
    words = EMPTY_ENDING.sub("", " ".join(words)).split()
    for word in reversed(_without_person_as_food(words)):
        is_modifier = (
            kept and _nouns().kinds(kept[0]) & PEOPLE and word not in ("a", "an", "the", "of", "and")
        )
        if not (is_modifier and left_out(f"{word} {kept[0]}") and not left_out(kept[0])):
            kept.insert(0, word)
    return _with_articles(kept)


def _without_person_as_food(words: Sequence[str]) -> Sequence[str]:
    """The LSTM joins what it sees with a likely verb: "a girl is eating a baby"."""
    for place, word in enumerate(words):
        if word in FOOD_VERBS:
            eaten = list(takewhile(lambda one: not has_role(one, "preposition", "other"), words[place + 1 :]))
            if eaten and _nouns().kinds(eaten[-1]) & PEOPLE:
                return words[: place + 1]
    return words


def _other_subject(subject: Mention, view: BankView) -> list[str] | None:
    """The bank's noun never replaces what may be people: it could be an animal's."""
    best, share = view.best_nouns[0], _subject_share(subject, view)
    is_outdone = subject.category == best.category and LIKELIER * subject.share < view.share(best)
    if (is_outdone or share < FAINT) and view.share(best) >= EVIDENT > _people_share(view):
        return ["a", "photo", "of", *[article_for(best.word)] * (best.article == "count"), *best.word.split()]
    return UNCLEAR.split() if share < ABSENT else None


def _mentions(words: Sequence[str], view: BankView) -> Iterator[Mention]:
    """The nouns of the sentence that the bank knows, and its other words for people."""
    place = 0
    while place < len(words):
        compound = bank_noun("_".join(words[place : place + 2])) if place + 1 < len(words) else None
        place += bool(compound)
        word, noun = words[place], compound or bank_noun(words[place])
        is_plain = word in colours() or "set_phrase" in classes_by_word("modifiers.txt").get(word, ())
        if noun and (compound or not is_plain):
            yield Mention(place, noun.category, view.share(noun))
        elif _nouns().kinds(word) & PEOPLE:
            yield Mention(place, "person", 0.0)
        place += 1


def _subject_share(subject: Mention, view: BankView) -> float:
    """Its category counts too, since the bank may call a man a surfer, and a bird an eagle."""
    if subject.category == "person":  # who also show in a sport or an event
        return _people_share(view) + sum(map(view.category_share, ("sport", "event", "conflict")))
    return (subject.share + view.category_share(subject.category)) / 2


def _people_share(view: BankView) -> float:
    return view.category_share("person") + view.category_share("body")


def _start_of_detail(words: Sequence[str], earliest: int, noun: int) -> int:
    """Where the words that lead to a noun begin: "on", "next to", "is sitting on", "and"."""

    def links(word: str) -> bool:
        is_verb = word.endswith(("ing", "ed", "s")) and not _nouns().kinds(word)
        return is_verb or has_role(word, "preposition", "other", "verb", "takes_object")

    place = next((place for place in range(noun, earliest - 1, -1) if links(words[place])), None)
    if place is None:
        return len(words)
    while place > earliest and (links(words[place - 1]) or _leads_to_of(words, place - 1)):
        place -= 1
    return place


def _leads_to_of(words: Sequence[str], place: int) -> bool:
    """As in "on top of" and "on the side of", which cannot end a sentence."""
    return words[place] in ("a", "an", "the") or words[place + 1] == "of"


def _without_clothes(words: Sequence[str]) -> list[str]:
    """The commonest guess of all is "in a red shirt"."""
    text = " ".join(words)
    # They stay if an "and" needs them: "a man wearing a red shirt and holding a cup".
    return CLOTHES.sub(lambda found: found[0] * text.startswith(" and ", found.end()), text).split()


def _without_colours(words: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""]):
        is_needed = after in ("", "background") or (
            has_role(after, "preposition", "other", "verb") and after != "and"
        )
        if (word in colours() and not is_needed) or (word == "and" and {before, after} <= colours()):
            continue
        kept.append(word)
    return _with_articles(kept)


def _with_articles(words: Sequence[str]) -> list[str]:
    """With "a" or "an" to suit the word that now follows."""
    pairs = zip(words, [*words[1:], ""])
    return [article_for(after) if word in ("a", "an") and after else word for word, after in pairs]


@lru_cache(maxsize=1)
def _nouns() -> Nouns:
    return Nouns((), all_listed_nouns())
