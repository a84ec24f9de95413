import math

import pytest
from hypothesis import given

from tests.pysenti.scoring.examples import evaluated, official, photo_sets


@pytest.mark.parametrize(
    ("result", "references", "bleu1"),
    [
        ("the the the the the the the", ["the cat is on the mat", "there is a cat on the mat"], 2 / 7),
        ("a dog", ["a dog runs fast"], math.exp(1 - 4 / 2)),
        ("a dog runs", ["a dog", "a dog runs fast"], 1),  # of two equally close lengths, the shorter
        ("", ["a dog"], 0),
    ],
)
def test_clipping_and_brevity(result, references, bleu1):
    assert evaluated([(result, references)]).scores()["bleu1"] == pytest.approx(bleu1)


@given(photo_sets)
def test_equals_pycocoevalcap(photos):
    scores = evaluated(photos).scores()
    assert [scores[f"bleu{n}"] for n in (1, 2, 3, 4)] == pytest.approx(official("bleu", "Bleu", photos)[0])
