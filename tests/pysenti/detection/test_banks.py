"""The shipped bank and banks made from words, on CLIP's real weights."""

import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

from pysenti import Detector, PysentiError
from pysenti.detection import ontology
from pysenti.detection.bank import Bank
from pysenti.detection.feelings import polarity
from pysenti.detection.names import LANGUAGES
from pysenti.detection.scores import EMOTIONS
from pysenti.models.folder import SHIPPED_BANK, ModelFolder
from tests.pysenti.detection.released_files import write_scores
from tests.support import invoke

pytestmark = pytest.mark.usefixtures("clip")
CAT, ROCKET = (str(Path(samples.__file__).with_name(name)) for name in ("chelsea.png", "rocket.jpg"))


def detect(*arguments):
    printed = invoke("pysenti", "detect", *arguments, "--json")
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


def test_the_default_names_five_different_things_and_how_the_photo_feels():
    cat, rocket = detect(CAT, ROCKET)
    assert list(cat) == ["image", "labels", "sentiment", "polarity", "arousal", "emotions"]
    assert [result["labels"][0]["noun"] for result in (cat, rocket)] == ["cat", "rocket"]
    assert len({label["noun"] for label in cat["labels"]}) == 5
    assert all(label["label"] == f"{label['adjective']}_{label['noun']}" for label in cat["labels"][:2])
    assert (cat["polarity"], list(cat["emotions"])) == ("positive", list(EMOTIONS))
    assert sum(cat["emotions"].values()) == pytest.approx(1, abs=2e-3)
    assert cat["arousal"] < rocket["arousal"]


def test_each_language_names_the_same_pair():
    (result,) = detect(CAT, "--top", 1, "--language", "en,es,it,fr,de,zh")
    assert [label["noun"] for label in result["labels"]] == ["cat", "gato", "gatto", "chat", "Katze", "猫"]
    assert len({label["score"] for label in result["labels"]}) == 1


@pytest.mark.parametrize("language", LANGUAGES[:6])
def test_the_shipped_labels_are_the_ontologys(language):
    labels = Bank.open(ModelFolder.open(SHIPPED_BANK).in_language(language)).labels
    assert sorted(labels) == sorted(pair.label for pair in ontology.pairs(language))


def test_a_nouns_pairs_add_up_to_its_score():
    detector = Detector.load(precision="fp32")
    (bank,), features = detector.banks, np.stack(list(detector.encoder.cached([CAT])))
    (scores,) = bank.load(detector.engine)(features)["prob"]
    cats = [score for label, score in zip(bank.labels, scores) if bank.words[label]["noun"] == "cat"]
    assert scores.sum() == pytest.approx(1, abs=1e-4)
    assert sum(cats) == pytest.approx(bank.best(scores, 1)[0]["score"], abs=1e-5)


@pytest.mark.parametrize(
    ("sentiment", "word"), [(0.6, "positive"), (0.1, "neutral"), (-0.1, "neutral"), (-0.2, "negative")]
)
def test_a_faint_sentiment_is_neutral(sentiment, word):
    assert polarity(sentiment) == word


@pytest.fixture
def labels(tmp_path, clip_text):
    path = tmp_path / "labels.txt"
    path.write_text("tabby cat\nsexy_woman\ntall_rocket\nold_house\n")
    return path


def test_a_bank_from_words_is_what_detect_makes_of_the_list(labels, tmp_path):
    printed = invoke("pysenti-data", "bank", labels, tmp_path / "bank")
    assert "Left out 1 of 4 labels" in printed
    assert (tmp_path / "bank" / "left_out.txt").read_text().startswith("sexy_woman\t")
    results = detect(CAT, ROCKET, "--model", tmp_path / "bank")
    assert [result["labels"][0]["label"] for result in results] == ["tabby cat", "tall_rocket"]
    assert results == detect(CAT, ROCKET, "--labels", labels)
    assert results[0]["sentiment"] == detect(CAT)[0]["sentiment"]
    assert len(detect(CAT, "--labels", labels, "--keep-all")[0]["labels"]) == 4
    assert "not a model folder" in invoke("pysenti-data", "bank", labels, tmp_path, "--overwrite", status=1)


@pytest.mark.caffe
def test_plain_pycaffe_runs_a_bank_from_words(labels, tmp_path):
    import caffe

    invoke("pysenti-data", "bank", labels, tmp_path / "bank")
    detector = Detector.load(tmp_path / "bank")
    encoder, bank = (
        caffe.Net(f"{tmp_path}/bank/{name}.prototxt", f"{tmp_path}/bank/{name}.caffemodel", caffe.TEST)
        for name in ("encoder", "bank")
    )
    features = encoder.forward(data=detector.banks[0].cnn.preprocessing(CAT)[None])["unit_embedding"]
    expected = detector.detect(CAT)[0]["labels"][0]["score"]
    assert bank.forward(features=features)["prob"][0, 0] == pytest.approx(expected, abs=1e-4)


def test_mvsos_score_file_gives_both_labels_and_feelings(clip_text, tmp_path):
    values = write_scores(tmp_path, "english")
    listed = tmp_path / "mvso_sentiment" / "english.csv"
    invoke("pysenti-data", "bank", listed, tmp_path / "bank", "--scores", tmp_path)
    (result,) = detect(CAT, "--model", tmp_path / "bank")
    expected = sum(label["score"] * values[label["label"]][0] for label in result["labels"])
    assert result["sentiment"] == pytest.approx(expected, abs=1e-3)


def test_one_label_is_no_bank(tmp_path):
    (tmp_path / "one.txt").write_text("old_house\n")
    with pytest.raises(PysentiError, match=r"one\.txt: a bank needs two labels"):
        Detector.load(labels=tmp_path / "one.txt")
