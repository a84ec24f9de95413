import csv
import json
import shutil

import numpy as np
import pytest

from pysenti import Captioner
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine
from pysenti.formats.blobs import read_weights, write_weights
from pysenti.formats.records import open_records
from pysenti.models.folder import ModelFolder
from pysenti.training.logs import read_curves
from tests.random_jobs import plain_caffe
from tests.small_models import distance, write_photos
from tests.support import invoke
from tests.support import run as run_command

SUBJECTS = {"red": "dog", "green": "man", "blue": "girl"}


def captions_of(run):
    return [json.loads(line) for line in (run / "captions.jsonl").read_text().splitlines()]


def test_the_captioner_learns_to_tell_the_photos_apart(lab):
    captioner = Captioner.load(lab.imagenet_plus / "model")
    for result, colour in zip(captioner.caption(list(lab.photos)), lab.photos.values()):
        words = result["caption"].split()
        assert SUBJECTS[colour] in words
        position = next(
            n for n, pair in enumerate(zip(words, [*result["factual"].split(), ""])) if len(set(pair)) > 1
        )
        assert [words.pop(position), " ".join(words)] == [result["term"], result["factual"]]
        assert result["term"] in captioner.vocabulary.terms


def test_a_run_leaves_its_figures_and_one_record_a_photo(lab):
    run = lab.imagenet_plus
    results = json.loads((run / "results.json").read_text())
    assert {"data_checksum", "seed", "engine", "versions", "intervals"} < set(results)
    assert (results["precision"], results["scores"]["bleu1"] > 0.7) == ("fp32", True)
    assert len(open_records(run / "train_lmdb")) == len(
        json.loads((run / "dataset/dataset.json").read_text())["splits"]["train"]
    )
    assert [set(row) for row in json.loads((run / "coco_results.json").read_text())] == [
        {"image_id", "caption"}
    ] * results["photos_scored"]
    losses = read_curves(run / "train.log")["train loss"]
    assert losses[25] < losses[0] / 2


@pytest.mark.caffe
def test_plain_caffe_trains_a_run_folder(lab):
    lab.prepare("captioner", lab.captions, "plain", "--system", "imagenet", "--max-iter", 2)
    plain_caffe("train", "-solver", lab.runs / "plain" / "solver.prototxt")
    assert "lstm" in read_weights(lab.runs / "plain" / "snapshots" / "net_iter_2.caffemodel")


def test_a_finished_run_is_neither_redone_nor_replaced(lab):
    solver = lab.imagenet_plus / "solver.prototxt"
    written = solver.stat().st_mtime_ns
    same = ("captioner", lab.captions, "imagenet+", "--system", "imagenet+", "--max-iter", 40)
    lab.prepare(*same)
    assert "holds a run that differs in seed" in lab.prepare(*same, "--seed", 1, status=1)
    assert solver.stat().st_mtime_ns == written


def test_a_system_with_a_second_network_asks_for_it(lab):
    assert "needs STYLE_MODEL=" in lab.prepare(
        "captioner", lab.captions, "none", "--system", "style", status=1
    )


def test_a_captioner_is_not_taken_for_the_second_network(lab):
    options = ("--system", "sentiment", "--second-model", lab.imagenet_plus / "model")
    assert "this needs a classifier" in lab.prepare("captioner", lab.captions, "none", *options, status=1)


def test_table_3_has_every_system(lab):
    def table(*names):
        invoke(
            "pysenti",
            "table",
            "captions",
            *(lab.runs / name for name in ("imagenet", "imagenet+", "bigram", *names)),
        )
        return {
            row["System"]: row for row in csv.DictReader((lab.runs / "tables" / "table3-custom.csv").open())
        }

    plus = captions_of(lab.imagenet_plus)
    (lab.folder / "counts").write_text("lovely dog 5\nlovely grass 4")
    for system, options in {"imagenet": (), "bigram": ("--bigrams", lab.folder / "counts")}.items():
        run = lab.captioner(system, system, *options)
        assert [result["factual"] for result in captions_of(run)] == [result["factual"] for result in plus]
        assert {result["term"] for result in captions_of(run)} == {"lovely" if options else None}
    assert table()["Style"]["BLEU-1"] == "not run"
    style = lab.classifier("style", "--experiment", "style", iterations=2)
    lab.captioner("with style", "style", "--second-model", style / "model", iterations=2)
    lab.captioner("with sentiment", "sentiment", "--second-model", lab.sentiment / "model", iterations=2)
    rows = table("with style", "with sentiment")
    assert list(rows) == ["ImageNet", "ImageNet+", "Bigram", "Style", "Sentiment"]
    assert all(" to " in row["BLEU-1"] for row in rows.values())
    assert rows["Bigram"]["Commonest term"] == "lovely (100%)"
    assert (lab.runs / "tables" / "figure3-custom.html").read_text().count("<mark") == 4 * len(plus)


@pytest.mark.parametrize("shared", [True, False])
def test_two_networks_share_their_convolutions_only_if_those_are_equal(
    lab, tmp_path, engine, monkeypatch, shared
):
    second = shutil.copytree(lab.sentiment / "model", tmp_path / "second")
    if not shared:
        weights = read_weights(second / "sentiment.caffemodel")
        weights["conv3_1"][0] = weights["conv3_1"][0] * 2
        write_weights(second / "sentiment.caffemodel", weights)
    run = lab.captioner(f"shared {shared}", "sentiment", "--second-model", second, iterations=1)
    model = shutil.copytree(run / "model", tmp_path / "copy")
    photos, trained_on = (
        (run / "test_features.rows.txt").read_text().splitlines(),
        np.load(run / "test_features.npy"),
    )
    shutil.rmtree(second), shutil.rmtree(run)
    cnns = ModelFolder.open(model).cnns()
    apart = np.concatenate([list(Encoder([cnn], "fc7", engine).encode(photos)) for cnn in cnns], axis=1)
    starts, load = [], Engine.load
    monkeypatch.setattr(Engine, "load", lambda *arguments: starts.extend(arguments[2]) or load(*arguments))
    assert distance(list(Encoder(cnns, "fc7", engine).encode(photos)), apart) < 1e-5
    assert starts.count("data") == (1 if shared else 2)
    assert distance(trained_on, apart) < 1e-5
    assert Captioner.load(model).caption(photos[0])[0]["term"]


def test_coco_runs_end_to_end_with_the_papers_figures_beside_it(lab, shared_data, tmp_path):
    invoke("pysenti-data", "captions", "coco", shared_data / "coco-mini", tmp_path)
    run = lab.captioner("coco", "imagenet+", iterations=2, dataset=tmp_path)
    references = shared_data / "coco-mini" / "captions_val2017.json"
    scored = json.loads(
        run_command("pysenti", "score", run / "coco_results.json", references, "--json", "--no-meteor").stdout
    )
    assert scored["cider"] == pytest.approx(json.loads((run / "results.json").read_text())["scores"]["cider"])
    assert "ImageNet+, in the paper" in invoke("pysenti", "table", "captions", run)


def test_flickr30k_runs_end_to_end(lab, shared_data, tmp_path):
    invoke("pysenti-data", "captions", "flickr30k", shared_data / "caption-formats" / "flickr30k", tmp_path)
    (result,) = captions_of(lab.captioner("flickr30k", "imagenet", iterations=10, dataset=tmp_path))
    assert "man" in result["caption"]
    assert "in the paper" not in invoke("pysenti", "table", "captions", lab.runs / "flickr30k")


def test_a_changed_photo_is_not_taken_from_the_cache(lab, tmp_path, engine):
    from pysenti.encoders.cached_features import cached_features

    cnns = ModelFolder.open(lab.imagenet_plus / "model").cnns()
    red, green, _ = map(str, write_photos(tmp_path))
    ((_, before),) = cached_features(cnns, "fc7", [red, green], engine, tmp_path / "cache")
    shutil.copy(green, red)
    ((_, after),) = cached_features(cnns, "fc7", [red, green], engine, tmp_path / "cache")
    assert distance(after[0], before[1]) < 1e-5 < distance(before[0], before[1])
