"""`pysenti train`, `test` and `time` on this environment's engine."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from enum import IntEnum
from itertools import islice

import numpy as np
import pytest

from pysenti.formats.blobs import read_weights
from pysenti.training.logs import read_curves
from tests.random_jobs import layer, plain_caffe, weight_change, write_job
from tests.small_models import distance
from tests.support import invoke, run, torchrun
from tests.three_classes import training_command


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return training_command


def test_training_learns_and_logs_in_caffes_words(job, tmp_path):
    shown = invoke(*job("max_iter: 60 base_lr: 0.1 solver_mode: GPU"), "--log", "log")
    curves = read_curves(tmp_path / "log")
    assert list(curves["train loss"]) == [0, 20, 40, 60]
    assert curves["rate"][40] == pytest.approx(0.1)
    assert curves["validation accuracy"][60] == 1
    for pattern in (
        r"Solving",
        r"Iteration 20 \(\S+ iter/s, \S+s/20 iters\), loss = ",
        r" {4}Train net output #0: loss = \S+ \(\* 1 = ",
    ):
        assert re.search(rf"(?m)^I\d{{4}} \d\d:\d\d:\d\d\.\d{{6}} +\d+ \S+\] {pattern}", shown)
    assert "Starting fresh: trunk, head" in shown
    assert "] accuracy = 1\n" in invoke(
        "pysenti", "test", "-model", "net", "-weights=out/net_iter_60.caffemodel", "-iterations", 3
    )
    assert re.search(
        r"Average Forward-Backward: \S+ ms", invoke("pysenti", "time", "--model", "net", "-iterations", 2)
    )


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_writes_a_snapshot_that_resume_finds(job, tmp_path, sent):
    command = [sys.executable, "-m", *job("max_iter: 100000000 base_lr: 0.001 snapshot_after_train: false")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Iteration 20 " in line)
        process.send_signal(sent)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 128 + sent
    stopped = max(int(re.findall(r"\d+", path.name)[0]) for path in tmp_path.glob("out/*.solverstate"))
    (tmp_path / "out" / f"net_iter_{stopped + 5}.solverstate").write_bytes(b"\x08")  # cut off by a kill
    shown = invoke(*job(f"max_iter: {stopped + 20} base_lr: 0.001"), "--resume")
    assert ("Passing over" in shown, "Iteration 0 " in shown) == (True, False)
    assert "already reached max_iter" in invoke("pysenti", "train", "-solver", "solver", "--resume")


def test_a_loss_that_turns_nan_stops_the_run(job):
    assert re.search(
        "the loss is -?(nan|inf) at iteration", invoke(*job("max_iter: 100000000 base_lr: 1e30"), status=1)
    )


def test_a_word_outside_the_vocabulary_is_refused(tmp_path):
    solver, _ = write_job(tmp_path, 7)
    net = tmp_path / "net.prototxt"
    net.write_text(re.sub(r"(input_dim|num_output): 9", r"\1: 8", net.read_text()))
    assert "it has the label 8, but layer 'embed_word' takes 0 to 7" in invoke(
        "pysenti", "train", "-solver", solver, status=1
    )


def test_training_again_keeps_the_earlier_snapshots(job, tmp_path):
    invoke(*job())
    first = read_weights(tmp_path / "out" / "net_iter_60.caffemodel")["head"][0]
    invoke(*job(), "-weights", "out/net_iter_60.caffemodel")
    assert np.array_equal(
        read_weights(tmp_path / "out" / "net_earlier_1" / "net_iter_60.caffemodel")["head"][0], first
    )
    assert not np.array_equal(read_weights(tmp_path / "out" / "net_iter_60.caffemodel")["head"][0], first)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('type: "AdamW"', "type 'AdamW' is not one of"),
        ("snapshot_format: JSON", "'JSON' is not a solver value"),
        ("warmup_iter: 5", "'warmup_iter' is not a solver field"),
    ],
)
def test_a_solver_setting_that_is_not_implemented_is_refused(job, settings, message):
    assert message in invoke(*job(f"max_iter: 1 {settings}"), status=1)


@pytest.mark.parity
def test_test_gives_caffes_figures_with_ties_and_a_centre_crop(tmp_path):
    _, weights = write_job(tmp_path, 3)
    net = tmp_path / "net.prototxt"
    tied = layer("tied", "Threshold", ["right"]) + layer(
        "top2", "Accuracy", ["tied", "label"], "accuracy_param { top_k: 2 ignore_label: 0 }"
    )
    cropped = layer(
        "crops",
        "Data",
        [],
        f'data_param {{ source: "{tmp_path}/lmdb" backend: LMDB batch_size: 3 }} transform_param {{ crop_size: 4 mean_file: "{tmp_path}/mean" }}',
    )
    net.write_text(net.read_text() + tied + cropped)
    arguments = ("test", "-model", net, "-weights", weights, "-iterations", "5")
    logs = (invoke("pysenti", *arguments, "--precision", "fp32"), plain_caffe(*arguments))
    ours, caffes = (
        re.findall(r"\] (\w+)(?: =|:) (-?[\d.e-]+)", log[log.index("] Loss: ") :]) for log in logs
    )
    assert [name for name, _ in ours] == [name for name, _ in caffes]
    assert [float(value) for _, value in ours] == pytest.approx(
        [float(value) for _, value in caffes], rel=1e-4, abs=1e-4
    )


@pytest.mark.torch
@pytest.mark.parametrize("seed", [7, 12])
def test_two_workers_end_as_one_with_the_doubled_batch(tmp_path, seed):
    solver, start = write_job(tmp_path, seed)
    net, options = (
        tmp_path / "net.prototxt",
        ("train", "-solver", solver, "-weights", start, "--precision", "fp32"),
    )
    assert "use_global_stats: false" not in net.read_text()  # each worker has its own batch statistics
    invoke("pysenti", *options)
    alone = weight_change(tmp_path)
    net.write_text(net.read_text().replace("batch_size: 4", "batch_size: 2"))
    torchrun(*options)
    assert (tmp_path / "net_earlier_1").exists()
    assert distance(weight_change(tmp_path), alone) < 1e-4


AS_IF_ON_TWO_GPUS = """
from pysenti.cli import launch, main

launch.needs_spreading = lambda engine: True
real = launch.run_workers
launch.run_workers = lambda count, arguments: real(2, arguments)
main()
"""
WITH_DECODERS = """
from pysenti.cli import main
from pysenti.engines.torch import feeding

feeding._decoder_count = lambda placement: 1
main()
"""


@pytest.mark.torch
@pytest.mark.parametrize("script", [AS_IF_ON_TWO_GPUS, WITH_DECODERS], ids=["workers", "decoders"])
def test_a_signal_to_every_process_of_a_gpu_job_still_gives_a_snapshot(job, tmp_path, script):
    command = [sys.executable, "-c", script, *job("max_iter: 100000000 base_lr: 0.001")[1:]]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, env=environment
    ) as process:
        next(line for line in process.stderr if "Iteration 20 " in line)
        os.killpg(process.pid, signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, len(list(tmp_path.glob("out/*.solverstate")))) == (128 + signal.SIGTERM, 1)


@pytest.mark.torch
def test_sighup_to_a_job_on_several_gpus_takes_a_snapshot_and_goes_on(job, tmp_path):
    command = [sys.executable, "-c", AS_IF_ON_TWO_GPUS, *job("max_iter: 100000000 base_lr: 0.001")[1:]]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        next(line for line in process.stderr if "Iteration 20 " in line)
        process.send_signal(signal.SIGHUP)
        for awaited in ("Snapshotting solver state", "loss = "):
            next(line for line in islice(process.stderr, 5000) if awaited in line)
        process.send_signal(signal.SIGINT)
        process.stderr.read()
    assert (process.returncode, len(list(tmp_path.glob("out/*.solverstate")))) == (128 + signal.SIGINT, 2)


def test_training_needs_no_sighup(job, monkeypatch):
    """As on Windows."""
    monkeypatch.setattr(signal, "Signals", IntEnum("Signals", {"SIGINT": 2, "SIGTERM": 15}))
    monkeypatch.delattr(signal, "SIGHUP")
    assert "Optimization Done" in invoke(*job())


def test_weights_given_as_a_snapshot_are_named(job):
    invoke(*job())
    assert "it is a caffemodel; give it as -weights" in invoke(
        *job(), "-snapshot", "out/net_iter_60.caffemodel", status=1
    )


def test_a_full_disk_leaves_no_more_with_each_resume(job, tmp_path):
    """Adam's state is twice the size of its weights, so a limit between the two lets only the weights be written."""
    command = [*job('max_iter: 20 base_lr: 0.001 type: "Adam"'), "--resume"]
    net = tmp_path / "net"
    net.write_text(re.sub(r"num_output: \d+", "num_output: 3000", net.read_text(), count=1))
    invoke(*command)
    limit = (tmp_path / "out" / "net_iter_20.caffemodel").stat().st_size * 3 // 2
    shutil.rmtree(tmp_path / "out")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    for _ in range(2):
        run(*command, status=1, preexec_fn=fill_disk)
        assert [path.name for path in tmp_path.glob("out/net*")] == ["net_unfinished.caffemodel"]
    invoke(*command)
    assert sorted(path.name for path in tmp_path.glob("out/net*")) == [
        "net_iter_20.caffemodel",
        "net_iter_20.solverstate",
    ]
