"""Two workers on loopback write what one does, whichever of them is killed."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.small_models import write_photos
from tests.support import torchrun

pytestmark = pytest.mark.torch

# `pysenti`, with parts of two photos. It logs each part, and kills itself in the midst of part number DIES_AT.
WORKER = """
import os, signal, time
from pathlib import Path
from pysenti.analysis import result_file, spread
from pysenti.cli import main
from pysenti.encoders.encoder import Encoder

spread.PHOTOS_PER_PART = result_file.MAX_BLOCK = 2
results, RANK = Encoder.results, int(os.environ["RANK"])

def begun(rank):
    return len(Path(f"log{rank}").read_text().splitlines())

def logged(encoder, photos, *steps):
    if photos:
        with open(f"log{RANK}", "a") as log:
            print(*map(os.path.basename, photos), sep=",", file=log)
        if begun(RANK) == int(os.environ["DIES_AT"]):
            os.kill(os.getpid(), signal.SIGKILL)
        while begun(1 - RANK) < 2 and begun(RANK) > RANK:  # so that each gets a share, however slow it is
            time.sleep(0.01)
    return results(encoder, photos, *steps)

Encoder.results = logged
main()
"""
DETECT = ["detect", "photos", "--model", "mvso", "--precision", "fp32", "--out", "two.csv"]


@pytest.fixture
def expected(home, with_bank):
    write_photos(home / "photos", each=8)
    with_bank("detect", "photos", "--out", "one.csv")
    return Path("one.csv").read_bytes()


def run_workers(dies_at):
    Path("log0").touch(), Path("log1").touch()
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, *DETECT],
            env={**os.environ, **group, "RANK": str(rank), "LOCAL_RANK": "0", "DIES_AT": str(part)},
        )
        for rank, part in enumerate(dies_at)
    ]
    try:
        return [worker.wait(180) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


def test_the_first_worker_takes_over_from_one_that_is_killed(expected):
    assert run_workers(dies_at=[0, 2]) == [0, -signal.SIGKILL]
    assert Path("two.csv").read_bytes() == expected
    first, (finished, lost) = (Path(log).read_text().splitlines() for log in ("log0", "log1"))
    assert finished not in first and lost in first


def test_a_job_whose_first_worker_is_killed_resumes_under_torchrun(expected):
    assert run_workers(dies_at=[2, 0]) == [-signal.SIGKILL, 0]
    assert 1 < len(Path("two.csv").read_bytes().splitlines()) < 25
    torchrun(*DETECT)
    assert Path("two.csv").read_bytes() == expected
