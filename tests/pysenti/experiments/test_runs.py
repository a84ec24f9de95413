"""Whole experiments through make: edits, longer runs, the lock, and the run folders of version 0.2."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from data_tools.cli.run import step as real_step
from pysenti.base.files import Busy, exclusive
from pysenti.engines import choose_engine
from pysenti.experiments.recipe import edits
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.blobs import read_weights, write_weights
from pysenti.formats.prototxt import read_solver
from pysenti.models.folder import ModelFolder
from pysenti.training.logs import read_curves
from tests.lab import make
from tests.random_jobs import plain_caffe
from tests.small_models import distance, parse_net, random_weights
from tests.support import invoke

pytestmark = pytest.mark.usefixtures("home")

VGG = ("BACKBONE=vgg16", "WEIGHTS=vgg.caffemodel", "MAX_ITER=4")
POOLS = ("DATA=anps.csv", "MIN_PHOTOS=4", "WEIGHTS=scratch", "BATCH=2", "MAX_ITER=4")
CAPTIONS = ("DATASET=custom", "DATA=captions.csv", *VGG)
SENTIMENT = ("sentiment", "LABELS=labels.csv", "IMAGES=photos", *VGG, "RUN=a")
BANK = ("anp-caffenet", *POOLS, "RUN=a")
RUN = Path("runs/a")


def results(run=RUN):
    return json.loads((run / "results.json").read_text())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def add_layer(last):
    """An InnerProduct between fc7 and the last layer."""
    extra = 'name: "extra" type: "InnerProduct" bottom: "fc7" top: "extra" inner_product_param { num_output: 6 weight_filler { type: "xavier" } } }'
    old = f'name: "{last}"\n  type: "InnerProduct"\n  bottom: "fc7"'
    edit(RUN / "train.prototxt", old, f"{extra}\nlayer {{ {old.replace('fc7', 'extra')}")


@pytest.mark.parametrize(
    "target, last, table", [(BANK, "fc8_en", "anp"), (SENTIMENT, "fc8_tuned", "sentiment")]
)
def test_an_edited_net_and_solver_are_trained_packaged_and_marked(target, last, table):
    make(*target, "TRAIN=no")
    assert not list((RUN / "snapshots").iterdir())
    add_layer(last)
    edit(RUN / "solver.prototxt", "base_lr", 'type: "Adam" base_lr')
    assert "differs in seed" in make(*target, "SEED=1", status=1)  # the edits are not thrown away
    make(*target)
    (cnn,) = ModelFolder.open(RUN / "model").cnns()
    trained = read_weights(RUN / "snapshots/net_iter_4.caffemodel")
    assert np.array_equal(cnn.network.weights["extra"][0], trained["extra"][0])
    assert (results()["solver"]["type"], results()["edited"]) == (
        "Adam",
        ["type", "layer extra", f"layer {last}"],
    )
    assert "edited: type, layer extra" in invoke("pysenti", "table", table)


@pytest.mark.caffe
def test_make_packages_what_plain_caffe_trained_again():
    make(*BANK)
    assert results()["edited"] == []
    add_layer("fc8_en")
    edit(RUN / "train.prototxt", 'name: "fc8_en"', 'name: "fc8_new"')
    plain_caffe("train", "-solver", RUN / "solver.prototxt", "-weights", RUN / "start.caffemodel")
    make(*BANK)
    assert "extra" in read_weights(RUN / "model/bank.caffemodel")
    assert "extra" in (RUN / "deploy.prototxt").read_text()


def test_an_edit_after_training_is_not_recorded_as_trained():
    make(*SENTIMENT)
    edit(RUN / "solver.prototxt", "base_lr: 0.001", "base_lr: 0.002")
    assert "edited after it had trained" in make(*SENTIMENT, status=1)
    assert results()["solver"]["base_lr"] == pytest.approx(0.001)
    shutil.rmtree(RUN / "snapshots")
    make(*SENTIMENT)
    assert results()["edited"] == ["base_lr"]


def test_the_model_sees_photos_as_the_edited_data_layer_does(engine):
    make(*BANK)
    (plain,) = ModelFolder.open(RUN / "model").cnns()
    edit(
        RUN / "train.prototxt",
        "  transform_param {\n    crop_size",
        "  transform_param {\n    scale: 0.5 crop_size",
    )
    invoke("pysenti", "package", RUN)
    (scaled,) = ModelFolder.open(RUN / "model").cnns()
    photos = np.random.RandomState(0).normal(0, 50, (2, 3, 227, 227)).astype(np.float32)
    assert distance(scaled.part(engine, "fc8_en")(photos), plain.part(engine, "fc8_en")(photos / 2)) < 1e-5


def test_a_higher_max_iter_goes_on_at_the_longer_runs_rate():
    make(*BANK)
    assert "+ pysenti " not in make(*BANK)
    assert "Starting fresh" not in make(*BANK, "MAX_ITER=20")
    rates = read_curves(RUN / "train.log")["rate"]
    assert (rates[3], rates[10], rates[12]) == pytest.approx((1e-5, 1e-3, 1e-4), rel=1e-3)
    assert (results()["max_iter"], results()["lengthened_at"], results()["edited"]) == (20, [4], [])
    assert "differs in max_iter" in make(*BANK, status=1)


def test_a_drop_at_a_plateau_is_no_edit_and_outlasts_a_longer_run():
    make(*BANK, "MAX_ITER=100", "TRAIN=no")
    edit(RUN / "solver.prototxt", "stepvalue: 60", "stepvalue: 7")
    assert edits(RunFolder.open(RUN)) == ["stepvalue"]
    (RUN / "train.log").write_text("The loss is on a plateau, so the next step of the rate comes at 7\n")
    make(*BANK, "MAX_ITER=200", "TRAIN=no")
    assert (edits(RunFolder.open(RUN)), read_solver(RUN / "solver.prototxt").stepvalue[0]) == ([], 7)


def test_a_run_is_locked_from_its_lists_to_its_scores(monkeypatch):
    with exclusive(RUN):
        assert "another command is writing it" in make(*BANK, status=1)
    assert not Path("runs/cache/a").exists()

    def step(*_, **__):
        with pytest.raises(Busy), exclusive(RUN):
            pass
        real_step(*_, **__)

    monkeypatch.setattr("data_tools.cli.run.step", step)
    assert make(*BANK).count("+ pysenti") == 5


def test_a_copied_run_does_not_train_into_the_original():
    make(*BANK, "TRAIN=no")
    shutil.copytree(RUN, "runs/b")
    assert "copied or moved" in make(*BANK, "RUN=b", status=1)


def test_the_caption_table_trains_one_lstm():
    Path("bigrams.txt").write_text("happy dog 3\n")
    printed = make("caption-table", *CAPTIONS, "RUN=t", "BIGRAMS=bigrams.txt")
    assert printed.count("Optimization Done") in (1, 2)  # Caffe says it twice
    assert printed.count("already reached max_iter") == 2
    assert (
        len(
            {
                results(Path(f"runs/t-{name}"))["snapshot_checksum"]
                for name in ("imagenet", "imagenet+", "bigram")
            }
        )
        == 1
    )
    assert "not this run's" in make(
        "captions", *CAPTIONS, "SEED=1", "RUN=b", "LSTM_FROM=runs/t-imagenet+", status=1
    )


@pytest.mark.parametrize(
    "given, message",
    [
        ("BAKCBONE=vgg16", "no experiment takes BAKCBONE="),
        ("RUN=../a", "cannot name a run"),
        ("RUN=cache", "cannot name"),
    ],
)
def test_a_wrong_variable_is_named(given, message):
    assert message in make(*BANK, given, status=1)


def test_an_added_prelu_trains_once_it_may_start_fresh():
    make(*SENTIMENT, "TRAIN=no")
    edit(RUN / "train.prototxt", 'name: "relu6"\n  type: "ReLU"', 'name: "prelu6"\n  type: "PReLU"')
    assert "ALLOW_FRESH=yes" in make(*SENTIMENT, status=1)
    make(*SENTIMENT, "ALLOW_FRESH=yes")
    assert "prelu6" in read_weights(RUN / "model/sentiment.caffemodel")
    assert (results()["edited"], results()["photos_scored"] > 0) == (["layer prelu6", "layer relu6"], True)


# As in SqueezeNet, a convolution follows pool5.
OWN_NET = """
input: "image" input_shape { dim: [10, 3, 32, 32] }
layer { name: "c1" type: "Convolution" bottom: "image" top: "c1" convolution_param { num_output: 3 kernel_size: 3 } }
layer { name: "pool5" type: "Pooling" bottom: "c1" top: "pool5" pooling_param { kernel_size: 10 stride: 10 } }
layer { name: "c2" type: "Convolution" bottom: "pool5" top: "c2" convolution_param { num_output: 4 kernel_size: 2 } }
layer { name: "squashed" type: "TanH" bottom: "c2" top: "squashed" }
layer { name: "last" type: "InnerProduct" bottom: "squashed" top: "last" inner_product_param { num_output: 9 } }
"""
OWN = ("BACKBONE=my.prototxt", "WEIGHTS=my.caffemodel", "BLOB=squashed")


@pytest.fixture
def own_net():
    Path("my.prototxt").write_text(OWN_NET)
    write_weights(Path("my.caffemodel"), random_weights(parse_net(OWN_NET)))


@pytest.mark.parametrize(
    "target, given, view",
    [
        (SENTIMENT, [], (32, 32, [103.939, 116.779, 123.68])),
        (SENTIMENT, ["ROUTE=photos", "MEAN=1,2,3"], (36, 32, [1, 2, 3])),
        (BANK, ["SIZE=42", "MEAN=1,2,3"], (48, 42, [1, 2, 3])),
        (("captions", *CAPTIONS, "RUN=a"), ["MEAN=1, 2, 3.5"], (32, 32, [1, 2, 3.5])),
    ],
)
def test_a_users_own_net_is_a_backbone_with_its_size_and_mean(own_net, target, given, view):
    assert f"my.prototxt gets {view[1]} x {view[1]}" in make(*target, *OWN, *given)
    (cnn,) = json.loads((RUN / "model/model.json").read_text())["cnns"]
    assert (cnn["resize"], cnn["crop"], cnn["mean"]) == view
    assert (results()["crop"], results()["blob"]) == (view[1], "squashed")


@pytest.mark.parametrize(
    "given, message",
    [
        (["BACKBONE=vg16"], "vg16: no such file. A backbone is vgg19"),
        (["BLOB=fc6"], "go only with BACKBONE=file.prototxt"),
        (OWN[:2], "needs WEIGHTS=file, and BLOB="),
        ([*OWN, "BLOB=fc7"], "my.prototxt: the net has no blob 'fc7'"),
        ([*OWN, "MEAN=1,2"], "1,2: the mean is neither"),
    ],
)
def test_a_wrong_backbone_is_named(own_net, given, message):
    assert message in make(*SENTIMENT, *given, status=1)
    assert not RUN.exists()


def test_a_variable_that_the_experiment_does_not_use_is_named():
    assert "sentiment does not use RATE=" in make(*SENTIMENT, "RATE=0.1", "TRAIN=no")


def test_compare_shows_what_differs_and_overlays_the_curves():
    make(*BANK)
    make(*BANK, "RUN=b", "RATE=0.002")
    make(*BANK, "RUN=c", "TRAIN=no")
    printed = invoke("pysenti", "compare", RUN, "runs/b", "runs/c")
    cells = {
        row[0]: row[1:]
        for row in (re.split(r" *\| *", line)[1:-1] for line in printed.partition("Classes")[0].splitlines())
        if row
    }
    assert cells["base_lr"] == ["0.001", "0.002", "0.001"]
    assert "seed" not in cells
    intervals = {
        0: "0.0% to 56.1%",
        1: "6.1% to 79.2%",
        2: "20.8% to 93.9%",
        3: "43.9% to 100.0%",
    }  # Wilson's
    assert intervals[round(3 * results()["scores"]["top1"])] in cells["a"][1]
    assert cells["c"][0] == "not scored"
    assert len(Path("runs/tables/compare-classes.csv").read_text().splitlines()) == 4
    assert Path("runs/tables/compare-curves.png").read_bytes().startswith(b"\x89PNG")
    invoke("pysenti", "compare", "runs/c")
    assert not Path("runs/tables/compare-curves.png").exists()
    Path("runs/tables/compare.md").write_text("my notes")
    assert "--overwrite" in invoke("pysenti", "compare", RUN, status=1)
    assert "photos: not a run folder" in invoke("pysenti", "compare", RUN, "photos", status=1)


def as_made_by_this_engine(run, engine):
    record = json.loads((run / "run.json").read_text())
    precision = "fp32" if record["experiment"] == "captions" else choose_engine().precision
    (run / "run.json").write_text(
        json.dumps({**record, "engine": engine.name, "feature_precision": precision})
    )


@pytest.mark.parametrize(
    "name, target",
    [
        ("custom-imagenet+", ("captions", *CAPTIONS)),
        ("sentiment-20", SENTIMENT[:-1]),
        ("anp-caffenet-english", (*BANK[:-1], "HIERARCHY=0.5")),
    ],
)
def test_an_unfinished_run_of_format_1_resumes(name, target, engine):
    run = Path("runs", name)
    as_made_by_this_engine(run, engine)
    records = (run / "train_lmdb/data.mdb").read_bytes()
    assert "differs in seed" in make(*target, "SEED=1", status=1)
    assert "Starting fresh" not in make(*target)
    assert (results(run)["edited"], results(run)["solver"]["max_iter"]) == ([], 4)
    assert (run / "train_lmdb/data.mdb").read_bytes() == records


def test_a_finished_run_of_format_1_is_kept_tabled_rescored_and_lengthened(engine):
    run, target = Path("runs/anp-tagpool-english"), ("anp-tagpool", *POOLS)
    as_made_by_this_engine(run, engine)
    before = results(run)
    assert "+ pysenti " not in make(*target)
    assert "ours: anp-tagpool-english " in invoke("pysenti", "table", "anp")
    invoke("pysenti", "package", run)
    invoke("pysenti", "evaluate", run)
    assert (results(run)["scores"], results(run)["levels"]) == (before["scores"], before["levels"])
    make(*target, "MAX_ITER=6")
    assert (results(run)["lengthened_at"], results(run)["edited"]) == ([4], [])
