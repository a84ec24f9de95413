"""`describe` and `search` with the shipped models, as commands and from Python."""

import csv
import io
import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pysenti
from pysenti.encoders.encoder import Encoder
from tests.support import invoke
from tests.test_docs import blocks_of, read, run_command

TABLE = (
    'image,brand,code,caption\nchina.jpg,Acme,007,"mine, too"\nflower.jpg,Zenith,8,=1\nflower.jpg,Acme,9,\n'
)


@pytest.fixture(autouse=True)
def folder(clip, tmp_path, monkeypatch):
    """A temple by a lake, a flower, and a table that names them."""
    for photo in Path(find_spec("sklearn").origin).parent.glob("datasets/images/*.jpg"):
        shutil.copy(photo, tmp_path)
    (tmp_path / "posts.csv").write_text(TABLE)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def encoded(monkeypatch):
    """The photos that go through an encoder from now on."""
    seen, encode = [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, photos: encode(self, (seen.append(one) or one for one in photos))
    )
    return seen


def results_of(*arguments):
    return [
        json.loads(line) for line in invoke("pysenti", *arguments, "--json").splitlines() if line[:1] == "{"
    ]


def test_one_pass_gives_what_caption_and_detect_do_and_no_later_question_decodes(encoded, monkeypatch):
    Image.open("flower.jpg").save("new.png")
    (described,) = results_of("describe", "new.png")
    shutil.copy("new.png", "moved.png")
    (captioned,), (detected,) = (results_of(command, "moved.png") for command in ("caption", "detect"))
    assert described == {**captioned, **detected, "image": "new.png"}
    assert "flower" in described["caption"] and described["polarity"] == "positive"
    results_of("search", "--like", "new.png", "moved.png")
    monkeypatch.delattr(pysenti.Captioner, "describe")
    (spanish,) = results_of("describe", "moved.png", "--language", "spanish")
    assert spanish["caption"] == described["caption"] and spanish["labels"] != described["labels"]
    assert encoded == ["new.png"]


@pytest.mark.parametrize("out", ["all.csv", "all.jsonl", "all.parquet"])
def test_a_tables_columns_come_along_flat_and_the_file_resumes(out):
    invoke("pysenti", "describe", "posts.csv", "--out", out)
    Path("posts.csv").write_text(TABLE + "china.jpg,Zenith,10,\n")
    assert ": 1 new results" in invoke("pysenti", "describe", "posts.csv", "--out", out)
    if out.endswith("parquet"):
        table = pd.read_parquet(out)
    else:
        lines = Path(out).read_text().splitlines()
        table = pd.DataFrame(csv.DictReader(lines) if out.endswith("csv") else map(json.loads, lines))
    assert list(table.columns[:5]) == ["image", "brand", "code", "input_caption", "caption"]
    assert table["code"].tolist() == ["007", "8", "9", "10"] and table["input_caption"][0] == "mine, too"
    assert table["label1"][0] == table["label1"][3] != table["label1"][1]
    assert (table["joy"].astype(float) > 0).all()


def test_by_reports_the_same_groups_when_all_is_done_already_and_from_python():
    command = ["describe", "posts.csv", "--by", "Brand", "--summary", "by.csv", "--out", "all.csv"]
    for new in (3, 0):
        printed = invoke("pysenti", *command, "--html", "page.html")
        assert f": {new} new results" in printed and "Acme (small)" in printed
        summary = pd.read_csv("by.csv", index_col="group")
        assert summary["photos"].to_dict() == {"Acme": 2, "Zenith": 1}
    assert "By brand" in Path("page.html").read_text("utf-8")
    assert summary["sentiment"]["Acme"] == pytest.approx(
        pd.read_csv("all.csv")["sentiment"][:2].mean(), abs=1e-4
    )
    in_python = pysenti.compare_groups(pysenti.describe("posts.csv"), "brand")
    assert in_python["sentiment"].to_dict() == summary["sentiment"].to_dict()


@pytest.mark.parametrize(
    "options, message",
    [
        (["--by", "make"], "no column 'make'"),
        (["--out", "posts.csv", "--overwrite"], "would replace the input"),
        (["--by", "brand", "--summary", "posts.csv", "--overwrite"], "would replace the input"),
    ],
)
def test_a_slip_is_refused_before_any_work(encoded, options, message):
    assert message in invoke("pysenti", "describe", "posts.csv", *options, status=1)
    assert Path("posts.csv").read_text() == TABLE and not encoded


def test_a_model_replaces_the_shipped_one_of_its_kind(lab):
    (shipped,) = results_of("describe", "flower.jpg")
    (own,) = results_of("describe", "flower.jpg", "--model", lab.imagenet_plus / "model")
    assert own["labels"] == shipped["labels"] and own["factual"] != shipped["factual"]
    (own,) = results_of("describe", "flower.jpg", "--model", lab.sentiment / "model")
    assert own["labels"] != shipped["labels"] and own["factual"] == shipped["factual"]


def test_search_ranks_by_words_or_by_likeness_and_names_an_unreadable_photo():
    for words, best in [("an orange flower", "flower.jpg"), ("a temple by a lake", "china.jpg")]:
        first, second = results_of("search", words, "china.jpg", "flower.jpg")
        assert first["image"] == best and first["score"] > second["score"] + 0.05
    Image.open("flower.jpg").reduce(2).save("small.png")
    options = ["--like", "small.png", "--top", 1, "--out", "best.csv", "--html", "best.html"]
    assert "Skipped gone.jpg" in invoke("pysenti", "search", "posts.csv", "gone.jpg", *options, status=1)
    assert pd.read_csv("best.csv")["image"].tolist() == ["flower.jpg"]
    assert Path("best.html").read_text("utf-8").count("data:image/jpeg") == 1
    assert "words and then the photos" in invoke("pysenti", "search", "flower.jpg", status=2)


def test_python_takes_a_photo_in_any_form():
    image, path = Image.open("flower.jpg"), Path("flower.jpg")
    forms = [path, image, np.asarray(image), io.BytesIO(path.read_bytes()), path.read_bytes()]
    forms += [pd.Series([path]), np.array([str(path)]), pd.DataFrame({"path": [path], "brand": ["Acme"]})]
    rows = pysenti.features(forms)
    assert rows.shape == (8, 1024) and (rows @ rows[0] > 0.98 * rows[0] @ rows[0]).all()
    table = pysenti.describe([image, "china.jpg", b"spoilt"])
    assert table["error"].notna().tolist() == [False, False, True]
    assert table.sort_values("sentiment")._repr_html_().count("data:image/jpeg") == 2
    assert pysenti.search(like=image, photos=["china.jpg", path]).index.tolist() == [1, 0]


def test_a_dataframe_keeps_its_index_and_its_types():
    posts = pd.DataFrame(
        {"file": ["china.jpg", "flower.jpg"], "day": pd.to_datetime(["2024-01-02"] * 2), "note": "<b>"},
        [7, 3],
    )
    table = pysenti.describe(posts)
    assert table["day"].equals(posts["day"]) and table["image"].to_dict() == posts["file"].to_dict()
    assert "&lt;b&gt;" in table._repr_html_()
    assert pysenti.search("an orange flower", posts, top=1).index.tolist() == [3]


@pytest.mark.parametrize("photos", [None, 3, {"a": 1}, pd.Series(["china.jpg", None]), io.StringIO()])
def test_anything_else_is_our_error(photos):
    for call in (pysenti.describe, pysenti.features, lambda photos: pysenti.search("a cat", photos)):
        with pytest.raises(pysenti.PysentiError, match="is not a photo"):
            call(photos)


def test_the_manual_goes_from_a_spreadsheet_to_a_finding_and_a_page(engine, capsys):
    """One brand shows parts of a flower, and the other parts of a temple in murky grey."""
    blocks = list(blocks_of(read("docs/analysis.md")))
    lines = blocks[0].text.splitlines()
    lines += [f"photos/{number:04}.jpg,{lines[2 - number % 2].partition(',')[2]}" for number in range(3, 9)]
    Path("photos").mkdir()
    for number in range(1, 9):
        murky = Image.open("china.jpg").convert("L").point(lambda level: level // 4)
        photo = Image.open("flower.jpg") if number % 2 else murky
        photo.crop((20 * number, 10 * number, 640, 427)).save(f"photos/{number:04}.jpg")
    Path("posts.csv").write_text("\n".join(lines))
    for block in blocks:
        if block.language == "python":
            exec(block.text, {})
        for line in block.commands():
            run_command(line, engine)
    assert "Northwind minus Contoso" in capsys.readouterr().out
    assert "Northwind is more positive than Contoso" in Path("report.html").read_text("utf-8")
    assert pd.read_csv("brands.csv")["photos"][:2].tolist() == [4, 4]
    assert pd.read_csv("results.csv")["likes"].tolist() == [412, 96] * 4


def test_a_sentiment_fitted_to_own_ratings_changes_the_feeling_alone():
    """These raters dislike flowers."""
    lines = ["image,valence"]
    for number in range(10):
        left, top = 70 * (number // 2), 30 * (number // 2)
        photo = Image.open(("china.jpg", "flower.jpg")[number % 2])
        photo.crop((left, top, left + 360, top + 300)).save(f"{number}.png")
        lines.append(f"{number}.png,{1 - number % 2}")
    Path("ratings.csv").write_text("\n".join(lines))
    invoke("pysenti", "polarity", "ratings.csv", "run", "--folds", 2)
    (shipped,), (own,) = (results_of("describe", "1.png", *model) for model in ([], ["--model", "run/model"]))
    assert (shipped["polarity"], own["polarity"]) == ("positive", "negative")
    assert (own["labels"], own["caption"]) == (shipped["labels"], shipped["caption"])
