"""Terms that the photo shows: the bank's adjectives for the nouns of the sentence, by the bank's scores."""

from __future__ import annotations

from dataclasses import replace
from math import log
from typing import Iterator, Sequence

from pysenti.captioning.fluent.bank_view import BankView, bank_noun, leaning_of
from pysenti.captioning.fluent.choice import SCENE, Candidate, Feeling
from pysenti.captioning.fluent.phrases import BEINGS, Phrase, is_joined, noun_phrases
from pysenti.captioning.fluent.term_rules import (
    general_table,
    is_allowed,
    place_of,
    says,
    term_feelings,
    word_classes,
)
from pysenti.captioning.fluent.words import (
    PEOPLE,
    STEM,
    UNKNOWN,
    Nouns,
)
from pysenti.detection.feelings import polarity as polarity_of
from pysenti.detection.ontology import Noun

# A score is a log of how much likelier than the noun's average adjective the bank finds the term, plus these.
GENERAL_SCORE = -1.0  # of a general term, which the bank has not seen in the photo
SECOND_PENALTY = 3.0  # of the general term that suits the arousal less
SEEN_WEIGHT = 0.4  # of the log of the noun's probability: a term belongs on what the photo is about
UNSEEN = 1e-3  # a noun is no less likely than this
STRENGTH_WEIGHT = 1.5
SUBJECT_BONUS = 0.7
JOINED_PENALTY = 0.5  # "a happy man and a woman" seems to leave her out
PART_PENALTY = 4.0  # of the subject's body or clothes: "a panther with a smiling mouth"
DULL_PENALTY = 2.0
LEANING_PENALTY = 2.0  # of a word with feeling, for a neutral photo that leans its way
# Of a word with no feeling, times the strength of the photo's. Most everyday photos are a little positive.
DESCRIPTIVE_PENALTIES = {"positive": 12.0, "negative": 20.0}
UNFELT_PENALTY = 2.0  # and more for any photo that is not neutral
WEAK, TIP = 0.18, 0.15  # a weaker sentiment is tipped by this much for each sign of a feeling in its subject
MOOD_PENALTY = 1.5  # of a general term for people, which claims a mood that nothing shows
GUESS_PENALTY = 4.0  # of a mood such as "happy" where no face is spoken of, less a share for a strong feeling
CLASH_PENALTY = 4.0
PICTURE_PENALTY = 6.0  # of a term for the picture itself: "a gloomy photo of"
INTENSE, AROUSED = 0.5, -0.1  # a sentiment, and an arousal
# How much of its noun's probability a grave word such as "injured" needs, and any other that states a fact.
CLAIM_SHARE, FACT_SHARE = 0.5, 0.15
FACT_PENALTY = 1.0  # of such a word, where it competes with matters of taste
BLAME_PENALTY = 2.5  # of a general negative term on a cat or a car, when it is the scene that is gloomy
SCENERY = {"landscape", "sky", "weather", "place", "building", "room", "art"}
SCENE_PENALTY = 100.0  # a last resort, since it adds more words than the term

SIGNS = {"negative": -1, "neutral": 0, "positive": 1}


def bank_candidates(
    words: Sequence[str], nouns: Nouns, view: BankView, feeling: Feeling, polarity: str | None = None
) -> Iterator[Candidate]:
    feeling = _tipped(feeling, words, view)
    is_forced, polarity = bool(polarity), polarity or polarity_of(feeling.sentiment)
    stems = {word[:STEM] for word in words}
    for number, phrase in enumerate(_open_phrases(words, nouns)):
        noun = _noun_of(phrase, view)
        base = SEEN_WEIGHT * log(UNSEEN + (view.share(noun) if noun else 0))
        base += SUBJECT_BONUS * (number == 0) - JOINED_PENALTY * is_joined(phrase, words)
        base -= PART_PENALTY * bool(number and noun and noun.category in ("body", "clothes"))
        offers = [*_bank_offers(noun, view, feeling, polarity, is_forced)] if noun else []
        for score, term, sign in [*offers, *_general_offers(phrase, noun, words, feeling, polarity)]:
            if term[:STEM] not in stems and is_allowed(term, phrase, words):
                score += base - _misfit(term, sign, phrase, words, feeling)
                yield Candidate(score, term, sign, phrase, place_of(term, sign, phrase, words))
    if len(words) > 1 and words[0] in ("a", "an") and "picture" in word_classes(words[1]):
        picture = Phrase(1, 3 if words[1] == "close" else 2, words[1], frozenset(), False)
        for term in _general_terms("picture", feeling, polarity)[:1]:
            if term[:STEM] not in stems and picture.end <= len(words):
                yield Candidate(-PICTURE_PENALTY, term, polarity, picture, 1)
    for rank, term in enumerate(_general_terms(SCENE, feeling, polarity)):
        yield Candidate(-SCENE_PENALTY * (1 + (term in words)) - rank, term, polarity)


def _tipped(feeling: Feeling, words: Sequence[str], view: BankView) -> Feeling:
    """People dislike a snake and like a puppy, even in a photo that is otherwise plain."""
    if abs(feeling.sentiment) >= WEAK:
        return feeling
    subject = next(filter(None, map(bank_noun, words)), None)
    signs = (
        view.leaning
        + (leaning_of(subject) if subject else 0)
        + says(words, "glad")
        - 2 * says(words, "upset")
    )
    return replace(feeling, sentiment=feeling.sentiment + TIP * signs)


def _open_phrases(words: Sequence[str], nouns: Nouns) -> Iterator[Phrase]:
    for phrase in noun_phrases(words, nouns):
        with_next = "_".join(words[phrase.end - 1 : phrase.end + 1])
        if "set_phrase" not in word_classes(nouns.singular(phrase.noun)) | word_classes(with_next):
            yield phrase


def _noun_of(phrase: Phrase, view: BankView) -> Noun | None:
    """A word with two senses, such as "bat", is the bank's noun only if the bank sees that in the photo."""
    noun = bank_noun(phrase.noun) or bank_noun(phrase.noun.rpartition("_")[2])
    return None if noun and noun.prompt != noun.word and view.share(noun) < UNSEEN else noun


def _bank_offers(
    noun: Noun, view: BankView, feeling: Feeling, polarity: str, is_forced: bool
) -> Iterator[tuple[float, str, str]]:
    """A strong word needs a strong feeling. A polarity forced against the photo's gets the mildest."""
    wanted = 1 / 3 + 2 / 3 * max(0, SIGNS[polarity] * feeling.sentiment)
    shares = view.adjectives(noun)
    for term, share in shares.items():
        value = term_feelings().get(term, 0)
        score = log(share * len(shares))
        if "taste" not in word_classes(term):
            if share < (CLAIM_SHARE if "claim" in word_classes(term) else FACT_SHARE):
                continue
            score -= FACT_PENALTY * bool(value)
        if not value:
            if not is_forced:
                yield score - _descriptive_penalty(feeling), term, "neutral"
        elif value * SIGNS[polarity] > 0:
            yield score - STRENGTH_WEIGHT * abs(abs(value) / 3 - wanted), term, polarity
        elif polarity == "neutral" and value * feeling.sentiment > 0 and "alone" not in word_classes(term):
            yield score - LEANING_PENALTY, term, polarity_of(value)


def _general_offers(
    phrase: Phrase, noun: Noun | None, words: Sequence[str], feeling: Feeling, polarity: str
) -> Iterator[tuple[float, str, str]]:
    score = GENERAL_SCORE - _descriptive_penalty(feeling) * (polarity == "neutral")
    kind = min(phrase.kinds.intersection(general_table()), default=noun.category if noun else "")
    if (
        phrase.kinds & PEOPLE
        and polarity == "positive"
        and says(words[phrase.end - 1 : phrase.end + 3], "exercise")
    ):
        kind = "athlete"
    elif phrase.may_be_people:
        kind, score = "person" if phrase.kinds & PEOPLE else UNKNOWN, score - MOOD_PENALTY
    elif polarity == "negative" and noun and noun.category not in SCENERY and leaning_of(noun) >= 0:
        score -= BLAME_PENALTY
    terms = _general_terms(kind, feeling, polarity)
    return ((score - SECOND_PENALTY * rank, term, polarity) for rank, term in enumerate(terms))


def _misfit(term: str, polarity: str, phrase: Phrase, words: Sequence[str], feeling: Feeling) -> float:
    """What a term loses for being dull, or a mood that the sentence gives no sign of or speaks against."""
    clashes = polarity == "positive" and says(words, "upset")
    clashes |= polarity == "negative" and bool(phrase.kinds & BEINGS) and says(words, "glad")
    clashes |= any(
        SIGNS[polarity] * term_feelings().get(word, 0) < 0 for word in words[phrase.start : phrase.end]
    )
    is_guess = bool(phrase.kinds & PEOPLE) and "mood" in word_classes(term) and not says(words, "face")
    guess = GUESS_PENALTY * is_guess * (1 - abs(feeling.sentiment))
    return CLASH_PENALTY * clashes + guess + DULL_PENALTY * ("dull" in word_classes(term))


def _descriptive_penalty(feeling: Feeling) -> float:
    slope = DESCRIPTIVE_PENALTIES["positive" if feeling.sentiment > 0 else "negative"]
    return slope * abs(feeling.sentiment) + UNFELT_PENALTY * (polarity_of(feeling.sentiment) != "neutral")


def _general_terms(kind: str, feeling: Feeling, polarity: str) -> list[str]:
    """The intense one comes first for an arousing photo. A harsh one needs a strong feeling too."""
    row = general_table().get(kind, ["-"] * 5)
    terms = {"positive": row[:2], "negative": row[2:4], "neutral": row[4:]}[polarity]
    is_harmless = kind in ("weather", "animal") or (
        polarity == "positive" and kind not in ("person", "athlete")
    )
    is_strong = feeling.arousal > 0 and abs(feeling.sentiment) > INTENSE
    is_intense = is_strong or (is_harmless and feeling.arousal > AROUSED)
    return [term for term in (terms[::-1] if is_intense else terms) if term != "-"]


def all_terms() -> list[str]:
    return sorted({*term_feelings(), *(term for row in general_table().values() for term in row)} - {"-"})
