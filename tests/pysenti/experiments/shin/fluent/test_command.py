import csv
import json
import shutil

import numpy as np
import pytest

from pysenti import Captioner, Detector, PysentiError
from pysenti.captioning.dataset import load_dataset
from pysenti.captioning.fluent.model import FluentModel
from pysenti.captioning.fluent.words import terms
from pysenti.engines import choose_engine
from pysenti.experiments.shin.fluent.pairs import shipped_pair_table
from pysenti.models.folder import ModelFolder
from tests.support import invoke

VALENCES = {"red": 6, "green": 2, "blue": 7}


@pytest.fixture(scope="module")
def teach(lab):
    folder = lab.folder / "lessons"
    folder.mkdir()
    rows = (f"{path.name},{VALENCES[colour]},{len(colour)}\n" for path, colour in lab.photos.items())
    (folder / "ratings.csv").write_text("image,valence,arousal\n" + "".join(rows))
    (folder / "pairs.txt").write_text("playful_dog\n" * 50 + "a weary man\n" * 50)

    def command(out, *options, pairs=("--pairs", folder / "pairs.txt"), status=0):
        sources = ("--model", lab.imagenet_plus / "model", "--images", lab.folder / "photos", *pairs)
        cache = ("--cache", lab.runs / "cache")
        return invoke(
            "pysenti-data", "fluent", folder / "ratings.csv", out, *sources, *cache, *options, status=status
        )

    return command


@pytest.fixture(scope="module")
def model(lab, teach):
    assert "held out: 100.0%" in teach(lab.folder / "fluent", "--hold-out", 0.25)
    return lab.folder / "fluent"


@pytest.fixture
def photos(lab):
    """A red, a green and a blue one."""
    return list(lab.photos)[:3]


def pair_scores(model):
    return FluentModel(ModelFolder.open(model), choose_engine()).pair_scores


def test_the_new_model_takes_the_polarity_from_the_photo_and_the_pairs_from_the_text(model, photos):
    captioner = Captioner.load(model)
    results, for_dogs = captioner.caption(photos), pair_scores(model)["dog"]
    assert [result["polarity"] for result in results] == ["positive", "negative", "positive"]
    assert results[0]["caption"].replace(f"{results[0]['term']} ", "").endswith(results[0]["factual"][1:])
    assert max(for_dogs, key=for_dogs.get) == "playful"


def test_the_papers_method_and_the_first_models_default_are_untouched(lab, model, photos):
    assert Captioner.load(model).caption(photos, "paper") == Captioner.load(
        lab.imagenet_plus / "model"
    ).caption(photos)


def test_a_photos_caption_does_not_depend_on_its_batch(model, photos):
    captioner = Captioner.load(model, precision="fp32")
    assert captioner.caption(photos * 2) == [captioner.caption(photo)[0] for photo in photos * 2]


def test_polarity_overrides_the_photo_and_is_a_setting_of_out(model, photos, tmp_path):
    caption = ("pysenti", "caption", *photos, "--model", model, "--out", tmp_path / "out.csv")
    invoke(*caption, "--polarity", "negative", "--html", tmp_path / "out.html")
    assert {row["polarity"] for row in csv.DictReader((tmp_path / "out.csv").open())} == {"negative"}
    assert (tmp_path / "out.html").read_text().count('<mark class="negative">') == 3
    assert "--overwrite" in invoke(*caption, "--polarity", "positive", status=1)
    assert "only with" in invoke(*caption, "--polarity", "positive", "--insert", "paper", status=2)


def test_detect_with_a_captioner_gives_the_sentiment_and_the_terms(model, photos, tmp_path):
    red, green, _ = Detector.load(model).detect(photos, top=2)
    assert -1 <= green["sentiment"] < 0 < red["sentiment"] <= 1
    assert [terms()[label["label"]].polarity for label in red["labels"]] == ["positive"] * 2
    detect = ("pysenti", "detect", photos[0], "--model", model)
    assert "sentiment +0." in invoke(*detect)
    invoke(*detect, "--top", 1, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("image,sentiment,label1,score1,error\n")


def test_with_no_pairs_the_shipped_scores_are_kept(teach, tmp_path):
    teach(tmp_path / "own", pairs=())
    nouns, words, scores = shipped_pair_table()
    assert pair_scores(tmp_path / "own")["dog"] == pytest.approx(dict(zip(words, scores[nouns.index("dog")])))


def test_everyday_photos_come_from_a_folder_or_from_a_datasets_training_split(lab, teach, tmp_path):
    training = len(load_dataset(lab.captions).splits["train"])
    for source, count in ((lab.folder / "photos", len(lab.photos)), (lab.captions, training)):
        teach(tmp_path / "out", "--everyday", source, "--overwrite")
        assert Captioner.load(tmp_path / "out").model.settings["fluent"]["everyday_photos"] == count


def test_a_captioner_that_was_not_taught_says_how_to_teach_it(lab, photos):
    for command in (("caption", "--insert", "fluent"), ("detect",)):
        assert "make fluent" in invoke(
            "pysenti", *command, photos[0], "--model", lab.imagenet_plus / "model", status=1
        )


def test_nothing_is_overwritten_unasked(lab, model, teach, tmp_path):
    shutil.copytree(model, tmp_path / "copy")
    assert "--overwrite" in teach(tmp_path / "copy", status=1)
    assert "not a fluent model's" in teach(tmp_path, "--overwrite", status=1)
    assert "keeps its own folder" in teach(lab.imagenet_plus / "model", "--overwrite", status=1)
    assert "held out: 0" in teach(tmp_path / "copy", "--overwrite")


def test_ratings_of_one_polarity_are_refused_and_nothing_is_written(teach, tmp_path):
    assert "ratings.csv: training needs 5 photos of each" in teach(tmp_path / "out", "--cuts", 1, 5, status=1)
    assert list(tmp_path.iterdir()) == []


def test_word_lists_that_do_not_fit_the_weights_are_named(model, tmp_path):
    shutil.copytree(model, tmp_path / "copy")
    (tmp_path / "copy" / "fluent.json").write_text(json.dumps({"nouns": ["dog"], "terms": ["sad"]}))
    with pytest.raises(PysentiError, match=r"fluent\.json"):
        Captioner.load(tmp_path / "copy").caption(np.zeros((8, 8, 3), np.uint8))
