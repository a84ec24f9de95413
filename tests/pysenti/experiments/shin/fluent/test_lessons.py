import json

import numpy as np
import pytest

from pysenti import PysentiError
from pysenti.experiments.polarity.ratings import Rating, held_out_groups, read_ratings
from pysenti.experiments.shin.fluent.mood import balanced_accuracy, fit_energy, fit_sentiment, polarities
from pysenti.experiments.shin.fluent.pairs import count_pairs, pair_table


def ratings_of(tmp_path, text, names=("a.jpg", "b.jpg")):
    for name in names:
        (tmp_path / name).touch()
    (tmp_path / "ratings.csv").write_text(text)
    return read_ratings(tmp_path / "ratings.csv", tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "image,valence\na.jpg,-1\nb.jpg,0.5\n",
        "Photo;Rating\na;-1\nb;0,5\ngone;3\n",
        "file,label\na.jpg,Negative\nb.jpg,positive\nb.jpg,neutral\n",
    ],
)
def test_ratings_are_numbers_or_words_and_repeats_are_averaged(tmp_path, text):
    assert [(rating.valence, rating.arousal) for rating in ratings_of(tmp_path, text)] == [
        (-1, None),
        (0.5, None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,valence\na.jpg,1\nb.jpg,nan\n", "line 3: the valence is 'nan'"),
        ("image,valence,arousal\na.jpg,1,high\n", "line 2: the arousal is 'high'"),
        ("image,valence\nc.jpg,1\n", "none of its photos"),
    ],
)
def test_a_bad_table_is_named_with_the_cause(tmp_path, text, message):
    with pytest.raises(PysentiError, match=f"ratings.csv.*{message}"):
        ratings_of(tmp_path, text)


def test_oasis_is_held_out_by_theme(shared_data):
    ratings = read_ratings(shared_data / "oasis" / "OASIS.csv", shared_data / "oasis" / "images")
    assert (len(ratings), len({rating.group for rating in ratings})) == (563, 156)
    assert held_out_groups(ratings, 0.25, 0) == held_out_groups(ratings[::-1], 0.25, 0)
    assert len(held_out_groups(ratings, 0.25, 0)) == 39


def test_the_sentiment_is_zero_between_the_polarities_though_one_is_rare():
    random = np.random.RandomState(0)
    valences = np.where(np.arange(300) < 30, 2.0, 6.0)
    features = random.normal(size=(300, 20)) + np.outer(valences, np.eye(20)[0])
    ratings = [Rating(str(row), str(row), valence, None) for row, valence in enumerate(valences)]
    line = fit_sentiment(features, ratings, (3, 5), seed=0)
    assert balanced_accuracy(polarities(ratings, (3, 5)), line.unseen) > 0.93
    assert np.tanh(line.unseen[:30].mean()) == pytest.approx(-0.5)
    assert not fit_energy(features, ratings, seed=0).weight.any()


def test_everyday_photos_pull_their_like_towards_positive():
    random = np.random.RandomState(0)
    valences = np.tile([2.0, 6.0], 50)
    features = random.normal(size=(100, 20)) + np.outer(valences, np.eye(20)[0])
    everyday = random.normal(size=(200, 20)) + 4 * np.eye(20)[0] + 5 * np.eye(20)[1]
    ratings = [Rating(str(row), str(row), valence, None) for row, valence in enumerate(valences)]
    plain, pulled = (fit_sentiment(features, ratings, (3, 6), 0, extra) for extra in (None, everyday))
    assert (
        np.mean(everyday @ pulled.weight + pulled.bias) > np.mean(everyday @ plain.weight + plain.bias) + 0.2
    )
    assert len(pulled.unseen) == 100


def test_validation_gives_no_credit_for_knowing_a_group():
    random = np.random.RandomState(0)
    features = random.normal(size=(200, 400)).repeat(2, axis=0)
    ratings = [Rating(str(row), str(row // 2), row // 2 % 2, None) for row in range(400)]
    line = fit_sentiment(features, ratings, (0, 1), seed=0)
    assert balanced_accuracy(polarities(ratings, (0, 1)), line.unseen) < 0.7


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mvso.csv", "happy_dog,0.5\nugly_woman,-1\ncalm_lakes,0.2\n"),
        ("mine.txt", "A happy brown dog runs.\nShe is sad. Dogs swim in a Calm lake\n"),
        ("senticap.json", json.dumps({"images": [{"filename": "sad dog", "sentences": [{"raw": "a happy dog by a calm lake"}]}]})),
    ],
)  # fmt: skip
def test_pairs_come_from_lists_sentences_and_json(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert count_pairs(tmp_path / name, set()) == {("happy", "dog"): 1, ("calm", "lake"): 1}


def test_a_pair_raises_its_noun_most_and_its_kind_a_little():
    rows, terms, scores = pair_table([{("playful", "dog"): 9}])
    playful = dict(zip(rows, scores[:, terms.index("playful")]))
    assert playful["dog"] > playful["<animal>"] > playful["<water>"] == 0
