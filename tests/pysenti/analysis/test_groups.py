import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from pysenti.analysis import group_report
from pysenti.analysis.groups import Grouping, group_column
from pysenti.base.errors import PysentiError


def compare(rows, photos=None, column="brand"):
    grouping = Grouping(photos or [None] * len(rows), column)
    for numbered in enumerate(rows):
        grouping.add(*numbered)
    return grouping.comparison()


def rated(**sentiments):
    return [{"brand": name, "sentiment": float(one)} for name, some in sentiments.items() for one in some]


def test_intervals_and_the_effect_size_are_the_textbooks():
    """Student's sleep data. The expected values are those of R's t.test; Cohen's d is 0.8322."""
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    comparison = compare(rated(a=first, b=second))
    b, a, difference = group_report.as_rows(comparison)
    assert (a["photos"], a["small"], a["sentiment"], a["low"], a["high"]) == (10, True, 0.75, -0.5298, 2.0298)
    assert (b["group"], difference["group"]) == ("b", "b minus a")
    assert (difference["sentiment"], difference["low"], difference["high"]) == (1.58, -0.2055, 3.3655)
    assert difference["p"] == pytest.approx(0.07939, abs=1e-5)
    assert difference["effect_size"] == pytest.approx(0.797, abs=1e-3)
    assert "do not clearly differ" in group_report.finding(comparison)


@given(st.integers(2, 40), st.integers(2, 40), st.integers(0, 99))
def test_the_finding_agrees_with_welchs_test(first, second, seed):
    random = np.random.RandomState(seed)
    a, b = random.normal(0.2, 0.1, first), random.normal(0, 0.4, second)
    comparison, p = compare(rated(a=a, b=b)), stats.ttest_ind(a, b, equal_var=False).pvalue
    assert comparison.difference.p == pytest.approx(p)
    assert ("is more positive" in group_report.finding(comparison)) == (p < 0.05)


@pytest.mark.parametrize("groups", [{"a": [1]}, {"a": [1], "b": [0, 1]}, {"a": [1, 1], "b": [0, 0]}, {}])
def test_groups_too_small_or_even_for_a_test_give_no_difference(groups):
    comparison = compare(rated(**groups))
    assert comparison.difference is None and "nan" not in group_report.as_text(comparison)


def test_spellings_are_joined_and_blank_cells_and_unreadable_photos_stay_out():
    rows = rated(**{"a": [0, 1], " A. ": [0.5], "b": [0, 0.2], "": [1, 0.9]})
    comparison = compare([*rows, {"brand": "b", "error": "gone"}])
    assert [(group.name, group.photos) for group in comparison.groups] == [("a", 3), ("b", 2), ("(blank)", 2)]
    assert comparison.difference.sentiment.value == pytest.approx(0.4)


def test_only_a_likely_label_that_is_rare_elsewhere_sets_a_group_apart():
    def row(brand, *labels):
        return {"brand": brand, "labels": [{"label": label, "score": score} for label, score in labels]}

    common = ("blue_sky", 0.5)
    rows = [row("a", common, ("old_car", 0.4), ("faint_dog", 0.01))] * 20 + [row("b", common)] * 18
    a, b = compare(rows + [row("b", common, ("red_cup", 0.3))] * 2).groups
    assert [(pair.label, pair.share, pair.others_share, pair.significant) for pair in a.pairs + b.pairs] == [
        ("old_car", 1, 0, True),
        ("red_cup", 0.1, 0, False),
    ]


def test_copies_count_once_in_each_folder(tmp_path):
    names = ["a/1.png", "a/2.png", "a/copy.jpg", "b/deep/1.png"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(names[:2]):
        pixels = np.random.RandomState(seed).randint(0, 255, (6, 6, 3), np.uint8)
        Image.fromarray(pixels).resize((300, 200), Image.BICUBIC).save(tmp_path / name)
    Image.open(tmp_path / names[0]).resize((150, 100)).save(tmp_path / names[2])
    shutil.copy(tmp_path / names[0], tmp_path / names[3])
    comparison = compare([{"sentiment": 0.5}] * 4, [str(tmp_path / name) for name in names], column=None)
    assert [(one.name, one.photos, one.copies) for one in comparison.groups] == [
        ("a", 2, 1),
        ("b/deep", 1, 0),
    ]
    assert comparison.shared == 1


def test_a_column_is_found_in_any_case_and_a_wrong_one_is_named():
    assert group_column("brand", ["image", "Brand"]) == "Brand"
    assert (group_column("folder", ["image"]), group_column("folder", ["folder"])) == (None, "folder")
    with pytest.raises(PysentiError, match=r"no column 'make'.*Brand"):
        group_column("make", ["image", "Brand"])
