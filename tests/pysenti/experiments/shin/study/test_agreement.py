import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.experiments.shin.study.agreement import interval_alpha, nominal_alpha


def test_flickr8k_experts_give_the_values_of_the_krippendorff_package(shared_data):
    """The expected values are from krippendorff 0.9.0, which shares no code with NLTK."""
    ratings = np.loadtxt(shared_data / "flickr8k" / "ExpertAnnotations.txt", usecols=(2, 3, 4), comments=None)
    assert nominal_alpha(ratings.tolist()) == pytest.approx(0.5167602266278493, abs=1e-12)
    assert interval_alpha(ratings.tolist()) == pytest.approx(0.7884890489503077, abs=1e-12)
    ratings[::3, 0] = ratings[::5, 1] = 0
    with_gaps = [row[row > 0].tolist() for row in ratings]
    assert nominal_alpha(with_gaps) == pytest.approx(0.5158874728000077, abs=1e-12)
    assert interval_alpha(with_gaps) == pytest.approx(0.7887627111454178, abs=1e-12)


@pytest.mark.parametrize("units", [[], [[1], [2]], [[1, 1], [1, 1], [2]]])
def test_alpha_has_no_value_without_pairs_that_could_differ(units):
    assert nominal_alpha(units) is None


@given(st.lists(st.lists(st.integers(1, 4), max_size=4), max_size=12))
def test_the_order_of_raters_and_questions_plays_no_part(units):
    assert interval_alpha([unit[::-1] for unit in units[::-1]]) == pytest.approx(interval_alpha(units))
