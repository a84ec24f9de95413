"""Each job of `make bench`: our commands and the peers', on the same files."""

from __future__ import annotations

import shutil
import subprocess
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Callable

import numpy as np
from material import BATCHES, TWELVE_MEGAPIXELS, USUAL, Material
from side_by_side import CAFFE, PEERS, ROOT, TORCH, Measurement, measure
from workloads import pace, workloads, write_solver

from pysenti.base.files import cache_folder
from pysenti.engines import choose_engine
from pysenti.formats.shapes import infer_shapes
from pysenti.models.folder import SHIPPED_BANK, ModelFolder

SCRIPTS = ROOT / "benchmarks/peers"
DECODE = """
import sys, numpy
from pysenti import Captioner
for result in Captioner.load(sys.argv[1]).describe(numpy.load(sys.argv[2]), insert="paper", beam=3):
    print(result["caption"])
"""
VLM_PHOTOS = 16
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


def afresh(*command: object) -> Measurement:
    """With no photo's features in the cache, which during the benchmark is not the user's."""
    shutil.rmtree(cache_folder() / "features", ignore_errors=True)
    return measure(command)


def photo_job(
    material: Material,
    command: str,
    model: Path | None,
    size: int,
    programs: Path,
    pixels: tuple[int, int] = USUAL,
) -> Job:
    def ours(count: int) -> Measurement:
        out = ["--out", material.folder / "features.npy", "--overwrite"] if command == "features" else []
        return afresh(
            programs / "pysenti",
            command,
            material.photos(count, pixels),
            *out,
            *["--model", model] * bool(model),
        )

    ours(1)  # which converts the net, as a user's first command does
    network = ModelFolder.open(model or SHIPPED_BANK).cnns()[0].network
    results = {"detect": "classes", "features": ""}.get(command, "captions")
    precision = "fp32" if programs == CAFFE else choose_engine(results=results).for_network(network).precision
    return Job("photos", size, ours, {}, precision, operations(network.net))


def cnn_peer(material: Material, tool: str, model: Path, batch: int) -> Timer:
    command = [(CAFFE if tool == "pycaffe" else TORCH) / "python", SCRIPTS / "run_cnns.py", tool, model]
    return lambda count: measure([*command, material.photos(count), batch])


def cnn_job(material: Material, net: str, size: int, programs: Path = TORCH) -> Job:
    command, model = ("caption", material.captioner()) if net == "vgg" else ("detect", material.bank(net))
    tool = "pycaffe" if programs == CAFFE else "openvino"
    peers = {tool: cnn_peer(material, tool, model, BATCHES[net])}
    return replace(photo_job(material, command, model, size, programs), peers=peers)


def describe_job(material: Material, size: int, pixels: tuple[int, int] = USUAL) -> Job:
    """The peers on CLIP only embed. SmolVLM's pace is taken on a few photos, without its start-up."""

    def embedding(python: Path, *script: Path) -> Timer:
        def run(count: int) -> Measurement:
            return measure(
                [python / "python", *script, material.photos(count, pixels), material.folder / "rows.npy"]
            )

        run(1)  # so that it too finds its files in memory
        return run

    def captioning(count: int) -> Measurement:
        done = measure([PEERS / "python", SCRIPTS / "smolvlm_caption.py", material.photos(VLM_PHOTOS)])
        return replace(done, working_seconds=float(done.output.split()[-1]) * count / VLM_PHOTOS)

    peers = {"open_clip": embedding(PEERS, SCRIPTS / "open_clip_embed.py")}
    if pixels == USUAL:
        peers["openvino"] = embedding(TORCH, SCRIPTS / "openvino_embed.py", material.clip_for_openvino())
        peers["SmolVLM"] = captioning
    return replace(photo_job(material, "describe", None, size, TORCH, pixels), peers=peers)


def describe_on_caffe_job(material: Material) -> Job:
    peer = cnn_peer(material, "pycaffe", material.clip_for_pycaffe(), BATCHES["clip"])
    return replace(photo_job(material, "describe", None, 192, CAFFE), peers={"pycaffe": peer})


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
        "pytorch": timer(TORCH / "python", SCRIPTS / "stock_train.py", name),
    }
    ours = timer(TORCH / "pysenti", "train", "-solver")
    write_solver(work, material.folder / f"train-{name}", 1, 1)  # the net's shapes follow from its LMDB
    # How much of the LSTM's padding is skipped varies, so its work is not counted.
    unit, done_for_each = ("captions", 0) if name == "lstm" else ("photos", 3 * operations(work.net) / batch)
    if name == "anp-clip":  # whose one layer passes no gradient down
        done_for_each *= 2 / 3
    return Job(unit, 4 * work.stretch * batch, ours, peers, choose_engine().precision, done_for_each)


def decoding_job(material: Material) -> Job:
    def timer(*command: object) -> Timer:
        def run(count: int) -> Measurement:
            rows = np.random.RandomState(0).exponential(size=(count, 2 * 4096))
            np.save(material.folder / "rows.npy", rows.astype(np.float32))
            return measure([CAFFE / "python", *command, material.captioner(), material.folder / "rows.npy"])

        return run

    return Job("photos", 256, timer("-c", DECODE), {"pycaffe": timer(SCRIPTS / "pycaffe_decode.py")})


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

    peer = timer(TORCH / "python", SCRIPTS / "coco_score.py")
    return Job("captions", 20_000, timer(TORCH / "pysenti", "score", "--no-meteor"), {"pycocoevalcap": peer})


def start_job(material: Material, command: str, programs: Path = TORCH) -> Job:
    """The quickest of three runs, on a photo that the cache does not know."""
    words = {"--help": [], "search": ["a cat", material.photos(1)]}.get(command, [material.photos(1)])

    def run(count: int) -> Measurement:
        runs = (afresh(programs / "pysenti", command, *words) for _ in range(3))
        return min(runs, key=lambda done: done.seconds)

    return Job("command", 1, run)


def demo_job(material: Material) -> Job:
    """From a clone of the last commit. The installers' caches and Hugging Face's are kept, but not ours."""

    def run(count: int) -> Measurement:
        clone = material.folder / "clone"
        shutil.rmtree(clone, ignore_errors=True)
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        plain = ["env", "-u", "MAKEFLAGS", "-u", "MAKELEVEL", f"PYSENTI_CACHE={clone / 'cache'}"]
        done = measure([*plain, "make", "-C", clone, "demo"])
        shutil.rmtree(clone)
        return done

    return Job("command", 1, run)


JOBS: dict[str, Callable[[Material], Job]] = {
    "describe": partial(describe_job, size=800),
    "describe-12mp": partial(describe_job, size=192, pixels=TWELVE_MEGAPIXELS),
    "describe-caffe": describe_on_caffe_job,
    "detect-caffenet": partial(cnn_job, net="caffenet", size=2000),
    "detect-inception": partial(cnn_job, net="inception", size=1000),
    "detect-caffenet-caffe": partial(cnn_job, net="caffenet", size=512, programs=CAFFE),
    "detect-inception-caffe": partial(cnn_job, net="inception", size=192, programs=CAFFE),
    "caption-vgg": partial(cnn_job, net="vgg", size=64),
    "caption-vgg-caffe": partial(cnn_job, net="vgg", size=16, programs=CAFFE),
    "features": lambda made: photo_job(made, "features", made.bank("caffenet"), 1000, TORCH),
    **{
        f"train-{name}": partial(training_job, name=name)
        for name in ("caffenet", "inception", "lstm", "anp-clip")
    },
    "decode": decoding_job,
    "lmdb-jpeg": partial(lmdb_job, raw=False, labels=1),
    "lmdb-raw": partial(lmdb_job, raw=True, labels=1),
    "lmdb-jpeg-2-labels": partial(lmdb_job, raw=False, labels=2),
    "lmdb-raw-2-labels": partial(lmdb_job, raw=True, labels=2),
    "score": scoring_job,
    "help": partial(start_job, command="--help"),
    **{
        f"one-{name}": partial(start_job, command=name)
        for name in ("caption", "detect", "describe", "search")
    },
    "one-describe-caffe": partial(start_job, command="describe", programs=CAFFE),
    "demo": demo_job,
}
