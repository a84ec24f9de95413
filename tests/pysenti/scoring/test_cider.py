import pytest
from hypothesis import given

from tests.pysenti.scoring.examples import evaluated, official, photo_sets


def test_a_copy_of_the_only_reference_scores_ten():
    photos = [(text, [text]) for text in ("a dog runs fast", "two cats sleep here")]
    assert evaluated(photos).scores()["cider"] == pytest.approx(10)


def test_is_undefined_for_a_single_photo(capsys):
    evaluation = evaluated([("a dog", ["a dog"])])
    assert evaluation.scores()["cider"] is None
    assert evaluation.intervals()["cider"] is None
    assert "single photo" in capsys.readouterr().err


@given(photo_sets)
def test_equals_pycocoevalcap(photos):
    assert evaluated(photos).cider == pytest.approx(official("cider", "Cider", photos)[1])
