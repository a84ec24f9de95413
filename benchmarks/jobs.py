"""Each job of `make bench`: our commands and the peers', on the same files."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Callable

import numpy as np
from material import Material
from side_by_side import CAFFE, ROOT, TORCH, Measurement, measure
from workloads import pace, workloads, write_solver

from pysenti.engines.torch.devices import settle_precision
from pysenti.formats.prototxt import read_net
from pysenti.formats.shapes import infer_shapes
from pysenti.models.folder import SHIPPED

PEERS = ROOT / "benchmarks/peers"
DECODE = """
import sys, numpy
from pysenti import Captioner
for result in Captioner.load().describe(numpy.load(sys.argv[1]), insert="paper", beam=3):
    print(result["caption"])
"""
Timer = Callable[[int], Measurement]  # of a job of that size


@dataclass(frozen=True)
class Job:
    unit: str
    size: int
    ours: Timer
    peers: dict[str, Timer] = field(default_factory=dict)
    precision: str = ""
    operations: float = 0  # for one item, with plain convolutions


def operations(net) -> float:
    """Multiplications and additions in one forward pass of the net's batch."""
    steps = (step for step in infer_shapes(net) if step.layer.type in ("Convolution", "InnerProduct"))
    return sum(2 * prod(step.tops[0]) * prod(step.params[0][1:]) for step in steps)


def photo_job(
    material: Material, command: str, model: Path, size: int, batch: int, on_caffe: bool = False
) -> Job:
    def ours(count: int) -> Measurement:
        out = ["--out", material.folder / "features.npy", "--overwrite"] if command == "features" else []
        program = (CAFFE if on_caffe else TORCH) / "pysenti"
        return measure([program, command, material.photos(count), "--model", model, *out])

    def peer(tool: str, count: int) -> Measurement:
        python = (CAFFE if tool == "pycaffe" else TORCH) / "python"
        return measure([python, PEERS / "run_cnns.py", tool, model, material.photos(count), batch])

    ours(1)  # which converts the net, as a user's first command does
    tools = [] if command == "features" else ["pycaffe"] if on_caffe else ["pytorch", "openvino"]
    net = read_net(model / ("object.prototxt" if command == "caption" else "bank.prototxt"))
    results = {"caption": "captions", "detect": "classes", "features": ""}[command]
    precision = "fp32" if on_caffe else settle_precision("auto", (), results)
    return Job(
        "photos", size, ours, {tool: partial(peer, tool) for tool in tools}, precision, operations(net)
    )


def training_job(material: Material, name: str) -> Job:
    """A training runs for hours, so it is timed by its log's pace after the first iterations."""
    work = workloads()[name]
    batch = work.batch * work.items_per_record

    def timer(*command: object) -> Timer:
        def run(count: int) -> Measurement:
            folder = material.folder / f"train-{name}"
            solver = write_solver(work, folder, work.stretch, max(1, count // (batch * work.stretch)))
            done = measure([*command, solver])
            shutil.rmtree(folder)
            return replace(done, working_seconds=count / (pace(done.log) * batch))

        return run

    peers = {
        "caffe train": timer(CAFFE / "caffe", "train", "-solver"),
        "pytorch": timer(TORCH / "python", PEERS / "stock_train.py", name),
    }
    ours = timer(TORCH / "pysenti", "train", "-solver")
    write_solver(work, material.folder / f"train-{name}", 1, 1)  # the net's shapes follow from its LMDB
    # How much of the LSTM's padding is skipped varies, so its work is not counted.
    unit, done_for_each = ("captions", 0) if name == "lstm" else ("photos", 3 * operations(work.net) / batch)
    return Job(unit, 4 * work.stretch * batch, ours, peers, settle_precision("auto", ()), done_for_each)


def decoding_job(material: Material) -> Job:
    known = material.folder / "fc7.npy"
    measure([TORCH / "pysenti", "features", material.photos(100), "--out", known, "--overwrite"])

    def timer(*command: object) -> Timer:
        def run(count: int) -> Measurement:
            np.save(material.folder / "rows.npy", np.resize(np.load(known), (count, 4096)))
            return measure([CAFFE / "python", *command, material.folder / "rows.npy"])

        return run

    return Job("photos", 1000, timer("-c", DECODE), {"pycaffe": timer(PEERS / "pycaffe_decode.py", SHIPPED)})


def lmdb_job(material: Material, raw: bool, labels: int) -> Job:
    listed, out = material.folder / "list.txt", material.folder / "lmdb"

    def run(ours: bool, count: int) -> Measurement:
        root = material.photos(count)
        listed.write_text(
            "".join(f"{photo}.jpg {label}\n" for photo in range(count) for label in range(labels))
        )
        shutil.rmtree(out, ignore_errors=True)
        if ours:
            return measure([TORCH / "pysenti-data", "lmdb", listed, out, "--root", root, *["--raw"] * raw])
        options = ["-shuffle", "-resize_height=256", "-resize_width=256"]
        options += [] if raw else ["-encoded", "-encode_type=jpg"]
        return measure(
            [CAFFE / "convert_imageset", *options, f"{root}/", listed, out],
            [CAFFE / "compute_image_mean", out, out / "mean.binaryproto"],
        )

    return Job("photos", 3000, partial(run, True), {"Caffe's tools": partial(run, False)})


def scoring_job(material: Material) -> Job:
    def timer(*command: object) -> Timer:
        return lambda count: measure([*command, *material.captions(max(count, 2))])  # CIDEr needs two photos

    peer = timer(TORCH / "python", PEERS / "coco_score.py")
    return Job("captions", 40_000, timer(TORCH / "pysenti", "score", "--no-meteor"), {"pycocoevalcap": peer})


def start_job(material: Material, programs: Path, caption: bool) -> Job:
    command = [programs / "pysenti", *(["caption", material.photos(1)] if caption else ["--help"])]
    measure(command)
    return Job("commands", 1, lambda count: measure(*[command] * count))


JOBS: dict[str, Callable[[Material], Job]] = {
    "caption": lambda made: photo_job(made, "caption", made.captioner(), 300, batch=8),
    "caption-caffe": lambda made: photo_job(made, "caption", made.captioner(), 48, batch=8, on_caffe=True),
    "detect-caffenet": lambda made: photo_job(made, "detect", made.bank("caffenet"), 2000, batch=32),
    "detect-inception": lambda made: photo_job(made, "detect", made.bank("inception"), 1000, batch=4),
    "detect-caffenet-caffe": lambda made: photo_job(made, "detect", made.bank("caffenet"), 400, 32, True),
    "detect-inception-caffe": lambda made: photo_job(made, "detect", made.bank("inception"), 100, 4, True),
    "features": lambda made: photo_job(made, "features", made.bank("caffenet"), 1000, batch=32),
    **{f"train-{name}": partial(training_job, name=name) for name in ("caffenet", "inception", "lstm")},
    "decode": decoding_job,
    "lmdb-jpeg": partial(lmdb_job, raw=False, labels=1),
    "lmdb-raw": partial(lmdb_job, raw=True, labels=1),
    "lmdb-jpeg-2-labels": partial(lmdb_job, raw=False, labels=2),
    "lmdb-raw-2-labels": partial(lmdb_job, raw=True, labels=2),
    "score": scoring_job,
    "help": partial(start_job, programs=TORCH, caption=False),
    "one-photo": partial(start_job, programs=TORCH, caption=True),
    "one-photo-caffe": partial(start_job, programs=CAFFE, caption=True),
}
