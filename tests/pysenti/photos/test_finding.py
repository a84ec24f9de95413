import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pysenti.base.errors import PysentiError
from pysenti.photos.finding import find_photos, photo_rows

NAMES = ["b.jpg", "a.jpg"]


@pytest.mark.parametrize(
    "source",
    [
        NAMES,
        [Path("b.jpg"), ("a.jpg",)],
        np.array(NAMES),
        np.array([NAMES], object),
        pd.Series(NAMES, index=[7, 3]),
        pd.Series(NAMES, dtype="category"),
        pd.Index(NAMES),
        pd.DataFrame({"brand": ["x", "y"], "File name": NAMES}),
        pd.DataFrame(NAMES),
    ],
)
def test_collections_of_paths(source):
    photos = find_photos(source)
    assert photos == NAMES
    assert {type(photo) for photo in photos} == {str}


def test_photos_in_memory_pass_through_in_any_mix():
    held = [Image.new("RGB", (2, 2)), np.zeros((2, 2)), np.zeros((2, 2, 3)), b"bytes", io.BytesIO(b"a\nb")]
    for photo in held:
        assert [found is photo for found in find_photos(photo)] == [True]
    assert list(map(id, find_photos(iter([NAMES, *held]))[2:])) == list(map(id, held))


def test_a_batch_gives_its_photos():
    assert [photo.shape for photo in find_photos(np.zeros((2, 4, 5, 3)))] == [(4, 5, 3)] * 2
    torch = pytest.importorskip("torch")
    tensors = find_photos([torch.zeros(2, 3, 4, 5), torch.zeros(3, 4, 5)])
    assert [tuple(photo.shape) for photo in tensors] == [(3, 4, 5)] * 3


@pytest.mark.parametrize(
    "source",
    [
        None,
        3,
        {"a.jpg": 1},
        [object()],
        np.zeros(3),
        np.array(1),
        io.StringIO("a"),
        pd.Series(["a.jpg", None]),
    ],
)
def test_anything_else_is_refused(source):
    with pytest.raises(PysentiError, match="is not a photo: give paths"):
        find_photos(source)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"x": [1], "y": [2]}), "no column named image"),
        (pd.DataFrame({"image": ["a.jpg", None]}), "row 1: "),
        (pd.DataFrame([["a.jpg", 1, 2]], columns=["image", "x", "x"]), "the same name"),
    ],
)
def test_an_unclear_dataframe_is_refused(frame, message):
    with pytest.raises(PysentiError, match=message):
        find_photos(frame)


def test_a_dataframe_keeps_its_columns_and_their_types():
    rows = list(photo_rows(pd.DataFrame({"likes": [3, 4], "image": NAMES, "a brand": ["x", "y"]})))
    assert rows == [("b.jpg", {"likes": 3, "a brand": "x"}), ("a.jpg", {"likes": 4, "a brand": "y"})]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("My posts\n\nbrand;Image;likes\nx;b.jpg;3\ny;a.jpg;\nz;b.jpg;5\nTotal;;8\n", ["brand", "likes"]),
        (",image,n,\nx,b.jpg,3,\ny,a.jpg\nw,,1\nz,b.jpg,5\n", ["column1", "n"]),
        ("image,n,n\nb.jpg,x,3\na.jpg,y,\nb.jpg,z,5\n", ["n", "n.1"]),
        ("b.jpg,x,3\na.jpg,y,\nb.jpg,z,5\n", ["column2", "column3"]),
    ],
)
def test_a_table_keeps_its_columns_and_its_rows_in_order(tmp_path, text, names):
    (tmp_path / "t.csv").write_text(text)
    rows = list(photo_rows(tmp_path / "t.csv"))
    assert [row.photo for row in rows] == [str(tmp_path / name) for name in [*NAMES, "b.jpg"]]
    assert [list(row.columns) for row in rows] == [names] * 3
    assert [list(row.columns.values()) for row in rows] == [["x", "3"], ["y", ""], ["z", "5"]]


@pytest.mark.parametrize("name", ["File name", "Bild"])
def test_a_photo_column_of_another_name_comes_along(tmp_path, name):
    (tmp_path / "t.csv").write_text(f"{name},brand\na.jpg,x\n")
    assert list(photo_rows(tmp_path / "t.csv")) == [(str(tmp_path / "a.jpg"), {name: "a.jpg", "brand": "x"})]


def test_a_workbook_gets_advice():
    with pytest.raises(PysentiError, match="save its sheet as CSV"):
        find_photos("posts.xlsx")


def test_neither_pandas_nor_torch_is_imported():
    code = "import sys, pysenti.photos.finding as f; f.find_photos(b''); print({'pandas', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
