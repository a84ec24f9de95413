"""The seven filters of section 4.1 of Shin et al. Each rule is true of what it removes."""

from __future__ import annotations

from itertools import takewhile
from typing import Container, Iterator, Sequence

from data_tools.labels.tokens import BREAK, COMMA, URL
from data_tools.labels.word_lists import rows_of, words_of
from pysenti.captioning.lexicon import colours, quantifiers, scored_adjectives

Words = Sequence[str]

SPAM_PHRASES = [(max(row, key=len), f" {' '.join(row)} ") for row in [[URL], *rows_of("spam")]]
SPAM_CUES = frozenset(cue for cue, _ in SPAM_PHRASES)  # a phrase is looked for only where its longest word is
COLOURS = colours()
NOT_MOTION = words_of("not_motion")
DUAL = (words_of("wordnet_dual") | words_of("dual_part_of_speech")) - words_of("not_dual")
GENERAL = words_of("general") | quantifiers()
SET_PHRASES = frozenset(map(tuple, rows_of("set_phrases")))
MEASURES = words_of("measures")
ABSTRACT_NOUNS = words_of("abstract_nouns")
BASE_FORMS = {form: term for form, term, _ in rows_of("wordnet_inflections")}
ADVERBS = frozenset(form for form, _, kind in rows_of("wordnet_inflections") if kind == "adverb")
COMPARATIVES = frozenset(form for form, _, kind in rows_of("wordnet_inflections") if kind == "comparative")
ADJECTIVES = words_of("wordnet_adjectives") | frozenset(scored_adjectives())
NEGATORS = words_of("negators")
WISHES = words_of("wishes")
OPINION_VERBS = words_of("opinion_verbs")
DEGREE_WORDS = words_of("degree_words")
LINKS = words_of("links")
FIRST_PERSON = words_of("first_person")

PARTICIPLES = frozenset(["caught", "done", "drawn", "lit", "made", "seen", "shot", "taken"])
PRONOUNS = frozenset(["it", "it's", "its", "this"])
CLAUSE_ENDS = frozenset([BREAK, COMMA, "but", "because", "though", "although", "however", "yet", "which"])
BEFORE_A_TERM = DEGREE_WORDS | LINKS
AFTER_A_SUBJECT = (BEFORE_A_TERM | NEGATORS) - PRONOUNS - {"in"}
DENIALS = frozenset(word for word in NEGATORS if word.endswith("nt") or word in ("not", "cannot"))
# After these a term is taken as fact, whatever its clause denies or wishes.
AFFIRMING = frozenset(["the", "your", "his", "her", "their", "these", "those", "such", "what", "how", "only"])
PRESENT_TENSE = frozenset(["is", "are", "it's", "its", "looks", "seems", "has"])
SEEKING = frozenset(["look", "looking", "searching"])
ADVICE = frozenset(["add", "give", "use"])  # "give it some dramatic light"
WISH_CUES = WISHES | SEEKING | ADVICE
REACH = 12  # how many words away a rule looks


def is_spam(words: Words) -> bool:
    """A comment with a URL, a group's award or an advertisement."""
    cues = SPAM_CUES.intersection(words)
    if not cues:
        return False
    text = f" {' '.join(words)} "
    return any(phrase in text for cue, phrase in SPAM_PHRASES if cue in cues)


def is_colour_or_motion(term: str) -> bool:
    return term in COLOURS or (term.endswith("ing") and term not in NOT_MOTION)


def is_dual_part_of_speech(word: str) -> bool:
    return word in DUAL


def is_general(term: str) -> bool:
    return term in GENERAL


def is_in_set_phrase(words: Words, place: int) -> bool:
    """A general use of a visual term: "a big fan", "dead centre"."""
    word, following = words[place], words[place + 1] if place + 1 < len(words) else BREAK
    if following in ABSTRACT_NOUNS and BASE_FORMS.get(word, word) in MEASURES:
        return True
    return (word, following) in SET_PHRASES or (place > 0 and (words[place - 1], word) in SET_PHRASES)


def modifies_an_adjective(words: Words, place: int) -> bool:
    """As in "simply beautiful". A participle is no adjective here: "beautifully lit" praises beauty."""
    if words[place] not in ADVERBS or place + 1 == len(words):
        return False
    following = words[place + 1]
    return following in ADJECTIVES and not following.endswith("ed") and following not in PARTICIPLES


def has_first_person_subject(words: Words, place: int) -> bool:
    """As in "I'm serious", but not "I think this is lovely" or "I have a cute dog"."""
    start = _reach_back(words, place, AFTER_A_SUBJECT)
    return start >= 0 and words[start] in FIRST_PERSON and words[start + 1] not in ("have", "had", "got")


def is_negated(words: Words, place: int) -> bool:
    """The term is denied: "not very funny", "not cute or funny", "I don't find it funny"."""
    start = _governor(words, place)
    if start < 0:
        return False
    if words[start] in NEGATORS:
        return not _affirms(words, start, place)
    if words[start] == "from" and words[start + 1] == "being":
        return True
    if DENIALS.isdisjoint(words[max(0, place - REACH) : start]) or words[start] in AFFIRMING:
        return False
    clause = list(_back_to(words, place, CLAUSE_ENDS | {"and"}))[::-1]
    verbs = [index for index, word in enumerate(clause) if word in OPINION_VERBS]
    if verbs:
        return not DENIALS.isdisjoint(clause[: verbs[-1]])
    return _is_indefinite(words, start, place) and not DENIALS.isdisjoint(
        clause
    )  # "doesn't give a happy feel"


def is_wished_for(words: Words, place: int) -> bool:
    """A negation by other means: "it could be sharper", "a dramatic sky would help"."""
    if WISH_CUES.isdisjoint(words[max(0, place - REACH) : place + REACH]):
        return False
    start = _governor(words, place)
    before = words[start] if start >= 0 else BREAK
    if before in WISHES or (before == "for" and start > 0 and words[start - 1] in SEEKING):
        return True
    if before == "some" and not ADVICE.isdisjoint(words[max(0, start - 3) : start]):
        return True
    if _compares(words, start, place):
        return not WISHES.isdisjoint([*_back_to(words, place, [BREAK]), *_on_to(words, place, [BREAK])])
    if before in AFFIRMING or not PRESENT_TENSE.isdisjoint(words[start + 1 : place]):
        return False  # "I would crop the dark sky": it is there already
    clause = list(_back_to(words, place, CLAUSE_ENDS))
    if _is_indefinite(words, start, place):
        clause += _on_to(words, place, CLAUSE_ENDS)
    return not WISHES.isdisjoint(clause)


def _is_indefinite(words: Words, start: int, place: int) -> bool:
    between = words[start + 1 : place]
    return ("a" in between or "an" in between) and PRESENT_TENSE.isdisjoint(between)


def _governor(words: Words, place: int) -> int:
    """The place of the word that would deny the term or wish for it. It reaches over "cute and"."""
    start = _reach_back(words, place, BEFORE_A_TERM)
    joined = start > 0 and words[start] in ("or", "and") and LINKS.isdisjoint(words[start + 1 : place])
    if joined and words[start - 1] in ADJECTIVES and words[start - 1] not in DUAL:
        return _reach_back(words, start - 1, BEFORE_A_TERM)
    return start


def _compares(words: Words, start: int, place: int) -> bool:
    return words[place] in COMPARATIVES or "more" in words[start + 1 : place]


def _affirms(words: Words, negator: int, place: int) -> bool:
    """All of "not just cute", "isn't it cute?" and "couldn't be cuter" say that it is cute."""
    word, following = words[negator], words[negator + 1]
    asks = word.endswith("nt") and (negator == 0 or words[negator - 1] in CLAUSE_ENDS)
    return (
        following == "just"
        or (asks and (following in PRONOUNS or following == "that"))
        or (_compares(words, negator, place) and word in ("couldnt", "cant", "cannot", "never", "nothing"))
    )


def _reach_back(words: Words, place: int, passable: Container[str]) -> int:
    """The place of the nearest earlier word that is not passable; -1 if there is none."""
    start = place - 1
    while start >= 0 and words[start] in passable and place - start < REACH:
        start -= 1
    return start


def _back_to(words: Words, place: int, ends: Container[str]) -> Iterator[str]:
    return takewhile(lambda word: word not in ends, reversed(words[max(0, place - REACH) : place]))


def _on_to(words: Words, place: int, ends: Container[str]) -> Iterator[str]:
    return takewhile(lambda word: word not in ends, words[place + 1 : place + REACH])
