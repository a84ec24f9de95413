"""Finding the noun phrases of a caption, and the place in each where a term can go.

English puts a word of opinion after the determiners and before size, age and colour: "two happy little
dogs". A term in that place can neither split a compound nor upset the order of adjectives. The rules are
cautious: a caption needs only one good place, so a doubtful one is left out.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Sequence

from pysenti.captioning.fluent.words import (
    DETERMINERS,
    FUNCTION_WORDS,
    PEOPLE,
    UNKNOWN,
    Nouns,
    has_role,
    is_plural,
)
from pysenti.captioning.lexicon import colours

BEINGS = PEOPLE | {"animal"}


@dataclass(frozen=True)
class Phrase:
    start: int  # just after the determiners
    end: int  # just after the head
    noun: str  # the head; "_" joins a listed compound
    kinds: frozenset[str]
    may_be_people: bool


def noun_phrases(words: Sequence[str], nouns: Nouns) -> Iterator[Phrase]:
    padded = [*words, "", "", ""]  # also at the indices -1 and -2
    start = 0
    while start < len(words):
        end = _end_of_phrase(padded, start, nouns) if _can_open(padded, start, nouns) else None
        if end and _is_whole(padded, start, end, nouns):
            yield _phrase(padded, start, end, nouns)
        start = end or start + 1


def _can_open(words: Sequence[str], start: int, nouns: Nouns) -> bool:
    word, before = words[start], words[start - 1]
    if not nouns.kinds(word) and (has_role(word, "blocking") or word.endswith("ly")):
        return False  # "a very big dog"
    if has_role(before, "pronoun") and not nouns.kinds(word) and word.endswith(("ing", "s")):
        return False  # "one catching fish"
    if (words[start - 2], before) in {("each", "other"), ("one", "another"), ("a", "one")}:
        return False
    return not start or has_role(before, *DETERMINERS, "preposition", "takes_object")


def _end_of_phrase(words: Sequence[str], start: int, nouns: Nouns) -> int | None:
    """Just after the last noun of a run of adjectives and nouns."""
    one_thing, end = has_role(words[start - 1], "singular"), None
    for place in range(start, len(words) - 3):
        previous, word, following = words[place - 1], words[place], words[place + 1]
        if word == "and" and place > start and previous in colours() and following in colours():
            continue
        if _breaks_phrase(word) or (one_thing and is_plural(word) and not nouns.kinds(following)):
            break  # "a dog races"
        if end == place and _ends_phrase(previous, word, following, nouns):
            break
        if (
            nouns.kinds(word)
            or nouns.kinds(f"{previous}_{word}")
            or (word in nouns.known and word not in colours())
        ):
            end = place + 1
        elif is_plural(word) or (
            end and nouns.kinds(words[end - 1]) and not _joins(previous, word, following, nouns)
        ):
            break
    return end


def _breaks_phrase(word: str) -> bool:
    return not word or has_role(word, *FUNCTION_WORDS, "takes_object", "verb")


def _ends_phrase(noun: str, word: str, following: str, nouns: Nouns) -> bool:
    """Whether the word after a noun is a verb, though it may look like a noun."""
    if is_plural(noun):
        return noun != "sports"  # "dogs race"
    if (
        nouns.kinds(noun) & BEINGS and not nouns.kinds(word) & BEINGS
    ):  # "the boy slides", "a man rock climbing"
        return word.endswith(("s", "ing")) or (
            following.endswith(("s", "ing")) and not _breaks_phrase(following)
        )
    return word.endswith("ing") and not nouns.kinds(word)  # but "a brick building"


def _joins(noun: str, word: str, following: str, nouns: Nouns) -> bool:
    """Whether a word keeps two nouns in one phrase: "a snow covered hill", "a light blue car"."""
    return (
        (word in colours() or word.endswith("ed"))
        and not nouns.kinds(noun) & BEINGS
        and bool(nouns.kinds(following))
    )


def _is_whole(words: Sequence[str], start: int, end: int, nouns: Nouns) -> bool:
    """Whether the head agrees with what opened the phrase, and so can follow a term."""
    before, head = words[start - 1], words[end - 1]
    if has_role(before, "plural"):
        return is_plural(head)  # not "a two year old boy"
    if has_role(before, *DETERMINERS):
        # "her ..." is often a part of the body
        return bool(nouns.kinds(head)) or not has_role(before, "possessive")
    if any(word.endswith("ing") for word in words[start : end - 1]):
        return False  # "after catching fish"
    names = (head, "_".join(words[max(end - 2, start) : end]))  # "of ice cream", but not "on stage"
    return not start or any(nouns.kinds(name) and nouns.needs_no_article(name) for name in names)


def _phrase(words: Sequence[str], start: int, end: int, nouns: Nouns) -> Phrase:
    head, following = words[end - 1], words[end]
    compound = f"{words[end - 2]}_{head}"
    noun = compound if end - start > 1 and nouns.kinds(compound) else head
    head_kinds = (
        nouns.kinds(f"{head}_{following}") or nouns.kinds(noun) or frozenset({UNKNOWN})
    )  # "a couple of"
    # The true head may be a word that we took for a verb: "a street busker", "a bike riding man".
    surely_ended = _is_function_word(following) or (
        (following.endswith(("s", "ing", "ed")) or has_role(following, "verb"))
        and (has_role(words[start - 1], "singular") or not is_plural(following))
        and _is_function_word(words[end + 1])
    )
    names_people = any(nouns.kinds(word) & PEOPLE for word in words[start : end + 1])
    return Phrase(start, end, noun, head_kinds, UNKNOWN in head_kinds or names_people or not surely_ended)


def _is_function_word(word: str) -> bool:
    return not word or has_role(word, *FUNCTION_WORDS)


def is_joined(phrase: Phrase, words: Sequence[str]) -> bool:
    """Whether "and" ties the phrase to another."""
    return "and" in (*words[max(phrase.start - 2, 0) : phrase.start], *words[phrase.end : phrase.end + 1])
