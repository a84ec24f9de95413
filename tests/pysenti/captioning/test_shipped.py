"""The shipped captioner on real photos."""

import csv
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from pysenti import Captioner
from pysenti.captioning.evidence import UNCLEAR
from pysenti.captioning.fluent.words import content_stem
from pysenti.models.folder import SHIPPED
from tests.small_models import write_photos
from tests.support import invoke

SUBJECTS = {
    "chelsea.png": "cat",
    "motorcycle_left.png": "motorcycle",
    "rocket.jpg": "rocket",
    "coffee.png": "coffee",
}


@pytest.fixture(scope="module")
def photos():
    return [Path(find_spec("skimage").origin).with_name("data") / name for name in SUBJECTS]


@pytest.fixture(scope="module")
def captioner(clip):
    return Captioner.load()


@pytest.fixture(scope="module")
def features(captioner, photos):
    return np.stack(list(captioner.encoder.encode(photos)))


def test_it_names_the_subject_and_invents_no_people(captioner, features):
    for result, subject in zip(captioner.describe(features), SUBJECTS.values()):
        words = result["caption"].split()
        assert {subject, result["term"], result["noun"]} <= set(words)
        assert not {"man", "woman", "person", "boy", "girl"} & set(words)


@pytest.mark.parametrize("grey", [0, 255])
def test_it_sees_nothing_in_a_blank_frame(captioner, grey):
    (result,) = captioner.caption(np.full((200, 300, 3), grey, np.uint8))
    assert result["factual"] == UNCLEAR


def test_a_result_is_the_same_alone_and_in_a_batch_and_repeats_no_word(captioner, features):
    mixed = np.random.RandomState(0).dirichlet([0.5] * len(features), 12).astype(np.float32) @ features
    results = captioner.describe(mixed)
    assert results == [captioner.describe(row[None])[0] for row in mixed]
    for result in results:
        stems = list(filter(None, map(content_stem, result["factual"].split())))
        assert len(stems) == len(set(stems))
        assert 0 <= result["confidence"] <= 1


def test_a_right_sentence_has_more_confidence_than_a_wrong_one(captioner, photos):
    right, wrong = captioner.caption(
        [photos[0]] * 2, sentences=["Behold, a cat looks up.", "A man rides a bus."]
    )
    assert right["confidence"] > 0.5 > wrong["confidence"]
    assert right["caption"].endswith(f" {right['term']} cat looks up.")


def test_every_insertion_keeps_the_same_sentence(captioner, features):
    sentences = [
        [r["factual"] for r in captioner.describe(features, way)] for way in ("none", "paper", "fluent")
    ]
    assert sentences[0] == sentences[1] == sentences[2]
    assert {r["polarity"] for r in captioner.describe(features, polarity="negative")} == {"negative"}


def test_it_shares_its_encoder_with_the_bank_and_imports_no_heavy_library(clip, photos):
    script = f"""
import sys
from pysenti import Captioner, Detector
captioner = Captioner.load()
assert captioner.encoder.identity == Detector.load().encoder.identity
captioner.caption({str(photos[0])!r})
sys.exit(", ".join({{"nltk", "textblob", "pandas", "sklearn"}} & set(sys.modules)) or 0)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_it_learns_a_users_own_feelings_and_keeps_the_banks_terms(clip, tmp_path):
    photos = write_photos(tmp_path / "photos", each=5)
    rated = [(path.name, 1 if colour == "green" else 7) for path, colour in photos.items()]
    with (tmp_path / "ratings.csv").open("w") as file:
        csv.writer(file).writerows([("image", "valence"), *rated])
    invoke(
        "pysenti-data", "fluent", tmp_path / "ratings.csv", tmp_path / "own", "--cache", tmp_path / "cache"
    )
    own = Captioner.load(tmp_path / "own")
    assert own.fluent.asks_bank
    assert [result["polarity"] for result in own.caption(list(photos)[:2])] == ["positive", "negative"]


def test_fc7_is_still_vgg16s(real_vgg16, photos, tmp_path):
    invoke("pysenti", "features", photos[0], "--blob", "fc7", "--out", tmp_path / "rows.npy")
    assert np.load(tmp_path / "rows.npy").shape == (1, 4096)


def test_the_shipped_files_stay_small_and_name_no_vgg():
    assert sum(path.stat().st_size for path in SHIPPED.parent.rglob("*")) < 60e6
    assert "clip" in json.loads((SHIPPED / "model.json").read_text())["cnns"][0]["weights"]["source"]
