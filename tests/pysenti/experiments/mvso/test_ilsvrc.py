"""BVLC's downloads, from a server on loopback."""

import hashlib
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from pysenti.base.errors import PysentiError
from pysenti.experiments.mvso import ilsvrc

CONTENT = b"weights" * 100


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder))) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PYSENTI_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(ilsvrc, "ADDRESS", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setitem(ilsvrc.WEIGHTS, "caffenet", ("net", f"sha1:{hashlib.sha1(CONTENT).hexdigest()}"))
        yield folder
        server.shutdown()


def test_a_download_that_was_cut_off_is_not_kept_and_a_whole_one_works_offline(site, tmp_path):
    with pytest.raises(PysentiError, match=r"cannot download .*/net .*WEIGHTS=scratch"):
        ilsvrc.ilsvrc_weights("caffenet")
    (site / "net").write_bytes(CONTENT[:300])
    with pytest.raises(PysentiError, match="/net: the download has the wrong checksum"):
        ilsvrc.ilsvrc_weights("caffenet")
    assert not list((tmp_path / "cache").glob("[!.]*"))
    (site / "net").write_bytes(CONTENT)
    assert ilsvrc.ilsvrc_weights("caffenet").read_bytes() == CONTENT
    (site / "net").unlink()
    assert ilsvrc.ilsvrc_weights("caffenet").read_bytes() == CONTENT


def test_the_mean_comes_out_of_its_archive(site):
    (site / ilsvrc.MEAN_ARCHIVE).write_text("<html>Moved</html>")
    with pytest.raises(PysentiError, match=r"damaged.*MEAN="):
        ilsvrc.ilsvrc_mean()
    (site / "mean").write_bytes(CONTENT)
    with tarfile.open(site / ilsvrc.MEAN_ARCHIVE, "w:gz") as archive:
        archive.add(site / "mean", f"./{ilsvrc.MEAN_NAME}")
    assert ilsvrc.ilsvrc_mean().read_bytes() == CONTENT
