"""The readers of addresses and of queries. Nothing here is fetched."""

import gzip

import pytest

from data_tools.web.queries import frequent_terms, read_queries
from data_tools.web.url_lists import read_url_list
from pysenti.base.errors import PysentiError

A, B = "http://photos.test/a.jpg", "https://photos.test/w_3,h_2/b.jpg?x=1;y=2"


def read(path):
    urls = read_url_list(path)
    return [(url, dict(zip(urls.columns, cells))) for url, cells in urls.rows()]


@pytest.mark.parametrize(
    ("text", "own"),
    [
        (f"{A}\n\n{B}\n", {}),
        (f"My photos\nURL\n{A}\n{B}\n", {}),
        (f"niño_feliz,{A}\nx_y,{B}\n", {"anp": "niño_feliz"}),
        (f"old_house\t{A}\r\nx_y\t{B}\r\n", {"anp": "old_house"}),
        (f'{A},old_house\n"{B}",x_y\n', {"anp": "old_house"}),
        (f'{A},3\n"{B}",4\n', {"column2": "3"}),
        (f'Image URL;ANP;source\n{A};a_b;tag\n"{B}";c_d;text\n', {"ANP": "a_b", "source": "tag"}),
        (f"image,url\na.jpg,{A}\nb.jpg,{B}\n", {"listed_image": "a.jpg"}),
        (f'image,url,status,cause,label\n,{A},dead,HTTP 404,3\n,"{B}",dead,,4\n', {"label": "3"}),
    ],
)
def test_forms_of_a_list(tmp_path, text, own):
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        (tmp_path / "list.gz").write_bytes(gzip.compress(text.encode(encoding)))
        rows = read(tmp_path / "list.gz")
        assert [url for url, _ in rows] == [A, B]
        assert rows[0][1] == own


def test_separators_inside_the_first_address_do_not_split_it(tmp_path):
    (tmp_path / "list").write_text(f"{B}\n{A}\n")
    assert read(tmp_path / "list") == [(B, {}), (A, {})]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "neither"), ("a,b\n1,2\n", "neither"), (f"url,a,A\n{A},1,2", "same name")]
)
def test_a_list_that_cannot_be_used_is_named(tmp_path, text, cause):
    (tmp_path / "list").write_text(text)
    with pytest.raises(PysentiError, match=f"list: .*{cause}"):
        read(tmp_path / "list")


def test_yfcc_rows_keep_their_credit_and_videos_are_left_out(tmp_path, shared_data):
    lines = (shared_data / "yfcc" / "yfcc100m-100-rows.tsv").read_text().splitlines()
    rows = read(shared_data / "yfcc" / "yfcc100m-100-rows.tsv")
    assert [url for url, _ in rows] == [line.split("\t")[14] for line in lines if line.endswith("0")]
    assert (rows[0][1]["id"], rows[0][1]["owner"]) == ("271696906", "u150407")
    assert rows[0][1]["licence"].startswith("Attribution-NonCommercial-NoDerivs")
    (tmp_path / "list").write_text(f"{lines[1][:-1]}1\n{lines[0]}\n")
    assert read(tmp_path / "list") == rows[:1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "old_house\n\nNiño Feliz\nOld house\n"),
        ("a.csv", "old_house,3.5\nniño_feliz,4\n"),
        ("a.csv", "My pairs\nscore;ANP\n3;old_house\n4;niño_feliz\n"),
        ("a.json", '["old_house", "niño_feliz"]'),
    ],
)
def test_forms_of_queries(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert read_queries(tmp_path / name) == ["old_house", "niño_feliz"]


@pytest.mark.parametrize("text", ["", "anp\n", "happy\n???\n", "x" * 201])
def test_queries_that_cannot_be_searched_are_refused(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(PysentiError, match=r"a\.txt: "):
        read_queries(tmp_path / "a.txt")


def test_mvso_files_are_lists_of_queries(shared_data):
    mvso = shared_data / "mvso"
    assert len(read_queries(mvso / "english_label.txt")) == 4342
    assert len(read_queries(mvso / "deepsentibank_classes.json")) == 2089
    sentiment, emotions = (
        next(mvso.glob(f"{folder}/*german*")) for folder in ("mvso_sentiment", "ANP_emotion_scores")
    )
    assert set(read_queries(sentiment)) == set(read_queries(emotions))


def test_terms_are_the_most_frequent_that_pass_the_filters(tmp_path):
    captions = ["A happy dog", "A black dog runs happily", "A scary mask", "A good dog is not cute"]
    (tmp_path / "captions.csv").write_text(
        "image,caption\n" + "".join(f"a.jpg,{text}\n" for text in captions)
    )
    assert frequent_terms(tmp_path / "captions.csv", 5) == ["happy", "scary"]
    assert frequent_terms(tmp_path / "captions.csv", 1) == ["happy"]


def test_a_query_that_could_be_a_header_loses_no_other(tmp_path):
    (tmp_path / "terms.txt").write_text("happy\nsad\nterm\ncute\n")
    assert read_queries(tmp_path / "terms.txt") == ["happy", "sad", "term", "cute"]
