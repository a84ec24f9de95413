from hypothesis import given
from hypothesis import strategies as st

from pysenti.photos.splits import completed


def sizes(splits):
    return [len(names) for names in splits.values()]


@given(st.lists(st.sampled_from(["train", "val", "test"])), st.integers(0, 9), st.none() | st.integers(1, 3))
def test_every_photo_lands_in_one_split(marks, seed, most):
    given = {split: [photo for photo, mark in enumerate(marks) if mark == split] for split in set(marks)}
    splits = completed(given, seed, most)
    assert sorted(photo for photos in splits.values() for photo in photos) == list(range(len(marks)))
    assert bool(splits["train"]) == bool(marks)


def test_the_seed_decides_and_the_order_does_not():
    splits = completed({"train": range(100)}, 0)
    assert sizes(splits) == [80, 10, 10]
    assert splits == completed({"train": range(99, -1, -1)}, 0) != completed({"train": range(100)}, 1)


def test_three_photos_fill_every_split():
    assert sizes(completed({"train": "abc"}, 0)) == [1, 1, 1]


def test_a_lone_val_is_halved_and_its_surplus_trains():
    splits = completed({"train": range(10), "val": range(10, 20)}, 0, most=3)
    assert sizes(splits) == [14, 3, 3]
    assert min(splits["val"] + splits["test"]) >= 10
