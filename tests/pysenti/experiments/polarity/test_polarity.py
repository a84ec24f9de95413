import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti import Detector, PysentiError
from pysenti.experiments.polarity.data import drawn_folds
from pysenti.experiments.polarity.ratings import Rating, read_ratings
from pysenti.experiments.polarity.regression import RatedRows, cross_validate, fit_feelings, predict
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net
from tests.small_models import write_photos
from tests.support import invoke


def random_rows(seed, count=40, size=1024):
    random = np.random.RandomState(seed)
    features = random.normal(size=(count, size)).astype("f") / size**0.5
    return RatedRows(features, random.uniform(-1, 1, count), random.uniform(-1, 1, count), np.ones(count))


def test_cross_validation_scores_what_the_caffe_net_computes(engine):
    rows = random_rows(0)
    layers = fit_feelings(rows)
    network = Network(packaged_net("feelings"), layers)
    blobs = engine.load(network, {"features": (1, 1024)}, ["sentiment", "arousal"])(
        {"features": rows.features}
    )
    for name, values in predict(layers, rows.features).items():
        assert blobs[name].ravel() == pytest.approx(values, abs=1e-5)


@given(st.integers(0, 1000))
def test_a_photos_own_rating_never_reaches_its_prediction(seed):
    rows, folds = random_rows(seed, size=8), np.arange(40) % 2
    before = cross_validate(rows, folds)["sentiment"]
    rows.valences[folds == 0] *= -1
    after = cross_validate(rows, folds)["sentiment"]
    assert np.array_equal(before[folds == 0], after[folds == 0])
    assert not np.allclose(before[folds == 1], after[folds == 1])


@pytest.mark.parametrize(
    ("content", "valences"),
    [
        (",Theme,Valence_mean,Arousal_mean\rI1,red 0,1.5,3\rI2,green 0,6.25,4", [1.5, 6.25]),  # OASIS
        ("image,label,agreeing\nred 0.png,negative,5\ngreen 0.png,positive,4\n", [-1, 0.6]),
        ("red 0.png,5,4,1\ngreen 0.png,5,0,5\n", [-0.6, 1]),  # Twitter's votes
        ("red 0.png 0\ngreen 0.png 1\n", [0, 1]),  # a list for Caffe
        ("Photo;Rating\nred 0.png;1\nred 0.png;2\ngreen 0.png;4,5\n", [1.5, 4.5]),
    ],
)
def test_ratings_are_read_as_they_are_distributed(tmp_path, content, valences):
    write_photos(tmp_path / "images")
    (tmp_path / "ratings.csv").write_bytes(content.encode())
    ratings = read_ratings(tmp_path / "ratings.csv", tmp_path)
    assert [rating.valence for rating in ratings] == pytest.approx(valences)


def test_a_rating_that_is_no_number_is_named(tmp_path):
    write_photos(tmp_path)
    (tmp_path / "ratings.csv").write_text("image,valence\nred 0.png,fine\n")
    with pytest.raises(PysentiError, match=r"ratings\.csv, line 2: the valence is 'fine'"):
        read_ratings(tmp_path / "ratings.csv", tmp_path)


def test_a_group_and_a_copy_stay_in_one_fold(tmp_path):
    from PIL import Image

    random = np.random.RandomState(0)
    for number in range(12):
        photo = Image.fromarray(random.randint(256, size=(8, 8, 3), dtype=np.uint8)).resize((64, 64))
        for suffix in ("png", "jpg"):
            photo.save(tmp_path / f"{number}.{suffix}")
    ratings = [
        Rating(str(tmp_path / f"{number}.{suffix}"), f"{suffix} {number // 2}", 0, None)
        for number in range(12)
        for suffix in ("png", "jpg")
    ]
    folds = drawn_folds(ratings, 3, 0).reshape(6, 4)
    assert (folds == folds[:, :1]).all()
    assert sorted(folds[:, 0]) == [0, 0, 1, 1, 2, 2]


def test_the_command_fits_a_model_to_the_users_taste(clip, tmp_path):
    photos = {path: colour for path, colour in write_photos(tmp_path, each=5).items() if colour != "green"}
    rows = [f"{path.name},{1 if colour == 'red' else 5},{path.stem[-1]}" for path, colour in photos.items()]
    (tmp_path / "ratings.csv").write_text("\n".join(["image,rating,fold", *rows]))
    command = ("pysenti", "polarity", tmp_path / "ratings.csv", tmp_path / "run")
    assert "accuracy 100.0% (95% interval 72.2% to 100.0%) on 10 photos in 5 folds" in invoke(*command)
    assert json.loads((tmp_path / "run" / "results.json").read_text())["scale"] == [1, 5]
    with (tmp_path / "run" / "predictions.csv").open() as file:
        assert [row["fold"] for row in csv.DictReader(file)] == list("1122334455")
    red, blue = Detector.load(tmp_path / "run" / "model").detect(list(photos)[:2])
    assert (red["polarity"], blue["polarity"]) == ("negative", "positive")
    assert "beyond the scale" in invoke(*command, "--scale", 1, 3, status=1)
