import json
import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from PIL import Image

from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.photos import copies
from tests.support import ROOT, invoke, run

# Ten photos an ANP, of which the last five are tag hits.
ROWS = [
    (anp, f"photos/{10 * index + rank}.png", "tag" if rank >= 5 else "text")
    for index, anp in enumerate(["old_house", "café_noir", "美丽_风景"])
    for rank in range(10)
]
CLASSES = ["café_noir", "old_house", "美丽_风景"]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/photos").mkdir(parents=True)
    for number in range(30):
        Image.new("RGB", (4, 4), (number, 0, 0)).save(f"data/photos/{number}.png")
    write(ROWS)


def write(rows, path="data/manifest.csv", header="anp,image,source\n", separator=",", encoding="utf-8"):
    Path(path).write_text(header + "".join(separator.join(row) + "\n" for row in rows), encoding)


def pools(*options, data="data/manifest.csv", out="out", status=0):
    return invoke("pysenti-data", "pools", data, out, "--min-photos", 5, *options, status=status)


def members(pool, anp, splits=("train", "val", "test"), out="out"):
    lists = LabelledPhotos.read(Path(out, pool))
    pairs = [pair for split in splits for pair in lists.pairs(split)]
    return sorted(Path(photo).stem for photo, label in pairs if lists.classes[label] == anp)


def lists_in(out):
    return {path.relative_to(out): path.read_bytes() for path in Path(out).glob("*/*.txt")}


def record():
    return json.loads(Path("out/pools.json").read_bytes())


def test_both_pools_and_their_record():
    printed = run("pysenti-data", "pools", "data", "out", "--min-photos", 5, "--val", 0.1).stdout
    assert "3 ANPs, 30 photos; rows: 21 train, 3 val, 6 test" in printed
    assert LabelledPhotos.read(Path("out/tag")).classes == CLASSES
    assert members("tag", "old_house") == list("56789")
    assert all(map(os.path.isabs, Path("out/hybrid/test.txt").read_text().splitlines()))
    assert (record()["format"], record()["settings"]["val"]) == (1, 0.1)
    assert record()["pools"]["tag"] == {"anps": 3, "photos": 15, "rows": {"train": 9, "val": 3, "test": 3}}


def test_tag_hits_come_first_and_bad_rows_do_not_count_towards_the_maximum():
    Path("data/photos/0.png").write_text("<html>")
    Path("data/photos/1.png").unlink()
    write([("old_house", "", "tag"), ("old_house", "photos/5.png", "text"), *ROWS])
    printed = pools("--max-photos", 7)
    assert members("hybrid", "old_house") == list("2356789")
    assert "Missing photos, left out: 1" in printed and "Unreadable photos, left out: 1" in printed
    dropped = record()["dropped"]
    assert dropped["rows"] == {"not_downloaded": 1, "unreadable": 1, "repeated": 1, "over_maximum": 7}
    assert dropped["photos"]["missing"] == ["photos/1.png"]


def test_one_file_under_two_names_is_one_photo_with_one_path():
    shutil.copy("data/photos/0.png", "data/photos/copy.png")
    write([*ROWS, ("café_noir", "photos/copy.png", "tag"), ("old_house", "photos/copy.png", "text")])
    pools()
    assert members("hybrid", "old_house") == list("0123456789")
    assert "0" in members("tag", "café_noir")
    splits = LabelledPhotos.read(Path("out/hybrid")).splits.values()
    path = os.path.abspath("data/photos/0.png")
    assert [split[path] for split in splits if path in split] == [[0, 1]]


def test_the_pools_are_split_independently():
    write([(anp, image, "tag") for anp, image, _ in ROWS])
    pools()
    pools("--seed", 1, out="other")
    tests = {Path(folder, "test.txt").read_text() for folder in ("out/hybrid", "out/tag", "other/hybrid")}
    assert len(tests) == 3


def test_a_manifest_as_a_spreadsheet_saves_it():
    pools()
    spelled = {"tag": "Tags", "text": "Free text"}
    rows = [
        (
            spelled[source],
            "https://a/b.jpg",
            image,
            unicodedata.normalize("NFD", anp.title().replace("_", " ")),
        )
        for anp, image, source in ROWS
    ]
    write(rows, "saved.csv", "My search;;;\n\nSource;URL;Image;ANP\n", ";", "utf-16")
    pools("--images", "data", data="saved.csv", out="other")
    assert lists_in("other") == lists_in("out")


@pytest.mark.parametrize("header", ["", "ANP,image_url\n"])
def test_mvso_url_lists(header):
    pools()
    rows = [(anp, f"https://farm1.example/7/{Path(image).name}?size=1,2") for anp, image, _ in ROWS]
    rows = [(anp, f'"{url}"' if header else url) for anp, url in rows]
    Path("elsewhere").mkdir()
    write(rows, "data/all.csv", header)
    write([row for row, (*_, source) in zip(rows, ROWS) if source == "tag"], "elsewhere/tag.csv", header)
    pools("--tag-list", "elsewhere/tag.csv", data="data/all.csv", out="other")
    assert lists_in("other") == lists_in("out")


def test_further_columns_of_a_url_list_are_ignored():
    write([(anp, f"http://example/{image}", "checked") for anp, image, _ in ROWS], header="")
    assert "3 ANPs, 30 photos" in pools()


def test_a_folder_per_class():
    for anp, image, _ in ROWS:
        folder = Path("classes", unicodedata.normalize("NFD", anp.replace("_", " ").title()), "more")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"data/{image}", folder)
    shutil.copy("data/photos/0.png", "classes/loose.png")
    printed = pools(data="classes")
    assert LabelledPhotos.read(Path("out/hybrid")).classes == CLASSES
    assert members("hybrid", "café_noir") == [str(number) for number in range(10, 20)]
    assert "loose.png" in printed and "No tag pool" in printed


def test_a_rerun_decodes_only_what_changed_and_keeps_dates(monkeypatch):
    pools()
    for path in Path("out").rglob("*.*"):
        os.utime(path, (1, 1))
    decoded, signature = [], copies._signature
    monkeypatch.setattr(copies, "_signature", lambda path: decoded.append(path) or signature(path))
    pools()
    assert not decoded
    assert {path.stat().st_mtime for path in Path("out").rglob("*.*")} == {1}
    Path("data/photos/0.png").write_text("cut")
    pools()
    assert len(decoded) == 1 and "0" not in members("hybrid", "old_house")


def test_a_pool_that_falls_away_loses_its_lists_and_nothing_else():
    pools()
    assert "--min-photos 5 would keep two" in pools("--min-photos", 6)
    assert not Path("out/tag").exists() and list(record()["pools"]) == ["hybrid"]
    assert record()["dropped"]["anps"]["tag"]["too_few_photos"] == dict.fromkeys(CLASSES, 5)
    pools()
    Path("out/tag/notes.md").touch()
    pools("--min-photos", 6)
    assert os.listdir("out/tag") == ["notes.md"]


def test_no_hybrid_pool_is_an_error_that_leaves_the_old_lists():
    pools()
    before = lists_in("out")
    printed = pools("--min-photos", 125, status=1)
    assert "old_house has 10" in printed and "--min-photos 10 would keep two" in printed
    assert lists_in("out") == before


@pytest.mark.parametrize("name", ["tag/train.txt", "hybrid", "pools.json"])
def test_other_folders_are_not_overwritten(name):
    path = Path("out", name)
    path.parent.mkdir(parents=True)
    path.write_text("[]")
    assert "name another OUT" in pools(status=1)
    assert path.read_text() == "[]"


def test_a_failed_run_does_not_claim_the_folder():
    pools("--min-photos", 125, status=1)
    Path("out/tag").mkdir(parents=True)
    Path("out/tag/train.txt").write_text("mine")
    assert "name another OUT" in pools(status=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("anp,image\n", "it lists no photos"),
        ("name,size\na,1\n", "no header names the columns anp, image"),
        ("anp,image\n,photos/0.png\n", "line 2: the row has no ANP"),
        ("anp,image,source\na_b,photos/0.png,flickr\n", "line 2: the source is 'flickr'"),
        ("a_b,http://example/1.jpg\n", "name their folder with --images"),
        ("a_b,http://example/1.png\na_b,example/2.png\n", "line 2: 'example/2.png' is not a URL"),
    ],
)
def test_bad_lists_are_named(text, message):
    Path("data/manifest.csv").write_text(text)
    printed = pools(status=1)
    assert message in printed and "manifest.csv" in printed
    assert not Path("out").exists()


@pytest.mark.parametrize("options", ["--test 0", "--test nan", "--test 0.5 --val 0.5", "--max-photos 4"])
def test_impossible_settings(options):
    assert options.split()[0] in pools(*options.split(), status=2)


def test_the_flickr8k_stand_in():
    Path("data/Flickr8k.token.txt").write_text(
        "0.png#0\tA brown dog runs on the green grass .\n"
        "0.png#1\tThe brown dog jumps over the other dog .\n"
        "1.png#0\tA brown dog and a brown dog .\n"
        "absent.png#0\tA brown dog .\n"
    )
    run("python", ROOT / "scripts/flickr8k_anps.py", "data", "anps.csv")
    folder = os.path.abspath("data/photos")
    assert Path("anps.csv").read_text().splitlines()[1:] == [
        f"brown_dog,{folder}/0.png,tag",
        f"brown_dog,{folder}/1.png,text",
        f"green_grass,{folder}/0.png,text",
    ]
