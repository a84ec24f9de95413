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
        # The subject, or the sentence, decides where the photo's own sentiment is weak.
        ("a snake on the ground", "dangerous snake", 0.05, "a dangerous snake on the ground"),
        ("a man crying", "sad man", 0.1, "a sad man crying"),
        ("a baby crying with an open mouth", "little baby", 0.25, "a little baby crying with an open mouth"),
        # No mood is read from a face that the photo does not show.
        ("a man riding a skateboard", "adult man", 0.5, "an active man riding a skateboard"),
        ("a close up of ice cream", "delicious ice cream", 0.8, "a close up of delicious ice cream"),
        ("a pile of debris", "scattered rubble", -0.6, "a pile of grim debris"),
    ],
)
def test_the_term_is_the_adjective_that_the_bank_sees(bank, sentence, label, sentiment, expected):
    assert " ".join(insert(sentence, seeing(bank, label, sentiment)).words) == expected


@pytest.mark.parametrize(
    ("sentence", "labels", "sentiment", "noun"),
    [
        ("a dog with an open mouth", ("cute dog", "smiling mouth"), 0.3, "dog"),
        ("a motorcycle on a road", ("black motorcycle", "wet road"), -0.3, "road"),
    ],
)
def test_the_term_goes_on_what_the_feeling_is_about(bank, sentence, labels, sentiment, noun):
    first, second = (seeing(bank, label, sentiment) for label in labels)
    view = BankView(first.feeling, (first.nouns + second.nouns) / 2, (first.pairs + second.pairs) / 2, bank)
    assert insert(sentence, view).noun == noun


def test_a_neutral_photo_has_no_lonely_man(bank):
    made = insert("a man sits at a desk", seeing(bank, "lonely man"))
    assert (made.polarity, made.term != "lonely") == ("neutral", True)


def test_a_term_contradicts_no_word_of_its_phrase(bank):
    assert insert("a blue bus on a street", seeing(bank, "red bus")).term != "red"
    assert insert("two men on a bench", seeing(bank, "lonely man", -0.7)).term != "lonely"
    assert insert("a cat is sitting on a bed", seeing(bank, "sleeping cat")).term != "sleeping"
    assert insert("a woman with long hair smiling", seeing(bank, "laughing woman", 0.9)).term != "laughing"


@pytest.mark.parametrize("phrase", ["a woman", "two kids", "a busker", "a street zorbonaut", "a bus driver"])
@pytest.mark.parametrize("sentiment", [-1, 0, 1])
def test_no_harsh_word_is_offered_for_what_may_be_people(bank, phrase, sentiment):
    view = seeing(bank, "dirty street", sentiment)
    offered = bank_candidates(f"{phrase} in it".split(), NOUNS, view, view.feeling)
    assert not HARSH & {candidate.term for candidate in offered}


SOME = "a an the two of in and is black small dog dogs man street bus water front busker running big scene"


@given(
    st.lists(st.sampled_from(SOME.split()), min_size=1, max_size=10),
    st.floats(-1, 1),
    st.sampled_from([None, "positive", "negative"]),
)
def test_any_sentence_gets_one_new_term_that_does_not_oppose_the_photo(bank, words, sentiment, polarity):
    made = insert(" ".join(words), seeing(bank, "red bus", sentiment), polarity)
    assert made.words.count(made.term) == 1
    opposed = "negative" if sentiment > 0.01 else "positive" if sentiment < -0.01 else None
    assert made.polarity == polarity if polarity else made.polarity != opposed


def test_the_lists_name_only_nouns_of_the_bank():
    nouns = {noun.word.replace(" ", "_") for noun in ontology.nouns()}
    assert {row[0] for row in word_rows(WORDS / "synonyms.txt")} <= nouns
    categories = {noun.category.upper() for noun in ontology.nouns()}
    assert {word for row in word_rows(WORDS / "leanings.txt") for word in row[1:]} <= nouns | categories


@pytest.fixture(scope="module")
def bank(engine, clip):
    return ShippedBank(engine)


@pytest.mark.parametrize(
    ("sentence", "label", "certainty", "expected"),
    [
        ("a brown dog with a ball", "cute dog", 0.9, "a brown dog with a ball"),
        ("an orange cat is sitting on top of a laptop", "cute cat", 0.5, "a photo of a cat"),
        ("a man in a red shirt is smiling", "old man", 0.5, "a man is smiling"),
        ("a man is wearing a black jacket and hat", "old man", 0.5, "a man"),
        ("a man in a red shirt and a blue tie is smiling", "old man", 0.5, "a man is smiling"),
        ("a man wearing a red shirt and smiling", "old man", 0.5, "a photo of a man"),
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
    steering = Steering(Vocabulary(("<end>", "<unk>", "man", "gorillas"), frozenset(), {}), bank)
    person, ape = steering.factors([seeing(bank, "old man"), seeing(bank, "large gorilla")])[:, 0, 2:]
    assert person[0] > 1 and person[1] == 0
    assert ape[1] > ape[0]


def test_the_search_names_a_weapon_only_if_the_bank_sees_one(bank):
    steering = Steering(Vocabulary(("<end>", "<unk>", "pistol", "book"), frozenset(), {}), bank)
    unseen, seen = steering.factors([seeing(bank, "old man"), seeing(bank, "black gun")])[:, 1, 2:]
    assert unseen[0] < unseen[1] == 1 < seen[0]


def test_a_plural_or_a_synonym_is_a_repeat():
    for words in (("bus", "buses"), ("jet", "planes"), ("man", "men"), ("glass", "glasses")):
        assert len(set(map(content_stem, words))) == 1
    assert content_stem("the") is None


@pytest.mark.parametrize(
    "said, kept",
    [
        ("an asian woman and two african children", "a woman and two children"),
        ("a man wearing a face", "a man"),
        ("a girl is eating a newborn baby", "a girl is eating"),
        ("a girl is eating a cake with a baby", "a girl is eating a cake with a baby"),
        ("an old homeless man with a black dog", "an old man with a black dog"),
        ("a black and white photo of a young man", "a black and white photo of a young man"),
    ],
)
def test_a_sentence_makes_no_guess_that_the_guard_refuses(said, kept):
    assert tactful(said.split()) == kept.split()
