import tracemalloc

import numpy as np
import pytest
from hypothesis import given

from pysenti.base.errors import PysentiError
from pysenti.scoring import METRICS, confidence_intervals, score
from tests.pysenti.scoring.examples import evaluated, photo_sets

RESULTS = {"1": "a dog runs on grass", "2": "a cat", "3": "two birds fly"}
REFERENCES = {"1": ["A dog runs on the grass."], "2": ["A cat sleeps.", "The cat."], "3": ["Birds."]}


def test_references_without_a_result_play_no_part():
    more = {**REFERENCES, "4": ["a dog and a cat"]}
    assert score(RESULTS, more, meteor=False) == score(RESULTS, REFERENCES, meteor=False)


def test_a_lone_string_is_one_reference():
    lone = {**REFERENCES, "3": "Birds."}
    assert score(RESULTS, lone, meteor=False) == score(RESULTS, REFERENCES, meteor=False)


def test_captions_without_words_score_zero():
    scores = evaluated([("", ["."]), ("!", [""])]).scores()
    assert [scores[name] for name in METRICS] == [0, 0, 0, 0, 0, 0, None]


@pytest.mark.parametrize(
    ("results", "references", "message"),
    [
        ({}, REFERENCES, "no results"),
        ({"9": "a dog"}, REFERENCES, "no references for 1 of 1 results: 9"),
        ({"1": "a dog"}, {"1": []}, "no references"),
        (REFERENCES, RESULTS, "results come first"),
    ],
)
def test_bad_arguments(results, references, message):
    with pytest.raises(PysentiError, match=message):
        score(results, references, meteor=False)


def test_intervals_depend_on_the_seed_and_not_on_the_order():
    def intervals(results, seed):
        return confidence_intervals(results, REFERENCES, meteor=False, samples=7, seed=seed)

    assert intervals(RESULTS, 0) == intervals(dict(reversed(RESULTS.items())), 0) != intervals(RESULTS, 1)


@given(photo_sets)
def test_a_resample_scores_as_the_resampled_captions_do(photos):
    (draw,) = np.random.default_rng(5).integers(len(photos), size=(1, len(photos)))
    expected = evaluated([photos[index] for index in draw]).scores()
    intervals = evaluated(photos).intervals(samples=1, seed=5)
    for name in ("bleu1", "bleu4", "rouge_l"):
        assert intervals[name] == pytest.approx((expected[name],) * 2)


def test_the_interval_of_a_mean_is_two_standard_errors_wide_each_way():
    photos = [("dog", ["dog"]), ("cat", ["dog"])] * 200
    assert evaluated(photos).intervals()["rouge_l"] == pytest.approx((0.451, 0.549), abs=0.006)


def test_memory_stays_under_3_kilobytes_a_photo():
    random = np.random.default_rng(0)
    photos = [
        [" ".join(f"w{n}" for n in row) for row in rows] for rows in random.zipf(1.2, (2000, 6, 11)) % 999
    ]
    results = {str(number): texts[0] for number, texts in enumerate(photos)}
    references = {str(number): texts[1:] for number, texts in enumerate(photos)}
    tracemalloc.start()
    try:
        score(results, references, meteor=False)
        assert tracemalloc.get_traced_memory()[1] < 3000 * len(photos)
    finally:
        tracemalloc.stop()
