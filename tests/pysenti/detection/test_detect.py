import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti import Detector, PysentiError
from pysenti.base.files import files_fingerprint
from pysenti.detection.bank import Bank
from pysenti.detection.scores import EMOTIONS
from pysenti.models.folder import write_cnn, write_settings
from tests.pysenti.detection.released_files import (
    LABELS,
    scores_by_label,
    write_mvso,
    write_scores,
    write_sentibank,
)
from tests.small_models import distance, write_photos
from tests.support import invoke


@pytest.fixture
def photos(tmp_path):
    return list(write_photos(tmp_path / "photos"))


@pytest.fixture
def mvso(tmp_path):
    """Three languages, of which Chinese has no score files."""
    for language in LABELS:
        write_mvso(tmp_path / "mvso", language)
    for language in ("english", "spanish"):
        write_scores(tmp_path / "mvso", language)
    return tmp_path / "mvso"


@pytest.fixture
def run(mvso, photos):
    def command(name, *options, status=0):
        arguments = (name, photos[0].parent, "--model", mvso, "--precision", "fp32", *options)
        return invoke("pysenti", *arguments, status=status)

    return command


def load(*models, **options):
    return Detector.load(models, precision="fp32", **options)


def weighted_mean(result, values):
    scores = {label: score for label, score in scores_by_label(result).items() if label in values}
    return np.average([values[label] for label in scores], axis=0, weights=list(scores.values()))


def feeling_row(result):
    return [result["sentiment"], *(result["emotions"][name] for name in EMOTIONS)]


def test_one_bank_gives_the_plain_keys_and_the_mean_over_all_its_labels(mvso, photos):
    values, detector = write_scores(mvso, "spanish"), load(mvso, languages="spanish")
    for whole, best in zip(detector.detect(photos), detector.detect(photos, top=1)):
        assert list(best) == ["image", "labels", "sentiment", "emotions"]
        assert [list(label) for label in best["labels"]] == [["label", "score", "adjective", "noun"]]
        assert feeling_row(best) == pytest.approx(weighted_mean(whole, values), abs=1e-4)
    assert list(load(mvso, languages="chinese").detect(photos[0])[0]) == ["image", "labels"]


def test_labels_with_no_value_are_left_out_of_the_mean_and_counted(photos, tmp_path, capsys):
    write_sentibank(tmp_path / "bank")
    values = write_scores(tmp_path / "scores", "english")
    (result,) = load(tmp_path / "bank", scores=tmp_path / "scores").detect(photos[0])
    assert feeling_row(result) == pytest.approx(weighted_mean(result, values), abs=1e-4)
    assert "values for 2 of its 5 labels" in capsys.readouterr().err


def test_several_banks_say_together_what_each_says_alone(mvso, photos):
    (together,) = load(mvso).detect(photos[0], top=2)
    alone = {language: load(mvso, languages=language).detect(photos[0], top=2)[0] for language in LABELS}
    assert together["labels"] == [
        {**label, "language": language, "bank": language}
        for language, result in alone.items()
        for label in result["labels"]
    ]
    assert together["banks"]["chinese"] == {}
    rows = [feeling_row(alone[language]) for language in ("english", "spanish")]
    assert [feeling_row(together["banks"][language]) for language in ("english", "spanish")] == rows
    assert feeling_row(together) == pytest.approx(np.mean(rows, axis=0), abs=1.1e-4)


def test_our_own_bank_stands_beside_a_released_one(mvso, photos, tmp_path):
    (released,) = load(mvso, languages="english").banks
    model = tmp_path / "anp-inception-english" / "model"
    write_settings(model, "classifier", language="english", cnns=[write_cnn(model, "bank", released.cnn)])
    (model / "labels.txt").write_text("\n".join(released.labels))
    (result,) = load(model, mvso, languages="english", scores=mvso).detect(photos[0])
    assert list(result["banks"]) == ["anp-inception-english", "english_inception_mvso-hybrid"]
    assert [bank["sentiment"] for bank in result["banks"].values()] == [result["sentiment"]] * 2


def test_score_files_that_cannot_be_used_are_named(mvso, tmp_path):
    with pytest.raises(PysentiError, match=r"has no mvso_sentiment/english\.csv"):
        load(mvso, scores=tmp_path)
    (mvso / "mvso_sentiment" / "spanish.csv").replace(mvso / "mvso_sentiment" / "english.csv")
    with pytest.raises(PysentiError, match=r"english\.csv: it has none of the bank's labels"):
        load(mvso)


def test_every_output_holds_the_same_results_and_the_released_folder_is_untouched(
    run, mvso, photos, tmp_path
):
    before = files_fingerprint([mvso, *sorted(mvso.rglob("*"))])
    (tmp_path / "photos" / "spoilt.jpg").write_text("no photo")
    table = run("detect", "--top", 2, "--html", tmp_path / "out.html", status=1)
    for name in ("out.jsonl", "out.csv"):
        run("detect", "--top", 2, "--out", tmp_path / name, status=1)
    *results, spoilt = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8").splitlines()))
    page = (tmp_path / "out.html").read_text("utf-8")
    assert (len(results), list(spoilt), rows[-1]["error"]) == (3, ["image", "error"], spoilt["error"])
    for result, row in zip(results, rows):
        spanish, last = result["banks"]["spanish"], result["labels"][-1]
        assert [float(row[name]) for name in ("sentiment", *EMOTIONS)] == feeling_row(result)
        assert [float(row[f"spanish_{name}"]) for name in ("sentiment", *EMOTIONS)] == feeling_row(spanish)
        assert (row["chinese_label2"], float(row["chinese_score2"])) == (last["label"], last["score"])
        strongest = max(EMOTIONS, key=spanish["emotions"].get)
        assert (
            f"{result['image']}\tspanish\tsentiment {spanish['sentiment']:+.2f}\temotion {strongest}\t"
            in table
        )
        assert all(json.dumps(cell) in page for cell in (last["label"], last["score"], spanish["sentiment"]))
    assert files_fingerprint([mvso, *sorted(mvso.rglob("*"))]) == before


def test_a_label_stays_text(run, mvso, tmp_path):
    write_mvso(mvso, "chinese", ["=<b>_x", "=<b>_y"])
    run("detect", "--out", tmp_path / "out.csv", "--html", tmp_path / "out.html")
    assert ",'=<b>_x," in (tmp_path / "out.csv").read_text("utf-8")
    assert r'"=\u003cb\u003e_x"' in (tmp_path / "out.html").read_text("utf-8")


def test_a_stopped_job_resumes_unless_its_banks_or_score_files_changed(run, mvso, tmp_path):
    out, last = tmp_path / "out.csv", tmp_path / "photos" / "red 0.png"
    last.rename(tmp_path / "aside")
    run("detect", "--out", out)
    (tmp_path / "aside").rename(last)
    assert "1 new results" in run("detect", "--out", out)
    assert "0 new results" in run("detect", "--out", out)
    assert "--overwrite" in run("detect", "--out", out, "--language", "english,spanish", status=1)
    (mvso / "mvso_sentiment" / "english.csv").write_text("old_house,1\n")
    assert "--overwrite" in run("detect", "--out", out, status=1)
    assert out.read_text("utf-8").count("\n") == 4


def test_features_default_to_what_the_last_layer_reads(run, tmp_path):
    printed = run("features", "--language", "english,chinese", "--out", tmp_path / "both.npy")
    assert "12 of loss2/fc_expand, then 8 of pool5/7x7_s1" in printed
    parts = []
    for language, blob in (("english", "loss2/fc_expand"), ("chinese", "pool5/7x7_s1")):
        run("features", "--language", language, "--blob", blob, "--out", tmp_path / f"{language}.npy")
        parts.append(np.load(tmp_path / f"{language}.npy").reshape(3, -1))
    assert np.load(tmp_path / "both.npy").shape == (3, 20)
    assert distance(np.load(tmp_path / "both.npy"), np.hstack(parts)) < 1e-6


@pytest.mark.torch
def test_a_released_bank_exports_to_onnx(mvso, photos, tmp_path):
    import onnxruntime

    export = ("pysenti", "export", "--model", mvso, "--out", tmp_path / "bank.onnx")
    assert "english, spanish, chinese; pick one" in invoke(*export, status=1)
    invoke(*export, "--language", "chinese")
    session, detector = onnxruntime.InferenceSession(tmp_path / "bank.onnx"), load(mvso, languages="chinese")
    (scores,) = session.run(None, {"data": detector.banks[0].cnn.preprocessing(photos[0])[None]})[0]
    labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    assert dict(zip(labels, scores)) == pytest.approx(
        scores_by_label(detector.detect(photos[0])[0]), abs=1e-5
    )


def test_the_real_english_labels_all_have_values(shared_data, photos, tmp_path):
    real = shared_data / "mvso"
    write_mvso(tmp_path, "english", (real / "english_label.txt").read_text().split())
    detector = load(tmp_path, scores=real)
    (result,) = detector.detect(photos[0], top=5000)
    with (real / "mvso_sentiment" / "english.csv").open() as file:
        sentiments = {name: float(value) for name, value in csv.reader(file)}
    assert [len(table.classes) for table in detector.banks[0].values.values()] == [4342, 4342]
    assert result["sentiment"] == pytest.approx(weighted_mean(result, sentiments), abs=2e-4)
    assert sum(result["emotions"].values()) == pytest.approx(1, abs=2e-3)


@given(st.lists(st.sampled_from([0.0, 0.1, 0.25, 0.5]), min_size=1, max_size=12), st.integers(1, 14))
def test_the_best_labels_are_those_of_a_full_sort_with_ties_in_class_order(scores, top):
    bank = Bank(SimpleNamespace(language=None), "", None, list(range(len(scores))), {}, None, {})
    expected = sorted(bank.labels, key=lambda index: -scores[index])[:top]
    assert [label["label"] for label in bank.best(np.array(scores), top)] == expected
