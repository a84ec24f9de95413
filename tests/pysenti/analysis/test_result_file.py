"""`--out`: a finished row is never dropped, a stale one is never kept, and users' files stay."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from pysenti.analysis import result_file
from pysenti.analysis.feature_file import read_features
from pysenti.analysis.result_file import ResultFile, Resumed
from pysenti.base.errors import PysentiError
from pysenti.detection.scores import EMOTIONS


def rows(path):
    if str(path).endswith(".parquet"):
        return parquet.read_table(path).to_pylist()
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file) if str(path).endswith(".csv") else map(json.loads, file))


def write(path, photos, own=None, overwrite=False):
    """Each photo's result is its text. Returns the photos that were computed."""
    columns = ["image", *(own[0] if own else ()), "text"]
    file = Resumed(ResultFile(Path(path), "settings", columns, dict), photos, own, overwrite)
    results = (
        {"image": photos[at], **(own[at] if own else {}), "text": Path(photos[at]).read_text()}
        for at in file.pending
    )
    return [result["image"] for result in file.append(results)]


@pytest.fixture
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(result_file, "MAX_BLOCK", 2)
    for name in "abcde":
        Path(name).write_text(name.upper())
    return list("abcde")


def test_one_name_in_two_working_directories_is_two_photos(home, with_bank):
    for year, colour in (("2023", "red"), ("2024", "blue")):
        (home / year).mkdir()
        shutil.copy(home / "photos" / f"{colour} 0.png", home / year / "IMG_1.png")
        os.chdir(home / year)
        with_bank("detect", ".", "--out", "../all.csv")
    first, second = both = rows(home / "all.csv")
    assert first["sentiment"] != second["sentiment"]
    assert (Path(first["image"]), Path(second["image"])) == (Path("IMG_1.png"), home / "2024" / "IMG_1.png")
    os.chdir(home)
    assert "0 new results" in with_bank("detect", "2023", "2024", "--out", "all.csv")
    assert rows("all.csv") == both


def test_touching_photos_or_reinstalling_the_model_changes_nothing(home, with_bank):
    with_bank("detect", "photos", "--out", "t.csv")
    shutil.copytree("photos", "others")
    for path in (*Path("photos").iterdir(), *Path("mvso").rglob("*")):
        os.utime(path, (1, 1))
    assert "3 new results" in with_bank("detect", "others", "--out", "t.csv")
    assert "0 new results" in with_bank("detect", "photos", "--out", "t.csv")
    assert len(rows("t.csv")) == 6


@pytest.mark.parametrize("out", ["t.csv", "t.jsonl", "t.parquet"])
def test_a_photo_replaced_with_the_same_size_and_time_is_done_again_once_it_is_named(texts, out):
    write(out, texts)
    before = os.stat("c")
    Path("c").write_text("X")
    os.utime("c", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert write(out, ["a"]) == [] and len(rows(out)) == 5
    assert write(out, texts) == ["c"]
    assert "".join(row["text"] for row in rows(out)) == "ABDEX"


def test_a_project_that_has_moved_resumes(texts, tmp_path):
    Path("project/results").mkdir(parents=True)
    shutil.copy("a", "project")
    os.chdir("project")
    write("results/t.csv", ["a"])
    os.chdir(shutil.copytree(tmp_path / "project", tmp_path / "deeper" / "copy"))
    assert write("results/t.csv", ["./a"]) == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["t.csv", "t.jsonl"]), st.floats(0, 1), st.integers(0, 60), st.booleans())
def test_a_stop_at_any_byte_resumes_to_the_same_file(texts, out, share, lost, zeros):
    write(out, texts[:4], overwrite=True)
    journal = Path(f".{out}.journal")
    sure_rows, sure_journal = Path(out).stat().st_size, journal.stat().st_size
    write(out, texts)
    whole = Path(out).read_bytes()
    os.truncate(out, int(share * (sure_rows if lost else len(whole))))
    os.truncate(journal, max(sure_journal, journal.stat().st_size - lost))
    journal.write_bytes(journal.read_bytes() + bytes(40 * zeros))
    assert write(out, texts) in ([], ["e"])
    assert Path(out).read_bytes() == whole
    assert write(out, texts) == []


@pytest.mark.parametrize("out", ["t.csv", "t.jsonl", "t.parquet"])
@pytest.mark.parametrize("edit", [lambda old: old + b"note", lambda old: old.replace(b"C", b"c")])
def test_an_edited_file_is_kept(texts, out, edit):
    write(out, texts)
    Path(out).write_bytes(edited := edit(Path(out).read_bytes()))
    with pytest.raises(PysentiError, match="was changed after pysenti wrote it"):
        write(out, texts)
    assert Path(out).read_bytes() == edited


def test_each_row_of_a_table_stays_a_row_and_follows_its_edits(texts):
    own = [{"code": code, "change": change} for code, change in [("007", "-1.50"), ("8", ""), ("8", "")]]
    for out in ("t.csv", "t.parquet"):
        assert write(out, ["a"] * 3, own) == ["a"] * 3
    assert [(row["code"], row["change"]) for row in rows("t.parquet")] == [("007", -1.5), *[("8", None)] * 2]
    own[2] = {"code": "9", "change": "=1"}
    assert write("t.csv", ["a"] * 3, own) == ["a"]
    assert Path("t.csv").read_text() == "image,code,change,text\na,007,-1.50,A\na,8,,A\na,9,'=1,A\n"


def test_the_journal_takes_under_200_bytes_for_five_labels_and_24_emotions(tmp_path):
    random, photos = np.random.RandomState(0), [f"flickr/{n:011}_0123456789.jpg" for n in range(2000)]
    file = Resumed(ResultFile(tmp_path / "t.jsonl", "", [], dict), photos, None, False)
    results = (
        {
            "image": photo,
            "labels": [
                {"label": f"pair_{random.randint(4342)}", "score": round(random.rand(), 6)} for _ in "12345"
            ],
            "emotions": dict(zip(EMOTIONS, random.dirichlet([5] * 24).round(4).tolist())),
        }
        for photo in photos
    )
    assert len(list(file.append(results))) == len(photos)
    assert (tmp_path / ".t.jsonl.journal").stat().st_size < 200 * len(photos)


def test_a_latin_1_name_leaves_every_output_valid(home, with_bank):
    os.rename("photos/red 0.png", "photos/caf\udce9.png")
    for out in ("t.csv", "t.parquet"):
        with_bank("detect", "photos", "--out", out, "--html", "t.html")
        assert r"photos/caf\xe9.png" in [row["image"] for row in rows(out)]
        assert "0 new results" in with_bank("detect", "photos", "--out", out)
    assert "caf" in Path("t.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["two\nlines.png", "a\u2028b.png", "caf\udce9.png", "back\\n.png"])
def test_each_row_of_features_has_one_line(home, with_bank, name):
    os.rename("photos/red 0.png", f"photos/{name}")
    with_bank("features", "photos", "--out", "f.npy")
    assert len(Path("f.rows.txt").read_text("utf-8").splitlines()) == len(np.load("f.npy")) == 3
    assert f"photos/{name}" in read_features(Path("f.npy"))[0]


def test_features_know_their_photos_by_content(home, with_bank):
    with_bank("features", "photos", "--out", "f.npy")
    shutil.copytree("photos", "moved", copy_function=shutil.copyfile)
    assert "up to date" in with_bank("features", "moved", "--out", "f.npy")
    assert read_features(Path("f.npy"))[0][0] == "moved/blue 0.png"
    shutil.copy2("moved/red 0.png", "moved/blue 0.png")
    assert "from other photos" in with_bank("features", "moved", "--out", "f.npy", status=1)


@pytest.mark.parametrize(
    "command, option, named, mine",
    [
        ("features", "--out", "f.npy", "f.rows.txt"),
        ("features", "--out", "f.npy", "f.npy"),
        ("detect", "--html", "s.html", "s.html"),
        ("detect", "--out", "s.parquet", "s.parquet"),
        ("detect", "--out", "s.csv", "s.csv"),
    ],
)
def test_a_users_file_is_replaced_only_when_asked(home, with_bank, command, option, named, mine):
    Path(mine).write_text("mine")
    assert f"{mine}: it exists" in with_bank(command, "photos", option, named, status=1)
    assert Path(mine).read_text() == "mine"
    with_bank(command, "photos", option, named, "--overwrite")
    with_bank(command, "photos", option, named)


@pytest.mark.parametrize(
    "command, listed, out", [("detect", "l.csv", "l.csv"), ("features", "l.rows.txt", "l.npy")]
)
def test_an_input_is_never_replaced(home, with_bank, command, listed, out):
    Path(listed).write_text("photos/red 0.png\n")
    assert "would replace the input" in with_bank(command, listed, "--out", out, "--overwrite", status=1)
    assert Path(listed).read_text() == "photos/red 0.png\n"


def test_a_page_holds_only_the_photos_of_its_command_and_touches_no_other_file(home, with_bank):
    shutil.copytree("photos", "private")
    Path("g-2.html").write_text("mine")
    with_bank("detect", "private", "photos", "--out", "c.csv", "--html", "g.html")
    with_bank("detect", "photos", "--out", "c.csv", "--html", "g.html")
    page = Path("g.html").read_text("utf-8")
    assert "private/" not in page and page.count("data:image/jpeg") == 3
    assert Path("g-2.html").read_text() == "mine"
