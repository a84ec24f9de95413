"""The commands behind `make anp-*`, on coloured squares and on nets a sixteenth as wide."""

import csv
import json
import subprocess
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti import Detector
from pysenti.experiments.mvso.nets import bank_net
from pysenti.experiments.mvso.report import POOLS
from pysenti.experiments.mvso.solver import bank_solver
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.blobs import read_mean, read_weights, write_mean, write_weights
from pysenti.formats.nets import find_layer, resolve
from pysenti.formats.prototxt import packaged_net, packaged_solver, read_net, read_solver
from pysenti.formats.schema import TRAIN
from pysenti.training.logs import read_curves
from tests.small_models import random_weights, write_photos
from tests.support import CAFFE_ENV, ROOT, invoke

ANPS = {"red": "hot_fire", "green": "fresh_grass", "blue": "cold_fire"}
QUICK = ("--batch", 4, "--max-iter", 60, "--weights", "scratch")


def slim(name):
    net = packaged_net(name)
    for layer in net.layer:
        if layer.type == "Convolution":
            layer.convolution_param.num_output = max(4, layer.convolution_param.num_output // 32 * 2)
        if layer.type == "InnerProduct":
            layer.inner_product_param.num_output = 64
    return net


class Banks:
    def __init__(self, folder):
        self.folder, self.runs = folder, folder / "runs"
        rows = [
            f"{ANPS[colour]},{path},{'text' if colour == 'green' or number > 45 else 'tag'}"
            for number, (path, colour) in enumerate(write_photos(folder / "photos", each=20).items())
        ]
        (folder / "manifest.csv").write_text("\n".join(["anp,image,source", *rows]))
        options = ("--min-photos", 10, "--test", 0.4, "--val", 0.2)
        invoke("pysenti-data", "pools", folder / "manifest.csv", folder / "pools", *options)

    def invoke(self, *arguments, **options):
        with patch("pysenti.experiments.mvso.nets.packaged_net", slim):
            return invoke(*arguments, **options)

    def prepare(self, recipe, name, *options, status=0):
        arguments = ("prepare", "bank", self.folder / "pools", self.runs / name, "--recipe", recipe)
        return self.invoke("pysenti-data", *arguments, *options, status=status)

    def train(self, recipe, name, *options):
        run = self.runs / name
        self.prepare(recipe, name, *QUICK, *options)
        self.invoke(
            "pysenti",
            "train",
            "-solver",
            run / "solver.prototxt",
            "-weights",
            run / "start.caffemodel",
            "--log",
            run / "train.log",
        )
        self.invoke("pysenti", "package", run)
        self.invoke("pysenti", "evaluate", run)

    def results(self, name):
        return json.loads((self.runs / name / "results.json").read_text())

    def our_rows(self, number):
        with (self.runs / "tables" / f"anp-table{number}.csv").open() as file:
            return [row for row in csv.DictReader(file) if row["Source"].startswith("ours")]


@pytest.fixture(scope="module")
def banks(tmp_path_factory):
    return Banks(tmp_path_factory.mktemp("some banks"))


@pytest.fixture(scope="module")
def trained(banks):
    banks.train("caffenet", "hybrid", "--rate", 0.004, "--hierarchy", 0.5)
    banks.train("tagpool", "tag", "--rate", 0.004)
    banks.train("inception", "inception", "--head", "best", "--max-iter", 12, "--batch", 2)
    return banks


def test_a_bank_learns_and_serves(trained):
    results = trained.results("hybrid")
    assert results["scores"]["top1"] == results["levels"]["adjective"]["top1"] == 1
    assert results["levels"]["noun"]["top1"] >= 2 / 3  # "fire" has two classes' scores
    assert results["most_frequent"]["top1"] == pytest.approx(1 / 3)
    (found,) = Detector.load(trained.runs / "hybrid/model").detect(trained.folder / "photos/red 0.png")
    assert found["labels"][0]["label"] == "hot_fire"
    assert "noun_loss" in (trained.runs / "hybrid/train.log").read_text()
    assert "noun" not in (trained.runs / "hybrid/model/bank.prototxt").read_text()


def test_the_head_with_the_best_validation_accuracy_is_kept(trained):
    head = json.loads((trained.runs / "inception/model/model.json").read_text())["head"]
    assert list(head["val_top1"]) == ["loss1", "loss2", "loss3"]
    assert head["val_top1"][head["kept"]] == max(head["val_top1"].values())
    assert read_net(trained.runs / "inception/model/bank.prototxt").layer[-2].name.startswith(head["kept"])


def test_the_tables_match_classes_by_name_and_count_the_photos_trained_on(trained):
    assert "13.64" in trained.invoke("pysenti", "table", "anp", "--runs", trained.runs)

    def cases(pool, split):
        folder = trained.folder / "pools" / pool
        classes = (folder / "classes.txt").read_text().split()
        lines = (line.rsplit(" ", 1) for line in (folder / f"{split}.txt").read_text().splitlines())
        return {(photo, classes[int(label)]) for photo, label in lines}

    assert [trained.our_rows(number)[0]["Start"] for number in "123"] == ["from scratch"] * 3
    by_caption, by_counts = trained.our_rows("4a")
    assert int(by_caption["Test"]) == len(cases("tag", "test"))
    assert int(by_caption["Trained on"]) == len(cases("tag", "test") & cases("hybrid", "train")) > 0
    assert int(by_counts["Test"]) == sum(anp != "fresh_grass" for _, anp in cases("hybrid", "test"))
    for number in ("4b", "5"):
        (row,) = trained.our_rows(number)
        assert int(row["Test"]) == len(cases("tag", "test") & cases("hybrid", "test")) > 0
        assert (row["ANPs"], row["Trained on"], row["Top-1"]) == ("2", "0", "100.00")
    assert (trained.runs / "tables/anp-figure2.png").stat().st_size


@pytest.fixture(scope="module")
def deepsentibank(banks):
    """Its last layer has the name and the size of the bank's own."""
    folder = banks.folder / "deepsentibank"
    with patch("pysenti.experiments.mvso.nets.packaged_net", slim):
        write_weights(folder / "net", random_weights(bank_net("caffenet", 3, "english").body))
    write_mean(folder / "imagenet_mean.binaryproto", np.full((3, 256, 256), 7))
    return folder / "net"


def test_the_caffenet_recipes_are_the_reports(banks, deepsentibank):
    for recipe, epochs, takes_ilsvrc_mean in (("caffenet", 90, True), ("tagpool", 80, False)):
        banks.prepare(recipe, f"recipe-{recipe}", "--weights", deepsentibank)
        run = banks.runs / f"recipe-{recipe}"
        solver, net = read_solver(run / "solver.prototxt"), read_net(run / "train.prototxt")
        assert (solver.base_lr, solver.gamma) == pytest.approx((0.001, 0.1))
        assert (solver.max_iter, net.layer[0].data_param.batch_size) == (epochs, 256)
        assert [spec.lr_mult for spec in find_layer(net, "fc8_en").param] == [2, 4]
        assert "fc8_en" not in read_weights(run / "start.caffemodel")
        assert (read_mean(run / "mean.binaryproto") == 7).all() == takes_ilsvrc_mean
        assert "--plateau-window=100" in RunFolder.open(run).training_options()


def test_a_wrong_start_is_named_and_leaves_no_folder(banks, deepsentibank, tmp_path):
    (tmp_path / "page.caffemodel").write_text("<!DOCTYPE html><html>Not found</html>")
    write_mean(tmp_path / "small", np.zeros((3, 227, 227)))
    for recipe, options, message in (
        ("caffenet", ["--weights", tmp_path / "page.caffemodel"], "page.caffemodel: not a caffemodel"),
        ("caffenet", ["--weights", "scrach"], "scrach: no such file"),
        ("inception", ["--weights", deepsentibank], "net: it has no weights for conv1/7x7_s2"),
        ("caffenet", ["--weights", deepsentibank, "--mean", tmp_path / "small"], "small: the mean is"),
        ("caffenet", ["--weights", "scratch", "--head", "best"], "HEAD= is for Inception"),
    ):
        assert message in banks.prepare(recipe, "wrong", *options, status=1)
    assert not (banks.runs / "wrong").exists()


def test_a_run_takes_the_folder_of_a_deploy_net_and_then_keeps_it(banks):
    invoke("pysenti-data", "prepare", "bank-nets", banks.runs)
    banks.prepare("tagpool", "anp-tagpool-english", *QUICK)
    invoke("pysenti-data", "prepare", "bank-nets", banks.runs)
    net = read_net(banks.runs / "anp-tagpool-english/deploy.prototxt")
    assert net.layer[-2].inner_product_param.num_output == 2


@pytest.mark.caffe
@pytest.mark.parametrize("recipe", ["caffenet", "inception", "tagpool"])
def test_plain_caffe_runs_each_recipe_and_its_rate_falls(banks, recipe):
    banks.prepare(recipe, f"plain-{recipe}", *QUICK, "--batch", 1, "--max-iter", 18)
    run = banks.runs / f"plain-{recipe}"
    with (run / "log").open("w") as log:
        command = [CAFFE_ENV / "bin/caffe", "train", "-solver", run / "solver.prototxt", "-minloglevel=0"]
        subprocess.run(command, stderr=log, check=True)
    rates = list(read_curves(run / "log")["rate"].values())
    assert rates == sorted(rates, reverse=True)
    assert (rates[0], rates[-1]) == pytest.approx((1e-3, 1e-4 if recipe == "inception" else 1e-7), rel=1e-3)


@given(max_iter=st.integers(1, 5_000_000))
def test_the_steps_follow_a_falling_sigmoid(max_iter):
    solver = bank_solver("inception", 100, max_iter)
    assert (np.diff([0, *solver.stepvalue]) > 0).all()
    assert solver.gamma ** len(solver.stepvalue) == pytest.approx(0.1, rel=1e-4)
    if max_iter > 2000:
        iterations = np.linspace(0, max_iter, 500).astype(int)
        traced = solver.gamma ** np.searchsorted(solver.stepvalue, iterations, side="right")
        fallen = (1 + np.tanh(5 * (iterations / max_iter - 0.5)) / np.tanh(2.5)) / 2
        assert traced == pytest.approx(1 - 0.9 * fallen, rel=0.03)


@pytest.mark.parametrize(
    "recipe, pool, epochs", [("caffenet", "hybrid", 90), ("inception", "hybrid", 60), ("tagpool", "tag", 80)]
)
def test_a_solver_file_is_whole_for_the_reports_english_data(recipe, pool, epochs):
    stated = packaged_solver(f"anp_{recipe}")
    net = resolve(read_net(ROOT / stated.net), TRAIN, stated.train_state.stage)
    epoch = -(-POOLS[pool][0][1] // net.layer[0].data_param.batch_size)
    scaled = bank_solver(recipe, epoch, None)
    assert (stated.test_interval, stated.max_iter) == (epoch, epochs * epoch)
    assert (scaled.max_iter, scaled.gamma, scaled.stepvalue) == (
        stated.max_iter,
        stated.gamma,
        stated.stepvalue,
    )
