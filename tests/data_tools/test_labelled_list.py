from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_tools.labelled_list import read_labelled_list
from pysenti.base.errors import PysentiError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list"

    def write_and_read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return read_labelled_list(path, Path("/photos"))

    return write_and_read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "a/niño 2.jpg 0\nb.png 12\nb.png 3",
        "a\\niño 2.jpg  0 \r\n\r\n/photos/b.png\t12\r\nb.png 3\r\n",
        '# my photos\nimage label\n"a/niño 2.jpg" 0\nb.png 12\nb.png 3\n',
        "a/niño 2.jpg\t0\nb.png\t12\nb.png\t3\n",
        "a/niño 2.jpg, 0\nb.png, 12\nb.png, 3\n",
        "image,label\na/niño 2.jpg,0.0\nb.png,12.0\nb.png,3.0\n",
        "Photos of 2024\nLabel;File name\n0;a/niño 2.jpg\n12;b.png\n3;b.png\n",
        "image,label,note\na/niño 2.jpg,0,day 1\nb.png,12,day 2\nb.png,3,day 2\n",
    ],
)
def test_lists_and_tables(read, text, encoding):
    assert read(text, encoding) == [("/photos/a/niño 2.jpg", 0), ("/photos/b.png", 12), ("/photos/b.png", 3)]


@given(
    st.lists(
        st.tuples(st.from_regex(r"[a1][a1 ,;#']{0,6}\.jpg", fullmatch=True), st.integers(0, 5000)), min_size=1
    )
)
def test_caffes_list_reads_back(read, pairs):
    text = "".join(f"{name} {label}\n" for name, label in pairs)
    assert read(text) == [(f"/photos/{name}", label) for name, label in pairs]


def test_paths_start_at_the_lists_folder(tmp_path):
    (tmp_path / "list.txt").write_text("no-suffix 1\n")
    assert read_labelled_list(tmp_path / "list.txt") == [(f"{tmp_path}/no-suffix", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no photos"),
        ("image,label\n", "lists no photos"),
        ("a.jpg 0\nb.jpg\n", "line 2: b.jpg has no label"),
        ("a.jpg happy\n", "line 1: a.jpg has the label 'happy'"),
        ("a.jpg -1\n", "line 1: .*class number, from 0"),
        ("a.jpg 0 3\n", "line 1: several labels"),
        ("image,label\na.jpg,1.5\n", "line 2: a.jpg has the label '1.5'"),
        ("image,label\na.jpg,1.000\n", "line 2: a.jpg has the label '1.000'"),
        ("image,label\n,1\n", "line 2: a label with no photo"),
    ],
)
def test_bad_lists(read, text, message):
    with pytest.raises(PysentiError, match=message):
        read(text)
