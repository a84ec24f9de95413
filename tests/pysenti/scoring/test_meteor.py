import json

import pytest

from pysenti.base.errors import PysentiError
from pysenti.scoring import evaluate, meteor, score
from tests.pysenti.scoring.jar import use_small_jar

RESULTS = {
    "same": "a dog runs on the grass",
    "near": "the puppies are running",
    "bars": "a dog ||| runs\non the grass",
    "empty": "...",
    "accents": "un niño café",
}
REFERENCES = {
    "same": ["a dog runs on the grass"],
    "near": ["a puppy runs", "dogs ||| play"],
    "bars": ["cats sleep", "cats nap"],
    "empty": ["a dog", "a dog"],
    "accents": ["un niño café"],
}


@pytest.fixture
def jar_in_a_path_with_spaces(tmp_path, monkeypatch):
    return use_small_jar(tmp_path / "my programs", monkeypatch)


def test_odd_captions_stay_text_and_the_formula_is_the_jars(jar_in_a_path_with_spaces, monkeypatch):
    run_jar, replies = meteor._run_jar, []
    monkeypatch.setattr(meteor, "_run_jar", lambda requests: replies.extend(run_jar(requests)) or replies)
    evaluation = evaluate(RESULTS, REFERENCES)
    each = dict(zip(evaluation.photos, meteor.from_totals(evaluation.meteor)))
    assert [each[photo] for photo in ("same", "accents", "bars", "empty")] == pytest.approx([1, 1, 0, 0])
    official = [float(line) for line in run_jar(" ||| ".join(["EVAL", *replies]) + "\n")]
    assert [*each.values(), evaluation.scores()["meteor"]] == pytest.approx(official)


def test_a_broken_jar_is_named(jar_in_a_path_with_spaces):
    jar_in_a_path_with_spaces.write_bytes(b"cut off")
    with pytest.raises(PysentiError, match=r"my programs.*--no-meteor"):
        score(RESULTS, REFERENCES)


def test_is_null_without_java(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    scores = score(RESULTS, REFERENCES)
    assert scores["meteor"] is None
    assert "meteor:no" in scores["signature"]
    assert "Java" in capsys.readouterr().err


def test_published_value(meteor_jar, shared_data):
    results, references = (
        json.loads((shared_data / "caption-metrics" / name).read_text()) for name in ("res.json", "gts.json")
    )
    scores = score({photo: captions[0] for photo, captions in results.items()}, references)
    assert scores["meteor"] == pytest.approx(0.1952546718, abs=1e-6)
