import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from pysenti import Detector, PysentiError
from pysenti.formats.blobs import read_weights
from pysenti.formats.records import open_records
from pysenti.models.folder import ModelFolder
from tests.lab import FEELINGS
from tests.small_models import distance
from tests.support import invoke


def results_of(run):
    return json.loads((run / "results.json").read_text())


def test_a_run_learns_and_leaves_its_figures(lab):
    results = results_of(lab.sentiment)
    assert (results["route"], results["scores"], results["most_frequent"]["top1"]) == (
        "cache",
        {"top1": 1, "top5": 1},
        1 / 3,
    )
    assert (lab.sentiment / "confusion.csv").read_text().splitlines()[1] == "angry,2,0,0,0"
    assert all(
        (lab.sentiment / name).read_bytes().startswith(b"\x89PNG") for name in ("curves.png", "confusion.png")
    )


def test_the_cache_has_one_record_a_photo_and_only_fc_layers_learn(lab):
    assert len(open_records(lab.sentiment / "train_lmdb")) == 24
    before, after = read_weights(lab.weights), read_weights(lab.sentiment / "model" / "sentiment.caffemodel")
    changed = [
        name for name in after if name not in before or not np.array_equal(before[name][0], after[name][0])
    ]
    assert changed == ["fc6", "fc7", "fc8_tuned"]


def test_binary_relevance_scores_each_class_on_its_own(lab):
    run = lab.classifier("sigmoid", "--loss", "sigmoid")
    assert results_of(run)["scores"]["top1"] == 1
    (result,) = Detector.load(run / "model").detect(next(iter(lab.photos)))
    assert abs(sum(label["score"] for label in result["labels"]) - 1) > 0.001


@pytest.mark.parametrize(("loss", "records"), [("softmax", 26), ("sigmoid", 24)])
def test_the_route_from_photos(lab, loss, records):
    run = lab.classifier(f"photos {loss}", "--loss", loss, "--route", "photos", iterations=1)
    assert (results_of(run)["route"], len(open_records(run / "train_lmdb"))) == ("photos", records)
    assert ModelFolder.open(run / "model").settings["cnns"][0]["resize"] == 256


def test_a_full_disk_does_not_change_the_recipe(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    options = ("--images", lab.folder / "photos")
    assert "no room" in lab.prepare("classifier", lab.labels, tmp_path / "run", *options, status=1)


def test_sift_and_the_network_stand_in_one_row_above_the_papers(lab):
    invoke("pysenti", "sift", lab.labels, lab.runs / "sift", "--images", lab.folder / "photos")
    assert lab.sentiment.exists()
    invoke("pysenti", "table", "sentiment", "--runs", lab.runs)
    rows = {row[0]: row[1:] for row in csv.reader((lab.runs / "tables" / "table1.csv").open())}
    assert rows["ours: sentiment (vgg16)"] == ["Sentiment", "4", "36", "33.3", "100.0", "100.0", "100.0", ""]
    assert rows["the paper"][4:6] == ["19.4", "28.7"]


def test_detect_ranks_the_labels(lab, tmp_path):
    options = (
        "--model",
        lab.sentiment / "model",
        "--top",
        2,
        "--out",
        tmp_path / "out.csv",
        "--html",
        tmp_path / "out.html",
    )
    invoke("pysenti", "detect", lab.folder / "photos", *options)
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert {row["image"]: row["label1"] for row in rows} == {
        str(path): FEELINGS[colour][0] for path, colour in lab.photos.items()
    }
    assert all(float(row["score1"]) > float(row["score2"]) for row in rows)
    assert (tmp_path / "out.html").read_text().count("<figure>") == len(rows)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("labels.txt", lambda text: text + "extra\n", "labels.txt: 5 labels for 4 outputs"),
        ("model.json", lambda text: text.replace('"format": ', '"format": 9'), "needs a newer pysenti"),
        (
            "model.json",
            lambda text: text.replace('"crop"', '"cut"'),
            "model.json: a setting is missing or wrong: 'crop'",
        ),
        (
            "model.json",
            lambda text: text.replace('"sentiment.prototxt', '"../train.prototxt'),
            "not a file of this folder",
        ),
        (
            "sentiment.prototxt",
            lambda text: text.replace('"ReLU"', '"Python"'),
            r"sentiment.prototxt: .*\(Python\)",
        ),
        (
            "sentiment.prototxt",
            lambda text: text.replace('name: "fc6"', 'name: "fc"'),
            "caffemodel: it has no weights for fc",
        ),
    ],
)
def test_a_damaged_model_folder_is_named(lab, tmp_path, name, spoil, message):
    model = shutil.copytree(lab.sentiment / "model", tmp_path / "model")
    (model / name).write_text(spoil((model / name).read_text()))
    with pytest.raises(PysentiError, match=message):
        Detector.load(model)


@pytest.mark.torch
@pytest.mark.parametrize("name", ["tuned", "caffenet", "inception"])
def test_the_onnx_export_gives_the_same_scores_in_onnxruntime_and_opencv(lab, tmp_path, name):
    import cv2
    import onnxruntime

    from pysenti.encoders.cnn import Cnn
    from pysenti.formats.nets import resolve
    from pysenti.formats.network import Network
    from pysenti.formats.prototxt import packaged_net
    from pysenti.models.folder import write_cnn, write_settings
    from pysenti.photos.decoding import Preprocessing
    from tests.small_models import random_weights

    model = lab.sentiment / "model" if name == "tuned" else tmp_path
    if name != "tuned":
        net = resolve(packaged_net(name))
        for layer in (layer for layer in net.layer if layer.type == "InnerProduct"):
            layer.inner_product_param.num_output = 10
        weights = random_weights(net)
        weights[net.layer[-2].name][0] /= 3000  # or one class would take all the probability
        view = Preprocessing(
            256, net.layer[0].input_param.shape[0].dim[2], np.full((3, 256, 256), 110, np.float32)
        )
        write_settings(model, "classifier", cnns=[write_cnn(model, name, Cnn(Network(net, weights), view))])
        (model / "labels.txt").write_text("\n".join("abcdefghij"))
    invoke("pysenti", "export", "--model", model, "--out", tmp_path / "net.onnx")
    detector, photos = Detector.load(model, precision="fp32"), list(lab.photos)[:3]
    expected = np.stack(list(detector.encoder.encode(photos)))
    batch = np.stack([detector.encoder.cnns[0].preprocessing(photo) for photo in photos])
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == detector.labels
    assert distance(session.run(None, {"data": batch})[0], expected) < 1e-4
    opencv = cv2.dnn.readNetFromONNX(str(tmp_path / "net.onnx"))
    opencv.setInput(batch)
    assert distance(opencv.forward(), expected) < 1e-4
    assert distance(expected[0], expected[1]) > 1e-3
