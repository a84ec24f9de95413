import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.captioning.fluent.choice import Candidate, insert_best
from pysenti.captioning.fluent.phrases import noun_phrases
from pysenti.captioning.fluent.words import Nouns
from pysenti.captioning.given import GivenSentence


def with_term(text, term):
    sentence = GivenSentence.of(text)
    phrase = next(noun_phrases(sentence.words, Nouns()), None)
    candidate = Candidate(0, term, "positive", phrase, phrase.start if phrase else 0)
    return sentence.with_term(insert_best(sentence.words, [candidate]))


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("A dog runs.", "eager", "An eager dog runs."),
        ("An old man's hat, 3.5 m away", "happy", "A happy old man's hat, 3.5 m away"),
        ("Children play in Paris!", "happy", "Happy children play in Paris!"),
        ("A DOG RUNS", "eager", "AN EAGER DOG RUNS"),
        ("A Dog On A Beach", "eager", "An Eager Dog On A Beach"),
        ("We at the White House watch a dog", "happy", "We at the White House watch a happy dog"),
        ("It rains…", "everyday", "It rains in an everyday scene…"),
        ("“Look”: a  dog (mine)", "happy", "“Look”: a  happy dog (mine)"),
    ],
)
def test_the_sentence_keeps_its_capitals_and_signs(text, term, expected):
    assert with_term(text, term) == expected


@given(
    st.lists(st.sampled_from(["a", "An", "dog", "Dogs", "İ", "'s", ",", ".", " ", " ", "é", "犬", "_", "-"]))
)
def test_nothing_is_lost_from_any_text(parts):
    text = "".join(parts)
    if GivenSentence.of(text).words:
        letters = iter(with_term(text, "happy").lower())
        assert all(letter in letters for letter in text.lower().replace("n", ""))
