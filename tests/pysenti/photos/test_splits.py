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


@given(st.lists(st.tuples(st.sampled_from(["train", "val"]), st.integers(0, 30))), st.integers(0, 9))
def test_a_drawn_split_never_parts_copies(photos, seed):
    given = {split: [i for i, photo in enumerate(photos) if photo[0] == split] for split in ("train", "val")}
    if len(given["val"]) == 1:  # which stays as it is given
        given = {"train": given["train"] + given["val"]}
    copies = {index: group for index, (_, group) in enumerate(photos)}
    splits = completed(given, seed, copies=copies)
    assert sorted(photo for members in splits.values() for photo in members) == list(copies)
    assert sum(len({copies[photo] for photo in members}) for members in splits.values()) == len(
        set(copies.values())
    )
    assert bool(splits["train"]) == bool(photos)


def test_a_copy_of_a_given_test_photo_is_not_drawn_for_val():
    splits = completed({"train": range(10), "test": [10]}, 0, copies=dict.fromkeys([*range(9), 10], 0))
    assert splits == {"train": list(range(9)), "val": [9], "test": [10]}


def test_photos_without_copies_keep_the_split_of_version_0_2():
    assert completed({"train": range(12)}, 0) == {
        "train": [11, 6, 5, 10, 0, 9, 1, 8, 7, 4],
        "val": [2],
        "test": [3],
    }
    assert completed({"train": range(3), "val": range(3, 10)}, 1, most=2) == {
        "train": [0, 1, 2, 5, 6, 4],
        "val": [3, 8],
        "test": [7, 9],
    }
