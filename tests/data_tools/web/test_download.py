import asyncio
import gzip
import re
import shutil
import socket
import sqlite3
import time
from contextlib import closing
from email.utils import formatdate

import pytest
from aiohttp import web
from aiohttp.resolver import ThreadedResolver
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from data_tools.web.addresses import PublicResolver, is_public
from data_tools.web.client import Host, seconds_asked
from data_tools.web.photo_store import photo_name
from pysenti.base.files import exclusive
from tests.data_tools.web.commands import QUICK, download, listed, photos, table
from tests.data_tools.web.server import page_of_html, picture
from tests.support import invoke


def outcomes(folder):
    return [(row["status"], row["cause"]) for row in table(folder)]


def test_only_whole_photos_are_kept_and_the_rest_is_recorded(server, tmp_path):
    expected = {
        "ok": ("ok", ""),
        "moved": ("ok", ""),
        "busy": ("ok", ""),
        "stall": ("ok", ""),
        "404": ("dead", "HTTP 404"),
        "410": ("dead", "HTTP 410"),
        "loop": ("dead", "10 redirects"),
        "unavailable": ("placeholder", "stands in"),
        "html": ("not a photo", "a web page"),
        "half": ("not a photo", "truncated"),
        "empty": ("not a photo", "not a JPEG"),
        "endless": ("too large", "0.1 MB"),
        "cut": ("failed", "cut off"),
        "403": ("failed", "HTTP 403"),
        "500": ("failed", "HTTP 500"),
    }
    urls = [f"{server.url}/{kind}/{kind}.jpg" for kind in expected]
    said = download(tmp_path, urls, "--timeout", 0.5, "--max-megabytes", 0.1, status=1)
    assert "photos: 4 of 15" in said
    for row, url, (kind, (status, cause)) in zip(table(tmp_path), urls, expected.items()):
        assert (row["url"], row["status"], bool(row["image"])) == (url, status, status == "ok")
        assert cause in row["cause"]
        assert not row["image"] or (tmp_path / "out" / row["image"]).read_bytes() == picture(f"{kind}.jpg")
    assert len(photos(tmp_path)) == 4
    assert [len(server.asked(f"/{kind}/")) for kind in ("404", "403", "500")] == [1, 1, 5]

    server.requests.clear()
    download(tmp_path, urls, "--max-megabytes", 0.1, "--retries", 0, status=1)
    assert sorted(what.split("/")[1] for what in server.asked()) == ["403", "500", "cut"]


def test_a_rerun_fetches_what_a_new_cap_allows_and_what_was_lost(server, tmp_path):
    server.body = lambda name: picture(name) + bytes(5000 * (name == "big.jpg"))
    urls = [f"{server.url}/ok/{name}.jpg" for name in ("big", "emptied", "kept", "kept")]
    download(tmp_path, urls, "--max-megabytes", 0.002)
    assert [status for status, _ in outcomes(tmp_path)] == ["too large", "ok", "ok", "ok"]
    (tmp_path / "out" / photo_name(urls[1])).write_bytes(b"")
    assert "photos: 4 of 4" in download(tmp_path, urls)
    assert server.tries == {"/ok/big.jpg": 2, "/ok/emptied.jpg": 2, "/ok/kept.jpg": 1}


def test_a_picture_that_many_addresses_redirect_to_is_a_placeholder(server, tmp_path):
    urls = [f"{server.url}/shrug/{number}.jpg" for number in range(5)]
    download(tmp_path, [*urls, f"{server.url}/png/shrug.png", f"{server.url}/moved/a.jpg"])
    assert [status for status, _ in outcomes(tmp_path)] == ["placeholder"] * 6 + ["ok"]
    assert len(photos(tmp_path)) == 1


def test_a_repeated_picture_is_pointed_out_and_can_be_named_a_placeholder(server, tmp_path):
    urls = [*(f"{server.url}/ok/{number}/same.jpg" for number in range(5)), f"{server.url}/ok/other.jpg"]
    example = re.search(r"5 addresses gave the same.*--placeholder (.*)", download(tmp_path, urls))[1]
    assert "photos: 1 of 6" in download(tmp_path, urls, "--placeholder", example)
    assert (len(photos(tmp_path)), len(server.asked())) == (1, 6)


def test_requests_overlap_up_to_the_limit_for_a_host(server, tmp_path):
    server.delay = 0.05
    download(tmp_path, [f"{server.url}/ok/{number}.jpg" for number in range(20)], "--per-host", 4)
    assert 1 < server.most_at_once <= 4


def test_a_host_that_asks_for_a_pause_gets_no_request_at_all(server, tmp_path):
    download(tmp_path, [f"{server.url}/busy/a.jpg?wait=1", f"{server.url}/ok/b.jpg"], "--per-host", 1)
    first, *later = (when for _, when in server.requests)
    assert len(later) == 2 and min(later) >= first + 1


def test_a_rate_limit_that_names_no_pause_slows_the_download_until_it_passes(server, tmp_path):
    answered = [0.0]

    def limit(request):
        if time.monotonic() < answered[-1] + 0.03:
            return page_of_html(429)
        answered.append(time.monotonic())

    server.interfere = limit
    urls = [f"{server.url}/ok/{number}.jpg" for number in range(40)]
    assert "photos: 40 of 40" in download(tmp_path, urls)
    assert len(server.asked()) < 100  # the first burst, and few refusals after it


def test_rare_refusals_do_not_add_up_to_a_standstill():
    async def new_host():  # Python 3.8 makes a semaphore only inside an event loop
        return Host("photos.test", 1, 0)

    host = asyncio.run(new_host())
    for number in range(3000):
        url = URL(f"http://photos.test/{number}")
        if number % 50 == 0:
            host.slow_down(url, time.monotonic(), 0, first_pause=1)
        host.speed_up(url, time.monotonic())
    assert 0 < host.slowed_interval < 0.1


def test_a_host_that_always_limits_is_given_up_and_the_others_go_on(server, tmp_path, monkeypatch):
    monkeypatch.setattr("data_tools.web.client.MOST_PAUSES", 3)
    server.interfere = lambda request: page_of_html(429) if request.host.startswith("127.0.0.1") else None
    urls = [f"{server.url}/ok/{number}.jpg" for number in range(200)]
    download(tmp_path, [*urls, f"http://localhost:{server.port}/ok/a.jpg"], status=1)
    assert outcomes(tmp_path) == [("failed", "HTTP 429")] * 200 + [("ok", "")]
    assert len(server.asked()) < 100


@pytest.mark.parametrize("headers", [{"Content-Encoding": "gzip"}, {}])
def test_a_gzipped_photo_is_unpacked_up_to_the_size_cap(server, tmp_path, headers):
    packed = gzip.compress(picture("a"))
    bodies = {"/a.jpg": packed, "/bomb.jpg": gzip.compress(bytes(10**6)), "/cut.jpg": packed[:-20]}
    server.interfere = lambda request: web.Response(body=bodies[request.path], headers=headers)
    download(tmp_path, [server.url + path for path in bodies], "--max-megabytes", 0.1, status=1)
    assert [status for status, _ in outcomes(tmp_path)] == ["ok", "too large", "failed"]
    assert [path.read_bytes() for path in photos(tmp_path)] == [picture("a")]


def test_a_folder_from_version_0_2_goes_on_and_gets_what_that_could_not_read(server, tmp_path):
    urls = [f"{server.url}/{path}" for path in ("ok/kept.jp2", "html/page.jpg", "ok/refused.heic")]
    server.body = lambda name: b"?" if name == "refused.heic" else picture(name)
    download(tmp_path, urls)
    (tmp_path / "out" / ".pysenti-outputs").unlink()
    with closing(sqlite3.connect(tmp_path / "out" / ".journal")) as journal, journal:
        journal.execute("DELETE FROM answers WHERE question = 'decoders'")
    server.body = picture
    assert "photos: 2 of 3" in download(tmp_path, urls)
    assert server.tries == {"/ok/kept.jp2": 1, "/html/page.jpg": 1, "/ok/refused.heic": 2}
    assert photo_name(urls[0]).endswith(".jpg")


def test_an_edited_manifest_needs_overwrite(server, tmp_path):
    urls = [f"{server.url}/ok/a.jpg"]
    download(tmp_path, urls)
    edited = listed(tmp_path / "out" / "manifest.csv", ["image,my rating"])
    assert "--overwrite" in download(tmp_path, urls, status=1)
    assert edited.read_text() == "image,my rating\n"


def test_retry_after_is_seconds_or_a_date():
    assert [seconds_asked(text) for text in ("7", "", "soon", "-3", formatdate(0))] == [7, 0, 0, 0, 0]
    assert seconds_asked(formatdate(time.time() + 9000, usegmt=True)) > 8000


def test_addresses_and_redirects_stay_on_the_web(server, tmp_path):
    (tmp_path / "own.jpg").write_bytes(picture("own"))
    others = [(tmp_path / "own.jpg").as_uri(), f"ftp://127.0.0.1:{server.port}/ok/a.jpg"]
    download(
        tmp_path,
        [*(f"{server.url}/to/a?address={url}" for url in others), *others, "http://[", "x"],
        status=1,
    )
    assert [status for status, _ in outcomes(tmp_path)] == ["refused"] * 6
    assert len(server.asked()) == 2


@pytest.fixture
def resolve_to_the_server(server):
    async def resolve(self, host, port=0, family=0):
        return [
            {
                "hostname": host,
                "host": "127.0.0.1",
                "port": server.port,
                "family": socket.AF_INET,
                "proto": 0,
                "flags": 0,
            }
        ]

    return resolve


def test_private_addresses_need_the_option(server, tmp_path, monkeypatch, resolve_to_the_server):
    monkeypatch.setattr(ThreadedResolver, "resolve", resolve_to_the_server)
    hosts = ["127.0.0.1", "127.1", "2130706433", "[::ffff:127.0.0.1]", "photos.test"]
    urls = listed(tmp_path / "urls.txt", [f"http://{host}:{server.port}/ok/a.jpg" for host in hosts])
    assert "--allow-private" in invoke("pysenti-data", "download", urls, tmp_path / "out", status=1)
    assert [status for status, _ in outcomes(tmp_path)] == ["refused"] * 5
    assert server.asked() == []
    assert "photos: 1 of 1" in download(tmp_path, [f"{server.url}/ok/a.jpg"])


def test_a_public_host_cannot_redirect_to_a_private_one(server, tmp_path, monkeypatch, resolve_to_the_server):
    monkeypatch.setattr(PublicResolver, "resolve", resolve_to_the_server)
    public = f"http://photos.test:{server.port}"
    urls = listed(
        tmp_path / "urls.txt", [f"{public}/moved/a.jpg", f"{public}/to/b?address={server.url}/ok/b.jpg"]
    )
    invoke("pysenti-data", "download", urls, tmp_path / "out")
    assert [status for status, _ in outcomes(tmp_path)] == ["ok", "refused"]
    assert server.tries["/ok/b.jpg"] == 0


def test_which_numbers_are_public():
    private = "10.1.2.3 172.16.0.9 192.168.1.9 169.254.7.7 100.64.0.9 0.0.0.0 224.0.0.9 ::1 :: fe80::9 fd00::9 fec0::9"
    carried = "::ffff:10.1.2.3 64:ff9b::10.1.2.3 2002:a01:203:: ::10.1.2.3"
    assert not any(map(is_public, f"{private} {carried}".split()))
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::9", "64:ff9b::93.184.216.34"]))


def test_a_proxy_carries_the_requests(server, tmp_path):
    hosts = []
    server.interfere = lambda request: hosts.append(request.headers["Host"])
    download(tmp_path, [f"http://127.1:{server.port}/ok/a.jpg"], "--proxy", server.url)
    assert hosts == [f"127.1:{server.port}"]
    said = invoke(
        "pysenti-data", "download", tmp_path / "urls.txt", tmp_path / "out", "--proxy", server.url, status=2
    )
    assert "needs --allow-private" in said


@given(
    st.lists(st.one_of(st.text(), st.sampled_from(["/", "..", "%2f", "%00", "\\", "con", ".exe", "a" * 300])))
)
def test_any_address_gets_a_safe_name_of_its_own(parts):
    url = "http://photos.test/" + "".join(parts)
    assert re.fullmatch(r"photos/[0-9a-f]{2}/[a-z0-9_]{1,60}-[0-9a-f]{16}\.[a-z]{3,4}", photo_name(url))
    assert photo_name(url) != photo_name(f"{url}?size=2")


def test_a_flickr_photo_has_one_name_on_all_hosts():
    names = {
        photo_name(f"{host}/97/271696906_3b6ef2f46a.jpg")
        for host in ("http://farm1.test", "https://live.test")
    }
    assert [name.rpartition("/")[2] for name in names] == ["271696906_3b6ef2f46a.jpg"]


def test_nothing_is_overwritten_unasked(server, tmp_path):
    urls, out = [f"{server.url}/ok/a.jpg"], tmp_path / "out"
    out.mkdir()
    own = listed(out / "manifest.csv", urls)
    assert "would replace the input" in invoke("pysenti-data", "download", own, out, "--overwrite", status=1)
    assert "--overwrite" in download(tmp_path, urls, status=1)
    assert own.read_text() == f"{urls[0]}\n" and not server.asked()
    download(tmp_path, urls, "--overwrite")
    other = listed(tmp_path / "other.txt", urls)
    assert "--overwrite" in invoke("pysenti-data", "download", other, out, *QUICK, status=1)
    with exclusive(out / ".journal"):
        assert "another command" in download(tmp_path, urls, status=1)


def test_a_damaged_journal_costs_no_photo(server, tmp_path):
    urls = [f"{server.url}/ok/a.jpg"]
    download(tmp_path, urls)
    (tmp_path / "out" / ".journal").write_text("not a database " * 99)
    assert "delete it" in download(tmp_path, urls, status=1)
    (tmp_path / "out" / ".journal").unlink()
    assert "photos: 1 of 1" in download(tmp_path, urls, "--overwrite")
    assert len(server.asked()) == 1


def test_a_bad_line_is_named_before_any_request(server, tmp_path):
    said = download(
        tmp_path, [*[f"old_house,{server.url}/ok/a.jpg"] * 60, 'old_house,"open', "more"], status=1
    )
    assert "urls.txt, line 61" in said
    assert not server.asked() and not (tmp_path / "out").exists()


def test_flickr_style_is_ready_for_training_once_downloaded(server, tmp_path, shared_data):
    data, out = shared_data / "flickr-style", tmp_path / "out"
    out.mkdir()
    shutil.copy(data / "style_names.txt", out)
    header, *rows = (data / "flickr_style-first-500.csv").read_text().splitlines()
    rows = [re.sub(r"https?://[^/]+", server.url, row) for row in rows[::10]]
    rows[0] = re.sub(r"/\d+/", "/404/", rows[0], count=1)
    invoke("pysenti-data", "download", listed(out / "flickr_style.csv", [header, *rows]), out, *QUICK)
    assert list(table(tmp_path)[0])[4:] == ["column1", "page_url", "label", "_split"]
    for _ in ("from the list", "from the manifest alone"):
        assert "left out: 1 " in invoke("pysenti-data", "style", out, tmp_path / "lists")
        lists = [(tmp_path / "lists" / f"{split}.txt").read_text() for split in ("train", "val", "test")]
        assert "".join(lists).count("\n") == len(photos(tmp_path)) == 49
        (out / "flickr_style.csv").unlink(missing_ok=True)


def test_an_mvso_list_feeds_the_pools(server, tmp_path):
    download(
        tmp_path,
        [f"{anp},{server.url}/ok/{anp}{n}.jpg" for anp in ("old_house", "老_房子") for n in range(10)],
    )
    invoke("pysenti-data", "pools", tmp_path / "out", tmp_path / "pools", "--min-photos", 5)
    classes = (tmp_path / "pools" / "hybrid" / "classes.txt").read_text(encoding="utf-8")
    assert sorted(classes.split()) == ["old_house", "老_房子"]
