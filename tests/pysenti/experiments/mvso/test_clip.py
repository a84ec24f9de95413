"""`make anp-clip`, with the real CLIP on a dozen coloured squares."""

import json
from pathlib import Path

import numpy as np
import pytest

from pysenti import Detector
from pysenti.formats.blobs import read_weights
from pysenti.training.logs import read_curves
from tests.lab import FEELINGS, make
from tests.small_models import write_photos
from tests.support import invoke

TARGET = ("anp-clip", "DATA=squares.csv", "MIN_PHOTOS=4", "TEST_SHARE=0.25")
RUN = Path("runs/anp-clip-english")


@pytest.fixture(autouse=True)
def squares(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{colour}_square,{path}" for path, colour in write_photos(tmp_path / "photos", each=4).items()]
    Path("squares.csv").write_text("\n".join(["anp,image", *rows]))


def test_a_bank_starts_from_its_words_learns_and_serves(monkeypatch):
    rows = np.random.RandomState(0).normal(0, 0.01, (3, 1024)).astype(np.float32)
    asked = []
    monkeypatch.setattr(
        "pysenti.experiments.mvso.clip.label_rows", lambda *words: asked.append(words) or rows
    )
    make(*TARGET, "MAX_ITER=60")
    assert asked == [(["blue_square", "green_square", "red_square"], "english")]
    assert np.array_equal(read_weights(RUN / "start.caffemodel")["scores"][0], rows / 2)
    assert json.loads((RUN / "results.json").read_text())["scores"]["top1"] == 1
    (found,) = Detector.load(RUN / "model", precision="fp32").detect("photos/red 0.png")
    assert (found["labels"][0]["label"], "sentiment" in found) == ("red_square", True)
    assert "its labels' words" in invoke("pysenti", "table", "anp")


def test_a_classifier_learns_from_clips_small_features_too():
    rows = [f"{path.name},{FEELINGS[path.name.split()[0]][0]}" for path in Path("photos").iterdir()]
    Path("labels.csv").write_text("\n".join(["image,label", *rows]))
    make("sentiment", "LABELS=labels.csv", "IMAGES=photos", "BACKBONE=clip", "MAX_ITER=60", "RUN=a")
    assert read_curves(Path("runs/a/train.log"))["train loss"][60] < 0.3  # from 1.1


def test_settings_of_a_net_that_learns_from_photos_are_refused():
    assert "takes no HEAD=, HIERARCHY=" in make(*TARGET, "HIERARCHY=0.5", status=1)
    assert "no other backbone" in make(*TARGET, "BACKBONE=vgg16", status=1)
