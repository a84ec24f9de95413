import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

from data_tools.web import deviantart, flickr
from data_tools.web.service import tag_of
from tests.data_tools.web.commands import crawl, listed, photos, table
from tests.data_tools.web.server import KEYS, page_of_html
from tests.support import invoke


def test_anps_come_from_tags_first_and_then_from_text(server, tmp_path):
    server.add("flickr", 5, title="an old house", license=0)
    server.add("flickr", 2, tags="oldhouse")
    server.add("flickr", 1, tags="oldhouse", kind="404")
    server.add("flickr", 7, tags="niñofeliz")
    server.add("flickr", 1, title="老房子", license=99)
    said = crawl(tmp_path, "anps", ["Old House", "niño_feliz", "老_房子", "rare_thing"], "--photos", 6)
    rows = table(tmp_path)
    assert [(row["anp"], row["source"], row["licence"]) for row in rows] == [
        *[("old_house", "tag", "CC BY 2.0")] * 3,
        *[("old_house", "text", "All Rights Reserved")] * 3,
        *[("niño_feliz", "tag", "CC BY 2.0")] * 6,
        ("老_房子", "text", "Flickr licence 99"),
    ]
    assert (rows[0]["id"], rows[0]["owner"], rows[0]["owner_name"]) == ("1005", "1005@N00", "'=Ann")
    assert (rows[2]["image"], rows[2]["status"], len(photos(tmp_path))) == ("", "dead", 12)
    assert "found nothing: 1 (rare_thing)" in said
    assert not server.asked("text=ni") and not server.asked("getList")
    assert server.asked("/rest/") == server.asked("safe_search=1")


def test_only_the_chosen_licences_are_taken(server, tmp_path):
    for licence in (0, 4, 9):
        server.add("flickr", 1, tags="joy", license=licence)
    crawl(tmp_path, "terms", ["joy"], "--licences", "4,9")
    assert [row["licence"] for row in table(tmp_path)] == ["CC BY 2.0", "CC0 1.0"]
    assert not server.asked("/api/")


def test_keywords_get_past_the_cap_and_download_nothing(server, tmp_path):
    server.add("flickr", 4600, tags="joy", title="Fun")
    crawl(tmp_path, "keywords", ["joy"], "--photos", 10_000)
    rows = table(tmp_path, "metadata.csv")
    assert sorted(row["id"] for row in rows) == [photo["id"] for photo in server.flickr]
    first = [rows[0][name] for name in ("keyword", "owner", "title", "description", "tags", "url")]
    assert first == ["joy", "1000@N00", "Fun", "Line one,\nand two", "joy", server.flickr[0]["url"]]
    assert server.asked() == server.asked("/rest/") and max(server.tries.values()) == 1


def test_photos_behind_a_repeated_page_are_found(server, tmp_path):
    server.add("flickr", 1100, tags="joy")
    server.interfere = lambda request: (
        None if "min_upload_date" in request.query else server.flickr_call({**request.query, "page": 1})
    )
    crawl(tmp_path, "keywords", ["joy"], "--photos", 1100)
    assert len({row["id"] for row in table(tmp_path, "metadata.csv")}) == 1100


def test_a_search_ends_if_dates_narrow_nothing(server, tmp_path):
    server.add("flickr", 600, tags="joy")
    server.interfere = lambda request: server.flickr_call(
        {**request.query, "page": 1, "min_upload_date": 0, "max_upload_date": 2**40}
    )
    assert "500 rows" in crawl(tmp_path, "keywords", ["joy"])


def test_terms_bring_photos_and_comments_from_both_services(server, tmp_path):
    server.faulty, server.token_life = True, 3
    server.add("flickr", 2, tags="happy", title="so cute", comments=["<b>Happy</b>,\n\0day", "=cute \ud83d"])
    server.add("flickr", 1, tags="happy")
    server.add("flickr", 1, tags="happy", count_comments="0")
    server.add("flickr", 1, tags="happy", comments=["gone"], deleted=True)
    server.add("flickr", 1, tags="happy", comments=["no photo"], kind="unavailable")
    server.add("deviantart", 1, tags="happy", comments=[*map(str, range(120)), "[Hidden by Owner]"])
    server.add("deviantart", 1, tags="happy", comments=["mature"], mature=True)
    server.add("deviantart", 1, tags="happy", comments=["a poem"], writing=True)
    server.add("deviantart", 60, tags="cute")
    crawl(tmp_path, "terms", ["happy", "cute"], "--timeout", 0.5)
    rows, comments = table(tmp_path), table(tmp_path, "comments.csv")
    assert Counter((row["term"], row["service"], row["licence"]) for row in rows) == {
        ("happy", "flickr", "CC BY 2.0"): 6,
        ("happy", "deviantart", "No License"): 1,
        ("cute", "flickr", "CC BY 2.0"): 2,
        ("cute", "deviantart", "No License"): 60,
    }
    assert [row["text"] for row in comments] == [
        *["<b>Happy</b>,\nday", "'=cute "] * 2,
        *map(str, range(120)),
    ]
    assert {row["image"] for row in comments} == {rows[place]["image"] for place in (0, 1, 6)}
    assert len(set(server.asked("getList"))) == 4
    assert len(server.tokens) > 1 and not server.asked("mature_content=true")

    server.faulty = False
    crawl(tmp_path, "terms", ["happy"], "--mature", "--service", "deviantart")
    assert table(tmp_path, "comments.csv")[-1]["text"] == "mature"


def test_deviantart_pages_that_repeat_for_ever_end(server, tmp_path):
    deviation = {"deviationid": "1", "content": {"src": f"{server.url}/ok/a.jpg"}, "stats": {"comments": 0}}
    page = {"results": [deviation], "has_more": True, "next_offset": 0}
    server.interfere = lambda request: web.json_response(page) if "browse" in request.path else None
    assert "photos: 1 of 1" in crawl(tmp_path, "terms", ["joy"], "--service", "deviantart")


def test_calls_are_spaced_to_the_rate_limit_and_retries_count(server, tmp_path):
    server.interfere = lambda request: page_of_html(500)
    crawl(tmp_path, "keywords", ["joy"], "--calls-per-hour", 3600 * 10, status=1)
    times = [when for _, when in server.requests]
    assert len(times) == 5 and times[-1] - times[1] >= 0.2  # a busy machine can only add to it


def test_a_failed_search_writes_no_table_and_a_rerun_goes_on(server, tmp_path):
    server.add("flickr", 2, tags="joy")
    server.interfere = lambda request: page_of_html(503) if "fear" in request.path_qs else None
    assert "search for 'fear' failed: HTTP 503" in crawl(tmp_path, "anps", ["joy", "fear"], status=1)
    assert not (tmp_path / "out" / "manifest.csv").exists()
    server.interfere = lambda request: None
    server.requests.clear()
    assert "photos: 2 of 2" in crawl(tmp_path, "anps", ["joy", "fear"])
    assert not server.asked("joy")


def test_comments_that_fail_wait_for_the_next_run(server, tmp_path):
    server.add("flickr", 3, tags="joy", comments=["Lovely"])
    server.interfere = lambda request: page_of_html(500) if "photo_id=1001" in request.path_qs else None
    assert "comments of 1 photos failed (HTTP 500)" in crawl(tmp_path, "terms", ["joy"], status=1)
    assert len(table(tmp_path, "comments.csv")) == 2
    server.interfere = lambda request: None
    assert "comments: 3" in crawl(tmp_path, "terms", ["joy"])


def test_a_service_without_comments_stops_the_crawl_early(server, tmp_path):
    server.add("deviantart", 30, tags="joy", comments=["Lovely"])
    gone = {"error": "invalid_request", "error_description": "Api endpoint not found."}
    server.interfere = lambda request: (
        web.json_response(gone, status=404) if "/comments/" in request.path else None
    )
    assert "deviantart gives no comments: HTTP 404" in crawl(tmp_path, "terms", ["joy"], status=1)
    assert len(server.asked("/comments/")) == 10


@pytest.mark.parametrize("path", ["/oauth2/token", "browse/tags", "/comments/"])
def test_deviantarts_403_page_is_a_rate_limit(server, tmp_path, path):
    server.add("deviantart", 1, tags="joy", comments=["Lovely"])
    server.interfere = lambda request: (
        page_of_html(403) if path in request.path and server.tries[request.path_qs] < 7 else None
    )
    assert "comments: 1" in crawl(tmp_path, "terms", ["joy"], "--service", "deviantart")


def test_deviantarts_403_in_json_is_final(server, tmp_path):
    server.interfere = lambda request: web.json_response({"error": "insufficient_scope"}, status=403)
    assert "HTTP 403" in crawl(tmp_path, "terms", ["joy"], "--service", "deviantart", status=1)
    assert len(server.asked()) == 1


@pytest.mark.parametrize(("failing", "path"), [("flickr", "/rest/"), ("deviantart", "/api/")])
def test_one_services_failure_costs_neither_the_others_rows_nor_its_own_earlier_ones(
    server, tmp_path, failing, path
):
    for service in ("flickr", "deviantart"):
        for tag in ("joy", "fear"):
            server.add(service, 1, tags=tag, comments=["Lovely"])
    crawl(tmp_path, "terms", ["joy"])
    server.interfere = lambda request: page_of_html(500) if path in request.path else None
    assert f"{failing}: the search for 'fear' failed" in crawl(tmp_path, "terms", ["fear", "joy"], status=1)
    rows = [(row["term"], row["service"] == failing) for row in table(tmp_path)]
    assert sorted(rows) == [("fear", False), ("joy", False), ("joy", True)]
    assert len(table(tmp_path, "comments.csv")) == 3
    server.interfere = lambda request: None
    assert "comments: 4" in crawl(tmp_path, "terms", ["fear", "joy"])


def test_a_crawl_does_not_replace_its_queries(server, tmp_path):
    queries = listed(tmp_path / "comments.csv", ["joy"])
    said = invoke("pysenti-data", "crawl", "terms", queries, tmp_path, "--overwrite", status=1)
    assert "would replace the input" in said and not server.asked()


FAULTS = {
    "none": lambda request: None,
    "echo": lambda request: web.json_response({"stat": "fail", "code": 112, "message": request.path_qs}),
    "redirect": lambda request: web.Response(
        status=302, headers={"Location": f"/elsewhere?{request.query_string}"}
    ),
    "hang up": lambda request: request.transport.close(),
    "garbage": lambda request: request.transport.write(f"{request.path_qs}\r\n\r\n".encode()),
}


@pytest.mark.parametrize("service", ["flickr", "deviantart"])
@pytest.mark.parametrize("fault", FAULTS)
def test_keys_reach_no_message_and_no_file(server, tmp_path, caplog, service, fault):
    server.add(service, 1, tags="joy", comments=["Lovely"])
    server.interfere = FAULTS[fault]
    said = crawl(
        tmp_path, "terms", ["joy"], "--service", service, "--retries", 1, status=int(fault != "none")
    )
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for secret in [*KEYS.values(), *server.tokens]:
        assert secret not in said + caplog.text and secret.encode() not in written
    assert not server.asked("elsewhere")


@pytest.mark.parametrize("variable", ["FLICKR_API_KEY", "DEVIANTART_CLIENT_SECRET"])
def test_a_wrong_key_is_named_and_not_shown(server, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, "wrong-0c9d")
    said = crawl(tmp_path, "terms", ["joy"], status=1)
    assert variable in said and "wrong-0c9d" not in said
    assert max(server.tries.values()) == 1


def test_services_are_those_with_keys(server, tmp_path, monkeypatch):
    server.add("deviantart", 1, tags="joy")
    assert "Flickr only" in crawl(tmp_path, "anps", ["joy"], "--service", "deviantart", status=1)
    monkeypatch.delenv("FLICKR_API_KEY")
    assert "set FLICKR_API_KEY in" in crawl(tmp_path, "anps", ["joy"], status=1)
    assert "Leaving out flickr" in crawl(tmp_path, "terms", ["joy"])
    monkeypatch.delenv("DEVIANTART_CLIENT_ID")
    assert "DEVIANTART_CLIENT_ID" in crawl(tmp_path, "terms", ["joy"], status=1)


def test_photos_that_a_service_names_are_guarded_as_a_list_is(server, tmp_path):
    server.add("flickr", 1, tags="joy")
    queries = listed(tmp_path / "queries.txt", ["joy"])
    said = invoke(
        "pysenti-data", "crawl", "anps", queries, tmp_path / "out", "--calls-per-hour", 10**9, status=1
    )
    assert "refused: 1" in said and not server.asked("/ok/")


def test_captions_choose_the_terms(server, tmp_path):
    server.add("flickr", 1, tags="happy", comments=["Lovely"])
    captions = ["image,caption", "a.jpg,A happy dog", "b.jpg,A happy cat in a scary mask"]
    assert crawl(tmp_path, "captions", captions, "--dry-run").split() == ["happy", "scary"]
    assert not server.asked()
    assert "comments: 1" in crawl(tmp_path, "captions", captions, "--top", 1)
    assert not server.asked("scary")


def test_tags_lose_case_spaces_and_punctuation_and_keep_accents():
    assert [tag_of(query) for query in ("Old House", "l'e\u0301té,_chaud", "老_房子")] == [
        "oldhouse",
        "létéchaud",
        "老房子",
    ]


def test_the_services_saved_replies_are_understood(shared_data):
    def saved(name):
        return json.loads((shared_data / "api-replies" / f"{name}.json").read_text())

    total, found = flickr.read_search(saved("flickr-photos-search"))
    assert (total, found[0].id, found[0].licence) == (799, "14256698876", "All Rights Reserved")
    assert (
        found[0].url.endswith("/3744/14256698876_2b00fa5537.jpg") and found[0].description == "San Francisco"
    )
    assert flickr.read_comments(saved("flickr-comments-getList")) == ["Edited comment."]
    ((_, photo, is_mature),) = deviantart.read_search({"results": [saved("deviantart-deviation")]})
    assert photo.url.endswith("jark_promo_by_devart.jpg") and not is_mature and not photo.may_have_comments
    bodies = [body for _, body in deviantart.read_comments(saved("deviantart-comment-thread"))]
    assert (bodies[0], bodies[-1]) == ("What a lovely morning scene...", "")


NET = """
layer {{ name: "data" type: "Data" top: "data" top: "label" transform_param {{ mean_file: "{0}/mean.binaryproto" scale: 0.002 }} data_param {{ source: "{0}" backend: LMDB batch_size: 8 }} }}
layer {{ name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param {{ num_output: 2 }} }}
layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }}
"""
SOLVER = 'net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed" max_iter: 20 display: 10 snapshot_prefix: "net" solver_mode: CPU'


@pytest.mark.caffe
@pytest.mark.parametrize("kind", ["anps", "terms"])
def test_from_a_crawl_to_caffe_train(server, tmp_path, kind):
    for tag, comment in (("redcar", "So beautiful!"), ("bluesky", "What a scary picture")):
        server.add("flickr", 12, tags=tag, comments=[comment])
        server.add("flickr", 1, tags=tag, comments=[comment], kind="unavailable")
        server.add("deviantart", 4, tags=tag, comments=[comment])
    crawl(tmp_path, kind, ["red car", "blue sky"])
    out, lists = tmp_path / "out", tmp_path / "lists"
    if kind == "anps":
        invoke("pysenti-data", "pools", out, lists, "--min-photos", 10)
        lists /= "tag"
    else:
        invoke("pysenti-data", "labels", out / "comments.csv", lists, "--images", out, "--classes", 2)
    invoke("pysenti-data", "lmdb", lists / "train.txt", tmp_path / "train", "--root", out, "--size", 8)
    listed(tmp_path / "net.prototxt", [NET.format("train")])
    listed(tmp_path / "solver.prototxt", [SOLVER])
    command = [
        Path(sys.executable).with_name("caffe"),
        "train",
        "-solver",
        "solver.prototxt",
        "-minloglevel",
        "0",
    ]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    losses = [float(loss) for loss in re.findall(r"Iteration \d+.*, loss = (\S+)", log)]
    assert losses[0] > 0.6 and losses[-1] < 0.2
    assert (tmp_path / "net_iter_20.caffemodel").exists()
