import os

import pytest
from PIL import Image

from pysenti.base.errors import PysentiError
from pysenti.photos.decoding import is_readable
from pysenti.photos.folders import photos_under

PHOTOS = {"1234": "JPEG", "a.jp2": "JPEG2000", "a.jpg_large": "PNG", "a.mpo": "MPO", "a.pnm": "PPM"}


def test_photos_are_found_by_suffix_or_content(tmp_path, capsys):
    for name, kind in PHOTOS.items():
        Image.new("RGB", (8, 8)).save(tmp_path / name, kind)
    (tmp_path / "README").write_text("BMW photos")
    (tmp_path / "film.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    os.mkfifo(tmp_path / "pipe")
    photos = list(photos_under(tmp_path))
    assert photos == [str(tmp_path / name) for name in PHOTOS]
    assert all(map(is_readable, photos))
    assert not capsys.readouterr().err


def test_raw_files_are_counted_and_named(tmp_path, capsys):
    for name in ("a.CR2", "b.dng"):
        Image.new("RGB", (8, 8)).save(tmp_path / name, "TIFF")
    assert not list(photos_under(tmp_path))
    assert f"cannot be read: 2 ({tmp_path}/a.CR2, {tmp_path}/b.dng)" in capsys.readouterr().err


def test_a_folder_that_cannot_be_read_is_named(tmp_path, monkeypatch, capsys):
    def scandir(path, scandir=os.scandir):  # permissions do not bind root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    (tmp_path / "locked").mkdir()
    (tmp_path / "a.jpg").touch()
    monkeypatch.setattr(os, "scandir", scandir)
    assert list(photos_under(tmp_path)) == [str(tmp_path / "a.jpg")]
    assert f"1 ({tmp_path}/locked (Permission denied))" in capsys.readouterr().err
    with pytest.raises(PysentiError, match="locked: Permission denied"):
        list(photos_under(tmp_path / "locked"))
