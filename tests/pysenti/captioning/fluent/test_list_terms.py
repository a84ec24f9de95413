from math import exp

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pysenti.captioning.fluent.choice import Feeling, insert_best, ranked_terms
from pysenti.captioning.fluent.list_terms import VARIETY, list_candidates, terms_for
from pysenti.captioning.fluent.words import PEOPLE, UNKNOWN, WORDS, Nouns, listed_nouns, terms
from pysenti.captioning.lexicon import word_rows

NEUTRAL = Feeling(0.0, 0.0)
NOUNS = Nouns({"busker", "year", "gizmo", "jumps", "rides", "dancing"})
kinds = NOUNS.kinds
# Written out, so that a change to what may be said of people has to be made twice.
SAID_OF_PEOPLE = [
    "happy",
    "cheerful",
    "joyful",
    "playful",
    "lively",
    "energetic",
    "enthusiastic",
    "excited",
    "eager",
    "delighted",
    "friendly",
    "proud",
    "confident",
    "determined",
    "brave",
    "daring",
    "fearless",
    "adventurous",
    "talented",
    "relaxed",
    "contented",
    "carefree",
    "curious",
    "calm",
    "adorable",
    "sweet",
    "lovely",
    "pleasant",
    "wonderful",
    "festive",
    "sad",
    "unhappy",
    "lonely",
    "gloomy",
    "tired",
    "weary",
    "restless",
    "uneasy",
    "nervous",
    "tense",
    "worried",
    "anxious",
    "upset",
    "frightened",
    "distressed",
    "sorrowful",
]

moods = st.builds(Feeling, st.floats(-1, 1), st.floats(-1, 1))
polarities = st.sampled_from([None, "positive", "negative"])
SOME_WORDS = [
    "a",
    "an",
    "the",
    "two",
    "one",
    "her",
    "of",
    "in",
    "and",
    "is",
    "'s",
    "black",
    "little",
    "very",
    "dog",
    "dogs",
    "man",
    "people",
    "street",
    "bike",
    "water",
    "front",
    "busker",
    "running",
    "rides",
    "covered",
    "happy",
    "sad",
    "scene",
    "3",
    "<unk>",
]
sentences = st.lists(st.sampled_from(SOME_WORDS), min_size=1, max_size=12)


def insert_fluent(words, *rest):
    return insert_best(words, list_candidates(words, *rest))


def wanting(term, noun=None):
    """Pair scores that rule out all but this term."""
    nothing = dict.fromkeys(terms(), -1000.0)
    return {
        row: {**nothing, term: 1.0} if noun in (None, row) else nothing
        for row in [*listed_nouns(), *NOUNS.known]
    }


def caption(sentence, term, noun=None):
    made = insert_fluent(sentence.split(), NOUNS, NEUTRAL, wanting(term, noun), terms()[term].polarity)
    return " ".join(made.words)


@pytest.mark.parametrize(
    ("term", "noun", "expected"),
    [
        ("energetic", "dog", "an energetic black and white dog runs"),
        ("happy", "man", "a happy old man sits"),
        ("happy", "player", "a happy young football player runs"),
        ("fun", "ball", "a dog with a fun tennis ball"),
        ("dirty", "bike", "a man rides a dirty mountain bike"),
        ("dirty", "truck", "a large dirty truck"),
        ("happy", "people", "a group of happy people"),
        ("happy", "people", "a couple of happy people"),
        ("happy", "people", "a few happy people"),
        ("happy", "man", "one happy man and two dogs"),
        ("happy", "child", "happy children are dancing"),
        ("charming", "building", "a man in front of a charming brick building"),
        ("calm", "water", "a dog swims in a body of calm water"),
        ("delicious", "hot_dog", "a boy eats a delicious hot dog"),
        ("beautiful", "hill", "a dog on a beautiful snow covered hill"),
        ("happy", "man", "a happy man rock climbing"),
        ("happy", "man", "a happy man 's hand"),
    ],
)
def test_the_term_goes_where_english_puts_it(term, noun, expected):
    factual = expected.replace(f"{term} ", "").replace("an black", "a black").replace("a old", "an old")
    assert caption(factual, term, noun) == expected


@pytest.mark.parametrize(
    "sentence",
    ["in front of it", "in the air", "a two year old boy", "at each other", "one catching fish", "on stage", "a very big dog", "running fast"],
)  # fmt: skip
def test_a_sentence_with_no_good_place_gets_the_term_after_it(sentence):
    made = insert_fluent(sentence.split(), NOUNS, NEUTRAL, {})
    assert made.words[:-4] == sentence.split()
    assert made.words[-2:] == [made.term, "scene"]


def test_only_moods_and_plain_praise_are_said_of_people():
    assert {word for word, term in terms().items() if term.suits_people} == set(SAID_OF_PEOPLE)


def test_no_word_for_people_is_also_listed_as_a_thing():
    assert [noun for noun in listed_nouns() if kinds(noun) & PEOPLE and kinds(noun) - PEOPLE] == []


@pytest.mark.parametrize(
    "phrase",
    ["a woman", "two kids", "the firemen", "some ladies", "a busker", "a zorbonaut", "a street busker", "a street zorbonaut", "the street zorbonauts",
     "a bike riding man", "a skateboard wielding man", "a snow covered man", "a bus driver", "a baby bike", "a water sports player"],
)  # fmt: skip
@pytest.mark.parametrize("polarity", ["positive", "negative"])
def test_a_phrase_that_may_mean_people_is_offered_no_other_term(phrase, polarity):
    offered = list_candidates(f"{phrase} in it".split(), NOUNS, NEUTRAL, {}, polarity)
    assert {candidate.term for candidate in offered if candidate.phrase} <= set(SAID_OF_PEOPLE)


def test_no_learned_score_puts_a_harsh_term_on_a_person():
    assert "dirty" not in caption("a man sits", "dirty")
    assert caption("a man sits on a street", "dirty") == "a man sits on a dirty street"


def test_people_in_a_state_of_undress_get_only_the_plainest_terms():
    assert "eager" in caption("a woman in a coat", "eager")
    assert "eager" not in caption("a woman in a bikini", "eager")


def test_a_smiling_person_is_not_called_sad_if_a_place_can_carry_the_term():
    assert (
        insert_fluent(["a", "girl", "smiles", "on", "a", "street"], NOUNS, Feeling(-0.5, 0), {}).noun
        == "street"
    )


def test_a_term_does_not_echo_a_word_of_the_sentence():
    assert "dirty" not in caption("a dirt bike", "dirty")
    assert "playful" not in caption("a dog plays", "playful")


def test_a_stronger_feeling_gets_a_stronger_term():
    mild, strong = (insert_fluent(["a", "man"], NOUNS, Feeling(value, 0), {}).term for value in (-0.1, -1))
    assert terms()[strong].feeling < terms()[mild].feeling < 0


@settings(max_examples=300)
@given(sentences, moods, polarities)
def test_any_sentence_gets_one_new_term_of_the_right_polarity_and_keeps_its_words(words, mood, polarity):
    made = insert_fluent(words, NOUNS, mood, {}, polarity)
    assert made.polarity == (polarity or ("positive" if mood.sentiment >= 0 else "negative"))
    assert made.term not in words
    place = made.words.index(made.term)
    if place and made.words[place - 1] in ("a", "an"):
        assert (made.words[place - 1] == "an") == (made.term[0] in "aeiou")
    rest = made.words[:place] + made.words[place + 1 :]
    kept, given_words = (["a" if word == "an" else word for word in part] for part in (rest, words))
    assert kept in (given_words, [*given_words, "in", "a", "scene"])


@given(sentences, moods)
def test_the_captions_term_is_among_the_best_ranked(words, mood):
    names, shares = zip(*ranked_terms(list_candidates(words, NOUNS, mood, {})))
    assert shares[names.index(insert_fluent(words, NOUNS, mood, {}).term)] >= shares[0] * exp(-VARIETY - 1e-9)
    assert list(shares) == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1)


def test_the_lists_agree_with_each_other():
    listed = set().union(*map(kinds, listed_nouns())) - {"plain"} | {UNKNOWN, "scene"}
    assert set().union(*(term.kinds for term in terms().values())) == listed
    assert [
        (kind, side)
        for kind in listed
        for side in ("positive", "negative")
        if not terms_for(frozenset({kind}), side)
    ] == []
    assert {word for row in word_rows(WORDS / "cues.txt") for word in row[: row.index(":")]} <= set(terms())
