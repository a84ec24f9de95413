import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.base.errors import PysentiError
from pysenti.base.text_files import MAX_LINE, SAMPLE_BYTES, read_json, read_lines, read_list, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "a", "don\u2019t", "niño", "é", "el niño don\u2019t\n" * 9000], ids=len)
def test_usual_encodings_need_no_option(tmp_path, text, encoding):
    (tmp_path / "f").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "f") == text


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\ufeff")))
def test_any_utf8_is_read_as_utf8(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("text") / "f"
    path.write_bytes(text.encode())
    assert read_text(path) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("plain", [SAMPLE_BYTES - 2, SAMPLE_BYTES - 1, 3 * SAMPLE_BYTES])
def test_the_first_accent_may_come_late_or_straddle_the_sample(tmp_path, plain, encoding):
    text = "a" * plain + "\u2019ñ and more"
    (tmp_path / "f").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "f") == text


def test_a_named_encoding_is_used(tmp_path):
    (tmp_path / "f").write_bytes("привет".encode("cp1251"))
    assert read_text(tmp_path / "f", "cp1251") == "привет"
    with pytest.raises(PysentiError, match="not all of it is utf-8"):
        read_text(tmp_path / "f", "utf-8")
    with pytest.raises(PysentiError, match="'klingon' is not the name of an encoding"):
        read_text(tmp_path / "f", "klingon")


def test_a_list_drops_blank_lines_and_takes_any_line_end(tmp_path):
    (tmp_path / "f").write_bytes(b" a b \r\n\r\nc\rd\n \n")
    assert read_list(tmp_path / "f") == ["a b", "c", "d"]


@pytest.mark.parametrize(
    "content, message",
    [(b"a\n" + b"b" * (MAX_LINE + 1), "line 2: longer"), (b"PK\3\4\0", "not a text file")],
    ids=["long", "binary"],
)
def test_lines_that_are_not_text_are_refused(tmp_path, content, message):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(PysentiError, match=message):
        list(read_lines(tmp_path / "f"))


@pytest.mark.parametrize("text", ["", "{", "[" * 100_000], ids=["empty", "cut", "deep"])
def test_broken_json_is_named(tmp_path, text):
    (tmp_path / "f").write_text(text)
    with pytest.raises(PysentiError, match="f: not valid JSON"):
        read_json(tmp_path / "f")


def test_gzip_is_read_and_a_cut_one_is_named(tmp_path):
    packed = gzip.compress("niño\n".encode("cp1252") * 99)
    (tmp_path / "f.gz").write_bytes(packed)
    assert read_list(tmp_path / "f.gz") == ["niño"] * 99
    (tmp_path / "f.gz").write_bytes(packed[:-9])
    with pytest.raises(PysentiError, match="cut off"):
        read_list(tmp_path / "f.gz")
