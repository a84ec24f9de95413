import json
import subprocess
import sys

import pytest

from pysenti.base.errors import PysentiError
from pysenti.captioning.vocabulary import UNKNOWN, Vocabulary, caption_words

VOCABULARY = Vocabulary(("<end>", "<unk>", "a", "dog", "happy"), frozenset({"dog"}), {"happy": (0.875, 0.0)})


def test_words_are_lower_case_without_punctuation():
    assert caption_words('A dog\'s "T-shirt" (red) & more!!') == ["a", "dog", "'s", "t-shirt", "red", "more"]


def test_markers_cannot_be_typed():
    assert VOCABULARY.encode("A happy cat. <end>") == [2, 4, UNKNOWN]


def test_saved_vocabulary_loads_equal(tmp_path):
    VOCABULARY.save(tmp_path / "v.json")
    assert Vocabulary.load(tmp_path / "v.json") == VOCABULARY


@pytest.mark.parametrize(
    "change, message",
    [
        ({"format": 2}, "format"),
        ({"words": "dog"}, "lists of words"),
        ({"words": ["a", "dog", "happy"]}, "must start with"),
        ({"words": ["<end>", "<unk>", "dog", "dog", "happy"]}, "no word twice"),
        ({"nouns": ["<unk>"]}, "not among"),
        ({"terms": {"happy": [2, 0]}}, "two scores"),
    ],
)
def test_damaged_vocabulary_is_refused(tmp_path, change, message):
    path = tmp_path / "v.json"
    VOCABULARY.save(path)
    path.write_text(json.dumps({**json.loads(path.read_text()), **change}))
    with pytest.raises(PysentiError, match=message):
        Vocabulary.load(path)


def test_captioning_imports_no_tagger():
    code = "import sys, pysenti.captioning.dataset; print({'nltk', 'textblob'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
