import gzip
import shutil

import pytest

from data_tools.flickr_style import prepare_style
from pysenti.base.errors import PysentiError
from tests.support import run

ROWS = [(number, number % 2, "test" if number < 2 else "train") for number in range(13)]
TABLE = ",image_url,page_url,label,_split\n" + "".join(
    f"{number},http://farm.example/7/{number}_ab.jpg,http://example/{number},{label},{split}\n"
    for number, label, split in ROWS
)


def caffe_list(wanted):
    return "".join(f"/elsewhere/images/{n}_ab.jpg {label}\n" for n, label, split in ROWS if split == wanted)


def dataset(folder, files):
    (folder / "data/images").mkdir(parents=True)
    for number in range(12):  # the last photo is missing
        (folder / "data/images" / (f"{number}.jpg" if number % 2 else f"{number}_ab.jpg")).touch()
    for name, text in {"style_names.txt": "Long Exposure\nNoir\n", **files}.items():
        (folder / "data" / name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    return folder / "data"


@pytest.mark.parametrize(
    "files",
    [
        {"flickr_style.csv": TABLE},
        {"flickr_style.csv.gz": TABLE},
        {"train.txt": caffe_list("train"), "test.txt": caffe_list("test")},
    ],
)
def test_each_format_keeps_its_test_split(tmp_path, files):
    data = dataset(tmp_path, files)
    done = run("pysenti-data", "style", data, tmp_path / "out")
    assert "Missing photos, left out: 1 (12_ab.jpg)" in done.stderr
    assert done.stdout == "train: 9 photos, 9 rows\nval: 1 photos, 1 rows\ntest: 2 photos, 2 rows\n"
    assert (tmp_path / "out/test.txt").read_text() == f"{data}/images/0_ab.jpg 0\n{data}/images/1.jpg 1\n"
    assert (tmp_path / "out/classes.txt").read_text() == "Long Exposure\nNoir\n"


def test_a_photo_on_both_sides_only_trains(tmp_path):
    prepare_style(dataset(tmp_path, {"style.csv": TABLE + "1,x/1_ab.jpg,,0,train\n"}), tmp_path / "out")
    assert "/1.jpg" not in (tmp_path / "out/test.txt").read_text()


@pytest.mark.parametrize(
    "files, message",
    [
        ({}, "neither flickr_style.csv nor train.txt"),
        (
            {"style.csv": TABLE + "1,x/1_ab.jpg,,2,train\n"},
            "line 15: the label '2' is not a number from 0 to 1",
        ),
        ({"style.csv": "image_url,label\nx/99_ab.jpg,0\n"}, "none of the 1 listed photos"),
    ],
)
def test_bad_input_is_named(tmp_path, files, message):
    with pytest.raises(PysentiError, match=message):
        prepare_style(dataset(tmp_path, files), tmp_path / "out")


def test_the_real_list(shared_data, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    for file in (shared_data / "flickr-style").iterdir():
        shutil.copyfile(file, data / file.name)
    for line in (data / "flickr_style-first-500.csv").read_text().splitlines()[1:]:
        (data / f"{line.partition(',')[0]}.jpg").touch()
    assert prepare_style(data, tmp_path / "out").endswith("test: 91 photos, 91 rows")
