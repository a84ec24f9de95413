import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.captioning.evidence import UNCLEAR, Steering, cautious, tactful
from pysenti.captioning.fluent.bank_terms import bank_candidates
from pysenti.captioning.fluent.bank_view import BankView, ShippedBank, all_listed_nouns
from pysenti.captioning.fluent.choice import Feeling, insert_best
from pysenti.captioning.fluent.words import WORDS, Nouns, content_stem
from pysenti.captioning.lexicon import word_rows
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.detection import ontology

NOUNS = Nouns({"busker"}, all_listed_nouns())
HARSH = {
    "dirty",
    "ugly",
    "fat",
    "dead",
    "dangerous",
    "scary",
    "disgusting",
    "nasty",
    "wild",
    "black",
    "white",
}


def seeing(bank, label, sentiment=0.0):
    """A photo of this pair, with a little of everything else."""
    adjective, noun = label.split(" ", 1)
    pairs = np.full(sum(map(len, bank.classes.values())), 1e-6)
    pairs[bank.classes[noun][adjective]] = 1
    nouns = np.array([pairs[list(own.values())].sum() for own in bank.classes.values()])
    return BankView(Feeling(sentiment, 0), nouns, pairs, bank)


def insert(sentence, view, polarity=None):
    return insert_best(
        sentence.split(), bank_candidates(sentence.split(), NOUNS, view, view.feeling, polarity)
    )


@pytest.mark.parametrize(
    ("sentence", "label", "sentiment", "expected"),
    [
        ("a cup on a desk", "wooden desk", 0, "a cup on a wooden desk"),
        ("a large desk", "wooden desk", 0, "a large wooden desk"),
        ("a barn in a field", "abandoned barn", -0.6, "an abandoned barn in a field"),
        ("two cats on a bed", "cute cat", 0.6, "two cute cats on a bed"),
        ("a guy in a room", "angry man", -0.6, "an angry guy in a room"),
    ],
)
def test_the_term_is_the_adjective_that_the_bank_sees(bank, sentence, label, sentiment, expected):
    assert " ".join(insert(sentence, seeing(bank, label, sentiment)).words) == expected


def test_a_neutral_photo_has_no_lonely_man(bank):
    made = insert("a man sits at a desk", seeing(bank, "lonely man"))
    assert (made.polarity, made.term != "lonely") == ("neutral", True)


def test_a_term_contradicts_no_word_of_its_phrase(bank):
    assert insert("a blue bus on a street", seeing(bank, "red bus")).term != "red"
    assert insert("two men on a bench", seeing(bank, "lonely man", -0.7)).term != "lonely"
    assert insert("a cat is sitting on a bed", seeing(bank, "sleeping cat")).term != "sleeping"


@pytest.mark.parametrize("phrase", ["a woman", "two kids", "a busker", "a street zorbonaut", "a bus driver"])
@pytest.mark.parametrize("sentiment", [-1, 0, 1])
def test_no_harsh_word_is_offered_for_what_may_be_people(bank, phrase, sentiment):
    view = seeing(bank, "dirty street", sentiment)
    offered = bank_candidates(f"{phrase} in it".split(), NOUNS, view, view.feeling)
    assert not HARSH & {candidate.term for candidate in offered}


SOME = "a an the two of in and is black small dog dogs man street bus water front busker running happy scene"


@given(
    st.lists(st.sampled_from(SOME.split()), min_size=1, max_size=10),
    st.floats(-1, 1),
    st.sampled_from([None, "positive", "negative"]),
)
def test_any_sentence_gets_one_new_term_that_does_not_oppose_the_photo(bank, words, sentiment, polarity):
    made = insert(" ".join(words), seeing(bank, "red bus", sentiment), polarity)
    assert made.words.count(made.term) == 1
    assert (
        made.polarity == polarity
        if polarity
        else made.polarity != ("negative" if sentiment > 0 else "positive")
    )


def test_the_lists_name_only_nouns_of_the_bank():
    nouns = {noun.word.replace(" ", "_") for noun in ontology.nouns()}
    assert {row[0] for row in word_rows(WORDS / "synonyms.txt")} <= nouns


@pytest.fixture(scope="module")
def bank(engine, clip):
    return ShippedBank(engine)


@pytest.mark.parametrize(
    ("sentence", "label", "certainty", "expected"),
    [
        ("a brown dog with a ball", "cute dog", 0.9, "a brown dog with a ball"),
        ("an orange cat is sitting on top of a laptop", "cute cat", 0.5, "a photo of a cat"),
        ("a man in a red shirt is smiling", "old man", 0.5, "a man is smiling"),
        ("a man holding a guitar", "old guitar", 0.5, "a photo of a guitar"),
        ("a puppy on the ground", "large bear", 0.5, "a photo of a bear"),
        ("a bus on a street", "old man", 0.5, UNCLEAR),
        ("a temple surrounded by trees", "ornate temple", 0.5, "a photo of a temple"),
        ("a dog", "cute dog", 0.1, UNCLEAR),
    ],
)
def test_an_unsure_sentence_says_only_what_the_bank_sees(bank, sentence, label, certainty, expected):
    assert " ".join(cautious(sentence.split(), certainty, seeing(bank, label))) == expected


def test_the_search_may_not_call_a_person_an_ape(bank):
    steering = Steering(Vocabulary(("<end>", "<unk>", "man", "gorillas"), frozenset(), {}))
    person, ape = steering.factors([seeing(bank, "old man"), seeing(bank, "large gorilla")])[:, 0, 2:]
    assert person[0] > 1 and person[1] == 0
    assert ape[1] > ape[0]


def test_a_plural_or_a_synonym_is_a_repeat():
    for words in (("bus", "buses"), ("jet", "planes"), ("man", "men"), ("glass", "glasses")):
        assert len(set(map(content_stem, words))) == 1
    assert content_stem("the") is None


@pytest.mark.parametrize(
    "said, kept",
    [
        ("an asian woman and two african children", "a woman and two children"),
        ("a girl is eating a newborn baby", "a girl is eating"),
        ("a girl is eating a cake with a baby", "a girl is eating a cake with a baby"),
        ("an old homeless man with a black dog", "an old man with a black dog"),
        ("a black and white photo of a young man", "a black and white photo of a young man"),
    ],
)
def test_a_sentence_makes_no_guess_that_the_guard_refuses(said, kept):
    assert tactful(said.split()) == kept.split()
