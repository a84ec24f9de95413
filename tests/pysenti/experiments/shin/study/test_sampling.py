import json
import re

import pytest

from pysenti.experiments.shin.study.folder import Study
from tests.pysenti.experiments.shin.study.examples import (
    TERMS,
    caption,
    make_labels,
    make_photos,
    make_runs,
    make_study,
    study_command,
    write_captions,
)
from tests.support import run


@pytest.fixture
def photos(tmp_path):
    return make_photos(tmp_path / "photos", 12)


def sampled(folder):
    return {question.photo for question in Study.read(folder).questions}


def test_a_seed_fixes_the_study_and_gives_both_caption_tasks_the_same_photos(tmp_path, photos):
    runs = make_runs(tmp_path, photos)
    for out, task, seed in (("a", "ranks", 0), ("b", "ranks", 0), ("c", "ranks", 1), ("d", "terms", 0)):
        study_command(task, *runs, "--out", tmp_path / out, "--size", 5, "--seed", seed)
        runs.reverse()
    assert Study.read(tmp_path / "a").identity() == Study.read(tmp_path / "b").identity()
    assert sampled(tmp_path / "a") == sampled(tmp_path / "d") != sampled(tmp_path / "c")
    assert len(sampled(tmp_path / "a")) == 5
    assert len(Study.read(tmp_path / "d").questions) == 20


def test_a_short_sample_and_unreadable_photos_are_reported(tmp_path, photos):
    photos[3].write_text("not a photo")
    labels = make_labels(tmp_path / "labels", photos)
    done = run("pysenti", "study", "labels", labels, "--images", photos[0].parent, "--out", tmp_path / "out")
    assert "has 11, not 10,000" in done.stderr
    assert "secret 3.png" in done.stderr
    assert done.stdout.startswith("11 questions on 11 photos")


def test_another_photo_takes_the_place_of_an_unreadable_one(tmp_path, photos):
    for photo in photos[:8]:
        photo.unlink()
    study_command("terms", *make_runs(tmp_path, photos), "--out", tmp_path / "out", "--size", 4)
    assert sampled(tmp_path / "out") == set(map(str, photos[8:]))


@pytest.mark.parametrize("task", ["terms", "ranks"])
def test_raters_and_workers_get_no_name_of_a_system_or_a_photo(tmp_path, task):
    folder = make_study(tmp_path, task)
    study_command("mturk", folder, "--photos-url", "https://photos.invalid/a")
    for path in (*(folder / "rater").rglob("*.*"), *(folder / "mturk").iterdir()):
        content = path.name + path.read_bytes().decode("latin-1")
        assert not re.search("(?i:imagenet|bigram|sentiment|secret)|Style", content), path


def test_the_page_for_classes_holds_no_right_answer(tmp_path):
    page = (make_study(tmp_path, "classes") / "rater" / "index.html").read_text(encoding="utf-8")
    shown = json.loads(re.search(r"const STUDY = (.*);", page)[1])
    assert [items for _, items in shown["questions"]] == [[], [], []]


def test_each_system_comes_first_somewhere(tmp_path):
    study = Study.read(make_study(tmp_path, "ranks", count=30))
    assert {question.items[0].names[0] for question in study.questions} == set(study.systems)


def test_systems_and_photos_without_terms_are_left_out(tmp_path, photos):
    runs = make_runs(tmp_path, photos, {"imagenet": None, **TERMS})
    results = [
        caption(photos[0], None),
        {"image": str(photos[1]), "error": "cut off"},
        caption(photos[2], "odd"),
    ]
    said = study_command(
        "ranks", *runs, write_captions(tmp_path / "mine.jsonl", results), "--out", tmp_path / "o"
    )
    assert Study.read(tmp_path / "o").systems == ["ImageNet+", "Bigram", "Style", "Sentiment", "mine"]
    assert sampled(tmp_path / "o") == {str(photos[2])}
    assert "imagenet: left out" in said and "with a term for them: 11" in said


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (['{"image": "a.jpg", "capt'], "line 1: not a JSON object"),
        (['{"image": "a.jpg", "caption": "a dog"}'], "no text under the key 'factual'"),
        ([{**caption("a.jpg", "hot"), "term": "cold"}], "'cold' is not in the caption"),
        ([caption("a.jpg", "hot"), caption("a.jpg", "cold")], "line 2: a second caption"),
        ([caption("gone.jpg", "hot")], "No photo can be read"),
        ([], "no sentiment terms"),
    ],
)
def test_bad_captions_leave_no_folder(tmp_path, lines, cause):
    path = tmp_path / "bad.jsonl"
    path.write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
    assert cause in study_command("terms", path, "--out", tmp_path / "out", status=1)
    assert not any(path.is_dir() for path in tmp_path.iterdir())


def test_a_ranking_needs_captions_that_differ(tmp_path, photos):
    runs = make_runs(tmp_path, photos, {"bigram": "hot", "style": "hot"})
    for sources, cause in ((runs, "nothing to rank"), (runs[:1], "two or more"), (runs[:1] * 2, "same name")):
        assert cause in study_command("ranks", *sources, "--out", tmp_path / "out", status=1)


def test_a_study_is_never_replaced(tmp_path):
    folder = make_study(tmp_path, "terms")
    before = Study.read(folder)
    assert "not empty" in study_command(
        "ranks", *(tmp_path / name for name in TERMS), "--out", folder, status=1
    )
    assert Study.read(folder) == before
