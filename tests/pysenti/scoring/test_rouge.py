import pytest
from hypothesis import given

from pysenti.scoring.rouge import common_lengths
from tests.pysenti.scoring.examples import evaluated, official, photo_sets


@pytest.mark.parametrize(
    ("result", "reference", "length"),
    [("abcbdab", "bdcaba", 4), ("abc", "xyz", 0), ("", "abc", 0), ("ab" * 100, "ba" * 100, 199)],
)
def test_longest_common_subsequence(result, reference, length):
    assert common_lengths(list(result), [list(reference)]) == [length]


@given(photo_sets)
def test_equals_pycocoevalcap(photos):
    assert evaluated(photos).rouge_l == pytest.approx(official("rouge", "Rouge", photos)[1])
