"""The Makefile, run as users run it, in a folder whose data has awkward characters in its name."""

import json
import os
import shlex
import subprocess

import pytest

from data_tools.cli.run import EXPERIMENTS, KNOWN
from tests.small_models import write_caption_data
from tests.support import ROOT


@pytest.fixture
def make(tmp_path, engine):
    if not (ROOT / ".envs" / engine.name / "installed").exists():
        pytest.skip("this Python is not one that `make setup` made")
    for name in ("Makefile", "setup.py", "scripts", ".envs"):
        (tmp_path / name).symlink_to(ROOT / name)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    environment["PATH"] = str(tmp_path / "bin")  # with no Java, since METEOR takes ten seconds to start
    (tmp_path / "bin").mkdir()
    for program in ("make", "uname", "sed"):
        (tmp_path / "bin" / program).symlink_to(subprocess.getoutput(f"command -v {program}"))

    def run(*arguments, status=0):
        command = ["make", f"ENGINE={engine.name}", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_a_missing_variable_is_named(make):
    assert "needs DATA=" in make("captions", status=2)
    assert "needs COMMENTS=" in make("sentiment", "IMAGES=x", status=2)
    assert "make caption-table" in make("help")


@pytest.mark.caffe
def test_captions_trains_once_and_a_rerun_does_nothing(make, tmp_path, real_vgg16):
    data = write_caption_data(tmp_path / "it's $(my) data", each=2)
    target = ("captions", "DATASET=custom", f"DATA={data}", "BACKBONE=vgg16", "MAX_ITER=2")
    assert "Optimization Done" in make(*target)
    assert json.loads((tmp_path / "runs/custom-imagenet+/results.json").read_text())["terms"]["distinct"] == 1
    assert "+ pysenti " not in make(*target)


def test_every_value_stays_text(make, tmp_path):
    text = """ 20 scratch it's "$(file >ran)" `b` $HOME 5% #1; a\\b,c"""
    given = [f"{name}={name}{text}" for name in sorted(KNOWN - {"ENGINE"})]
    assert set(given) <= set(shlex.split(make("-n", "anp-tagpool", *given)))
    assert "ENGINE is caffe or torch" in make("help", "ENGINE=$(file >ran)", status=2)
    assert "does not exist" in make("style", "DATA=$(file >ran)\n>ran", "RUN=$(file >ran)", status=2)
    assert not (tmp_path / "ran").exists()


def test_polarity_and_shipped_pass_their_data_on(make):
    assert "--folds=3 no.csv runs/polarity" in make("polarity", "DATA=no.csv", "FOLDS=3", status=2)
    assert "shipped.captioner 'my data'" in make("-n", "shipped", "DATA=my data")


def test_the_help_names_every_experiment_and_variable(make):
    text = make("help")
    assert [name for name in (*EXPERIMENTS, *(f"{name}=" for name in KNOWN)) if name not in text] == []
