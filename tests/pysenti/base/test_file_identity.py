"""Files are known by their content, and outputs replace only what is ours."""

import os
import shutil

import pytest

from pysenti.base import files
from pysenti.base.errors import PysentiError
from pysenti.base.files import claim, content_id, content_ids, contents_fingerprint, staged, write_text


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSENTI_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"first")
    return tmp_path / "a.jpg"


@pytest.fixture
def reads(monkeypatch):
    """The files that get hashed, where every file is old enough to be remembered."""
    read, real = [], files._hash
    monkeypatch.setattr(files, "CLOCK_TICK_NS", -(10**9))
    monkeypatch.setattr(files, "_hash", lambda path: read.append(path) or real(path))
    return read


def replace_in_disguise(path, content):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # for one tick of the clock at most
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_identity_survives_a_touch_a_copy_and_another_working_directory(photo, tmp_path, monkeypatch):
    identity, together = content_id(photo), contents_fingerprint([photo])
    os.utime(photo, (1, 1))
    copy = shutil.copy(photo, tmp_path / "b.jpg")
    monkeypatch.chdir(tmp_path)
    assert list(content_ids([photo, copy, "a.jpg"])) == [identity] * 3
    assert contents_fingerprint([copy]) == together


def test_a_rerun_reads_nothing_but_a_file_replaced_with_the_same_size_and_time(photo, reads):
    identity = content_id(photo)
    assert content_id(photo) == identity and len(reads) == 1
    replace_in_disguise(photo, b"other")
    assert content_id(photo) != identity


def test_a_file_changed_within_the_clock_tick_is_not_remembered(photo, reads, monkeypatch):
    monkeypatch.setattr(files, "CLOCK_TICK_NS", 3600 * 10**9)
    assert content_id(photo) == content_id(photo) and len(reads) == 2


def test_what_is_no_file_has_no_identity(tmp_path):
    assert list(content_ids([tmp_path, tmp_path / "missing", "a\0b"])) == [None] * 3


@pytest.mark.parametrize("broken", ["cache", f"cache/{files.KNOWN_FILES}"])
def test_identity_needs_no_working_cache(photo, tmp_path, reads, broken):
    write_text(tmp_path / broken, "neither a folder nor a database" * 9)
    assert content_id(photo) == content_id(shutil.copy(photo, tmp_path / "b.jpg")) is not None


def test_only_an_unedited_output_of_ours_is_replaced(tmp_path):
    out = tmp_path / "labels.csv"
    for text in ("one", "two"):
        claim(out)
        write_text(out, text)
    out.write_text("mended by the user")
    with pytest.raises(PysentiError, match=r"labels\.csv: it exists, and is not as pysenti wrote it"):
        claim(out)
    claim(out, recognise=lambda path: True)
    claim(out, overwrite=True)
    assert not files.is_ours(out)
    write_text(out, "mended by the user")
    assert files.is_ours(out)


def test_an_input_is_never_replaced(photo, tmp_path):
    (tmp_path / "link.jpg").symlink_to(photo)
    for out in (photo, tmp_path):
        with pytest.raises(PysentiError, match="would replace the input"):
            claim(out, inputs=[None, tmp_path / "missing", tmp_path / "link.jpg"], overwrite=True)


def test_a_draft_is_on_the_disk_before_it_replaces_anything(tmp_path, monkeypatch):
    out, synced = tmp_path / "model", {}
    monkeypatch.setattr(os, "fsync", lambda file: synced.update({os.fstat(file).st_ino: out.exists()}))
    with staged(out) as draft:
        (draft / "inner").mkdir(parents=True)
        (draft / "inner" / "weights").write_bytes(b"1")
    assert synced == {path.stat().st_ino: False for path in (out, *out.rglob("*"))}
