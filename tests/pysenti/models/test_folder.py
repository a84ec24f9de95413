import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti import Detector, PysentiError
from pysenti.formats.blobs import write_weights
from pysenti.models.compact import compact, read_compact
from pysenti.models.folder import FORMAT, ModelFolder
from tests.pysenti.detection.released_files import scores_by_label, write_mvso
from tests.small_models import write_photos
from tests.support import invoke

# Version 0.2 wrote this folder, and gave these scores to the first photo of `write_photos`.
FORMAT_1 = Path(__file__).with_name("format1") / "classifier"
SCORES = {"old_house": 0.611533, "happy_dog": 0.329392, "dark_night": 0.059075}


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "model")


@pytest.fixture
def photo(tmp_path):
    return next(iter(write_photos(tmp_path / "photos", size=(8, 8))))


def scores(model, photo):
    return scores_by_label(Detector.load(model, precision="fp32").detect(photo)[0])


def test_a_folder_of_format_1_gives_the_scores_that_it_gave(photo):
    assert scores(FORMAT_1, photo) == pytest.approx(SCORES, abs=3e-6)


def test_a_later_format_is_refused(model):
    (model / "model.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(PysentiError, match="needs a newer pysenti"):
        ModelFolder.open(model)


def test_a_model_is_known_by_its_content(model):
    known = ModelFolder.open(FORMAT_1).fingerprint()
    labels = model / "labels.txt"
    os.utime(labels, (0, 0))
    (model / "README.md").write_text("A card")
    assert ModelFolder.open(model).fingerprint() == known
    labels.write_text(labels.read_text().replace("old", "new"))
    os.utime(labels, (0, 0))
    assert ModelFolder.open(model).fingerprint() != known


@pytest.mark.parametrize("is_released", [False, True])
def test_a_link_out_of_the_folder_is_not_followed(model, photo, tmp_path, is_released):
    if is_released:
        write_mvso(model := tmp_path / "mvso", "english")
    labels = model / ("english_label.txt" if is_released else "labels.txt")
    (tmp_path / "private").write_text(labels.read_text().replace("old_house", "a_secret"))
    labels.unlink()
    labels.symlink_to(tmp_path / "private")
    printed = invoke("pysenti", "detect", photo, "--model", model, status=1)
    assert f"{labels}: a link that leads out" in printed
    assert "a_secret" not in printed


def test_the_links_of_hugging_faces_cache_are_followed(model, photo, tmp_path):
    blobs = model.rename(tmp_path / "blobs")
    snapshot = tmp_path / "models--someone--bank" / "snapshots" / "abc"
    snapshot.mkdir(parents=True)
    for file in blobs.rename(snapshot.parents[1] / "blobs").iterdir():
        (snapshot / file.name).symlink_to(Path("..", "..", "blobs", file.name))
    assert scores(snapshot, photo) == pytest.approx(SCORES, abs=3e-6)


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 9), st.booleans())
def test_compact_weights_lose_only_their_last_bits(tmp_path_factory, seed, rows, columns, in_int8):
    random, path = np.random.RandomState(seed), tmp_path_factory.mktemp("compact") / "net.caffemodel"
    matrix, bias = random.normal(size=(rows, columns)).astype("f"), random.normal(size=rows).astype("f")
    write_weights(path, {"a b": [matrix, bias], "tied": [matrix]})
    compact(path, ["a b"] if in_int8 else [])
    weights = read_compact(path.with_suffix(".safetensors"))
    step = np.abs(matrix).max(axis=1, keepdims=True) / (253 if in_int8 else 1000)
    assert (np.abs(weights["a b"][0] - matrix) <= step).all()
    assert np.array_equal(weights["a b"][1], bias)
    assert np.array_equal(weights["tied"][0], weights["a b"][0])


def test_an_exported_folder_is_plain_caffe_and_scores_alike(model, photo, tmp_path):
    compact(model / "bank.caffemodel")
    invoke("pysenti", "export", "--model", model, "--out", tmp_path / "plain")
    assert {file.name for file in (tmp_path / "plain").iterdir()} == {
        file.name for file in FORMAT_1.iterdir()
    }
    assert scores(tmp_path / "plain", photo) == scores(model, photo) == pytest.approx(SCORES, abs=2e-3)
    assert "it exists" in invoke("pysenti", "export", "--model", model, "--out", photo.parent, status=1)
