import numpy as np
import pytest

from pysenti.formats.blobs import read_weights
from tests.random_jobs import (
    RECORDED,
    RECORDED_SEEDS,
    change_on_caffe,
    plain_caffe,
    weight_change,
    write_job,
)
from tests.small_models import distance
from tests.support import invoke

TORCH = ("--engine", "torch", "--precision", "fp32")


def change_on_torch(folder, seed):
    solver, start = write_job(folder, seed)
    invoke("pysenti", "train", "-solver", solver, "-weights", start, *TORCH)
    return weight_change(folder)


@pytest.mark.parity
@pytest.mark.parametrize("seed", [*range(30), *range(48, 66)])
def test_twenty_steps_change_the_weights_as_on_caffe(tmp_path_factory, seed):
    expected = change_on_caffe(tmp_path_factory.mktemp("caffe"), seed)
    assert np.linalg.norm(expected) > 1e-3
    assert distance(change_on_torch(tmp_path_factory.mktemp("torch"), seed), expected) < 1e-3


@pytest.mark.parametrize("seed", RECORDED_SEEDS)
def test_twenty_steps_change_the_weights_as_recorded_from_caffe(tmp_path, engine, seed):
    solver, start = write_job(tmp_path, seed)
    invoke("pysenti", "train", "-solver", solver, "-weights", start, "--precision", "fp32")
    assert distance(weight_change(tmp_path), np.load(RECORDED)[str(seed)]) < 1e-3


@pytest.mark.parity
@pytest.mark.parametrize("seed", [0, 2, 7, 23, 50])
@pytest.mark.parametrize("first", ["caffe", "torch"])
def test_each_engine_resumes_the_others_snapshot(tmp_path, first, seed):
    solver, start = write_job(tmp_path, seed, "snapshot: 10")
    state = tmp_path / "net_iter_10.solverstate"
    if first == "caffe":
        plain_caffe("train", "-solver", solver, "-weights", start)
    else:
        invoke("pysenti", "train", "-solver", solver, "-weights", start, *TORCH)
    plain_caffe("train", "-solver", solver, "-snapshot", state)
    resumed_on_caffe = weight_change(tmp_path)
    invoke("pysenti", "train", "-solver", solver, "-snapshot", state, *TORCH)
    assert distance(weight_change(tmp_path), resumed_on_caffe) < 1e-3


@pytest.mark.parity
@pytest.mark.parametrize("first", ["caffe", "torch"])
def test_each_engine_resumes_the_others_hdf5_snapshot(tmp_path, first):
    solver, start = write_job(tmp_path, 2, "snapshot: 10 snapshot_format: HDF5")
    state = tmp_path / "net_iter_10.solverstate.h5"
    if first == "caffe":
        plain_caffe("train", "-solver", solver, "-weights", start)
    else:
        invoke("pysenti", "train", "-solver", solver, "-weights", start, *TORCH)
    plain_caffe("train", "-solver", solver, "-snapshot", state)
    resumed_on_caffe = read_weights(tmp_path / "net_iter_20.caffemodel.h5")
    invoke("pysenti", "train", "-solver", solver, "-snapshot", state, *TORCH)
    assert (tmp_path / "net_earlier_1" / "net_iter_20.solverstate.h5").exists()
    resumed_on_torch = read_weights(tmp_path / "net_iter_20.caffemodel.h5")
    for name, (expected, *_) in resumed_on_caffe.items():
        assert distance(resumed_on_torch[name][0], expected) < 1e-5


@pytest.mark.torch
@pytest.mark.parametrize("seed", [0, 7])
def test_bf16_follows_fp32_closely(tmp_path, seed):
    solver, start = write_job(tmp_path, seed)
    invoke("pysenti", "train", "-solver", solver, "-weights", start, "--precision", "bf16")
    assert 0 < distance(weight_change(tmp_path), np.load(RECORDED)[str(seed)]) < 0.1
