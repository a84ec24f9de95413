"""The batched decoder against slow, literal readings of beam search and of Eq. 4 and 5."""

import re
from math import log

import numpy as np
import pytest

from pysenti.base.errors import PysentiError
from pysenti.captioning.bigrams import Bigrams
from pysenti.captioning.insertion import insert_paper
from pysenti.captioning.phrasing import Phrasing
from pysenti.captioning.search import MAX_WORDS, Decoder, Guide, Sentence
from pysenti.captioning.vocabulary import END, UNKNOWN, Vocabulary
from pysenti.formats.nets import resolve
from pysenti.formats.network import Network
from tests.random_jobs import small_captioner
from tests.small_models import random_weights

WORDS = ("<end>", "<unk>", "a", "dog", "rock", "runs", "happy", "hot", "punk", "on")
TERMS = {"happy": (0.875, 0.0), "hot": (0.5, 0.5), "punk": (0.0, 0.75)}
VOCABULARY = Vocabulary(WORDS, frozenset(["dog", "rock"]), TERMS)


def make_network(seed):
    net = resolve(small_captioner(words=len(WORDS)), stages=["step"])
    weights = random_weights(net, seed)
    weights["predict"][0] = weights["embed_word"][0]
    weights["context"][0] *= 4
    weights["predict"][1][UNKNOWN] += 3  # so that it would often win
    return Network(net, weights)


def next_word_probabilities(weights, features, words):
    """Eq. 3, from the sentence's start each time."""
    root = np.sqrt(features.astype(float))
    photo = weights["embed_photo"][0] @ ((root - root.mean()) / root.std()) + weights["embed_photo"][1]
    from_word, bias, from_photo, from_hidden = weights["lstm"]
    hidden = cell = np.zeros(from_hidden.shape[1])
    for word in (END, *words):
        i, f, o, g = np.split(
            from_word @ weights["embed_word"][0][word] + from_photo @ photo + from_hidden @ hidden + bias, 4
        )
        cell = cell / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
        hidden = np.tanh(cell) / (1 + np.exp(-o))
    vector = (
        weights["context"][0] @ hidden
        + weights["context"][1]
        + weights["topic"][0] @ photo
        + weights["topic"][1]
    )
    odds = np.exp(weights["predict"][0] @ vector + weights["predict"][1])
    return odds / odds.sum()


def slow_search(weights, features, beam, length_power):
    live, finished = [(0.0, ())], []
    for length in range(MAX_WORDS + 1):
        allowed = [END] if length == MAX_WORDS else [END] * bool(length) + list(range(2, len(WORDS)))
        candidates = []
        for score, words in live:
            probabilities = next_word_probabilities(weights, features, words)
            candidates += [(score + log(probabilities[word]), (*words, word)) for word in allowed]
        best = sorted(candidates, reverse=True)[:beam]
        finished += [
            (score / len(words) ** length_power, words[:-1]) for score, words in best if words[-1] == END
        ]
        live = [(score, words) for score, words in best if words[-1] != END]
    return list(max(finished)[1])


def slow_insertion(weights, features, words):
    steps = [next_word_probabilities(weights, features, words[:t]) for t in range(len(words))]
    nouns = [t for t, word in enumerate(words) if WORDS[word] in VOCABULARY.nouns]
    if nouns:
        t_return = max(nouns, key=lambda t: steps[t][words[t]])  # Eq. 5
    else:
        t_return = max(range(len(words)), key=lambda t: max(steps[t][WORDS.index(term)] for term in TERMS))
    term = max(TERMS, key=lambda term: steps[t_return][WORDS.index(term)])  # Eq. 4
    return [WORDS[word] for word in words[:t_return]] + [term] + [WORDS[word] for word in words[t_return:]]


@pytest.mark.parametrize(("beam", "length_power"), [(1, 0), (3, 0), (3, 0.8), (12, 1)])
def test_search_and_insertion_agree_with_a_literal_reading(engine, beam, length_power):
    has_noun = set()
    for seed in range(4):
        network, features = (
            make_network(seed),
            np.random.RandomState(seed).uniform(0, 3, (7, 12)).astype(np.float32),
        )
        for row, sentence in zip(
            features, Decoder(network, VOCABULARY, engine).search(features, beam, length_power)
        ):
            words = slow_search(network.weights, row, beam, length_power)
            assert list(sentence.words) == words
            insertion = insert_paper(sentence, VOCABULARY)
            assert insertion.words == slow_insertion(network.weights, row, words)
            has_noun.add(insertion.noun is not None)
    assert has_noun == {True, False}


def guided_sentences(engine, words, phrasing=None):
    vocabulary = Vocabulary(words, frozenset(["dog", "dogs"]), {})
    guide = Guide(np.zeros((40, 2)), np.zeros((len(words), 2)), np.ones((40, 2, len(words))), phrasing)
    features = np.random.RandomState(0).uniform(0, 3, (40, 12)).astype(np.float32)
    return [
        " ".join(words[word] for word in sentence.words)
        for seed in range(6)
        for sentence in Decoder(make_network(seed), vocabulary, engine).search(features, 5, 2, guide)
    ]


def test_a_guided_sentence_agrees_in_number(engine):
    found = guided_sentences(engine, (*WORDS[:2], "a", "two", "black", "and", "white", "dog", "dogs", "on"))
    assert any("dog" in sentence.split() for sentence in found)
    assert not [one for one in found if re.search(r"^dog\b|\ba dogs|two( black| and| white)* dog\b", one)]


def test_a_guided_search_prefers_phrasing_that_it_has_seen(engine):
    known = "a happy dog runs on a rock"
    phrasing = Phrasing.of([VOCABULARY.encode(known)], VOCABULARY)
    free, kept = (guided_sentences(engine, WORDS, one) for one in (None, phrasing))
    assert sum(one.startswith("a happy") for one in kept) > 2 * sum(one.startswith("a happy") for one in free)


def sentence_of(*words):
    count = len(words)
    return Sentence(
        np.array([WORDS.index(word) for word in words]), np.linspace(0.1, 0.9, count), np.eye(count, 3)
    )


@pytest.mark.parametrize(
    ("noun", "expected", "polarity"), [("dog", "a hot dog", "neutral"), ("rock", "a punk rock", "negative")]
)
def test_web_bigrams_give_the_papers_examples(noun, expected, polarity):
    insertion = Bigrams.read(None, VOCABULARY).insert(sentence_of("a", noun), VOCABULARY)
    assert (" ".join(insertion.words), insertion.noun, insertion.polarity) == (expected, noun, polarity)


@pytest.mark.parametrize(
    "text",
    [
        "happy dog\t1500\nhot dog\t900\nhappy dog\t7\n",
        'Counts\r\nterm;noun;count\r\n\r\n"Happy";"dog";1 507\r\nhot;dog;900\r\n',
    ],
)
def test_a_users_counts_decide_and_an_unseen_noun_still_gets_a_term(tmp_path, text):
    (tmp_path / "counts").write_text(text)
    bigrams = Bigrams.read(tmp_path / "counts", VOCABULARY)
    assert bigrams.counts == {("happy", "dog"): 1507, ("hot", "dog"): 900}
    assert (bigrams.term_for("dog"), bigrams.term_for("rock")) == ("happy", "happy")


def test_a_count_that_is_not_a_number_is_named_and_not_dropped(tmp_path):
    (tmp_path / "counts").write_text("happy dog 12.0\nhot dog n/a\n")
    with pytest.raises(PysentiError, match="counts, line 2: 'n/a' is not a whole count"):
        Bigrams.read(tmp_path / "counts", VOCABULARY)
