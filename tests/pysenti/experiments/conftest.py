import os
import tarfile
from pathlib import Path

import pytest

from tests.lab import tiny_net


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A working folder with tiny nets, some photos and tables, and four runs that version 0.2 left there."""
    with tarfile.open(Path(__file__).with_name("runs_of_format_1.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = tmp_path / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read().replace(b"{HOME}", bytes(tmp_path)))
            os.utime(path, (member.mtime, member.mtime))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pysenti.formats.prototxt.read_net", tiny_net)
    return tmp_path
