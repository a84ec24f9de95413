"""Finding the noun phrases of a caption, and the place in each where a term can go.

English puts a word of opinion after the determiners and before size, age and colour: "two happy little
dogs". A term in that place can neither split a compound nor upset the order of adjectives. The rules are
cautious: a caption needs only one good place, so a doubtful one is left out.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Iterator, Sequence

from pysenti.captioning.fluent.words import PEOPLE, UNKNOWN, has_role, is_plural, kinds, needs_no_article
from pysenti.captioning.lexicon import colours

DETERMINERS = ("singular", "plural", "determiner")
FUNCTION_WORDS = (*DETERMINERS, "preposition", "other")
BEINGS = PEOPLE | {"animal"}


@dataclass(frozen=True)
class Phrase:
    start: int  # just after the determiners
    end: int  # just after the head
    noun: str  # the head; "_" joins a listed compound
    kinds: frozenset[str]
    may_be_people: bool


def noun_phrases(words: Sequence[str], nouns: Collection[str]) -> Iterator[Phrase]:
    """`nouns` are those of the captioner; the listed ones count too."""
    padded = [*words, "", "", ""]  # also at the indices -1 and -2
    start = 0
    while start < len(words):
        end = _end_of_phrase(padded, start, nouns) if _can_open(padded, start) else None
        if end and _is_whole(padded, start, end):
            yield _phrase(padded, start, end)
        start = end or start + 1


def _can_open(words: Sequence[str], start: int) -> bool:
    word, before = words[start], words[start - 1]
    if not kinds(word) and (has_role(word, "blocking") or word.endswith("ly")):
        return False  # "a very big dog"
    if has_role(before, "pronoun") and not kinds(word) and word.endswith(("ing", "s")):
        return False  # "one catching fish"
    if (words[start - 2], before) in {("each", "other"), ("one", "another"), ("a", "one")}:
        return False
    return not start or has_role(before, *DETERMINERS, "preposition", "takes_object")


def _end_of_phrase(words: Sequence[str], start: int, nouns: Collection[str]) -> int | None:
    """Just after the last noun of a run of adjectives and nouns."""
    one_thing, end = has_role(words[start - 1], "singular"), None
    for place in range(start, len(words) - 3):
        previous, word, following = words[place - 1], words[place], words[place + 1]
        if word == "and" and place > start and previous in colours() and following in colours():
            continue
        if _breaks_phrase(word) or (one_thing and is_plural(word) and not kinds(following)):
            break  # "a dog races"
        if end == place and _ends_phrase(previous, word, following):
            break
        if kinds(word) or kinds(f"{previous}_{word}") or (word in nouns and word not in colours()):
            end = place + 1
        elif is_plural(word) or (end and kinds(words[end - 1]) and not _joins(previous, word, following)):
            break
    return end


def _breaks_phrase(word: str) -> bool:
    return not word or has_role(word, *FUNCTION_WORDS, "takes_object", "verb")


def _ends_phrase(noun: str, word: str, following: str) -> bool:
    """Whether the word after a noun is a verb, though it may look like a noun."""
    if is_plural(noun):
        return noun != "sports"  # "dogs race"
    if kinds(noun) & BEINGS and not kinds(word) & BEINGS:  # "the boy slides", "a man rock climbing"
        return word.endswith(("s", "ing")) or (
            following.endswith(("s", "ing")) and not _breaks_phrase(following)
        )
    return word.endswith("ing") and not kinds(word)  # but "a brick building"


def _joins(noun: str, word: str, following: str) -> bool:
    """Whether a word keeps two nouns in one phrase: "a snow covered hill", "a light blue car"."""
    return (word in colours() or word.endswith("ed")) and not kinds(noun) & BEINGS and bool(kinds(following))


def _is_whole(words: Sequence[str], start: int, end: int) -> bool:
    """Whether the head agrees with what opened the phrase, and so can follow a term."""
    before, head = words[start - 1], words[end - 1]
    if has_role(before, "plural"):
        return is_plural(head)  # not "a two year old boy"
    if has_role(before, *DETERMINERS):
        return bool(kinds(head)) or not has_role(
            before, "possessive"
        )  # "her ..." is often a part of the body
    if any(word.endswith("ing") for word in words[start : end - 1]):
        return False  # "after catching fish"
    return not start or (bool(kinds(head)) and needs_no_article(head))  # not "on stage"


def _phrase(words: Sequence[str], start: int, end: int) -> Phrase:
    head, following = words[end - 1], words[end]
    compound = f"{words[end - 2]}_{head}"
    noun = compound if end - start > 1 and kinds(compound) else head
    head_kinds = kinds(f"{head}_{following}") or kinds(noun) or frozenset({UNKNOWN})  # "a couple of"
    # The true head may be a word that we took for a verb: "a street busker", "a bike riding man".
    surely_ended = _is_function_word(following) or (
        (following.endswith(("s", "ing", "ed")) or has_role(following, "verb"))
        and (has_role(words[start - 1], "singular") or not is_plural(following))
        and _is_function_word(words[end + 1])
    )
    names_people = any(kinds(word) & PEOPLE for word in words[start : end + 1])
    return Phrase(start, end, noun, head_kinds, UNKNOWN in head_kinds or names_people or not surely_ended)


def _is_function_word(word: str) -> bool:
    return not word or has_role(word, *FUNCTION_WORDS)
