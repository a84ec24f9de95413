import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.base.errors import PysentiError
from pysenti.captioning.phrasing import Phrasing
from pysenti.captioning.vocabulary import END, MARKERS, Vocabulary

SENTENCES = [
    "a doctor treating a patient",
    "a band performing a song",
    "a song for a patient",
    "a space suit",
]
VOCABULARY = Vocabulary((*MARKERS, *sorted(set(" ".join(SENTENCES).split()))), frozenset(), {})
PHRASING = Phrasing.of(map(VOCABULARY.encode, SENTENCES), VOCABULARY)


@pytest.mark.parametrize(
    ("words", "ending", "novelty"),
    [
        ("a doctor treating a patient", [], 0),
        ("a doctor treating a patient", [END], 0),
        ("a band performing a patient", [], 2),
        ("a doctor for a patient", [], 1),  # the trigram is known, and the link is not
        ("a song for a", [], 0),
        ("a space", [END], 2),
    ],
)
def test_a_run_of_words_is_new_if_no_sentence_has_it(words, ending, novelty):
    assert PHRASING.novelty(np.array([VOCABULARY.encode(words) + ending])) == [novelty]


@given(st.lists(st.lists(st.integers(1, len(VOCABULARY.words) - 1), max_size=9), min_size=1, max_size=5))
def test_nothing_in_a_training_sentence_is_new(sentences):
    phrasing = Phrasing.of(sentences, VOCABULARY)
    for words in ([*sentence, END] for sentence in sentences):
        assert not any(phrasing.novelty(np.array([words[: end + 1]])) for end in range(len(words)))


def test_its_file_is_read_back_and_a_wrong_one_is_named(tmp_path):
    path = tmp_path / "phrasing.safetensors"
    PHRASING.save(path)
    assert np.array_equal(Phrasing.load(path, VOCABULARY).known, PHRASING.known)
    with pytest.raises(PysentiError, match=r"phrasing\.safetensors: it was made for another vocabulary"):
        Phrasing.load(path, Vocabulary(MARKERS, frozenset(), {}))
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(PysentiError, match=r"phrasing\.safetensors: not a captioner's phrasing"):
        Phrasing.load(path, VOCABULARY)
