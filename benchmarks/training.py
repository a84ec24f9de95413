"""Training speed of `pysenti train` on torch beside `caffe train`, on the same solver and LMDB.

Run it with .envs/torch/bin/python. The records are random, which costs the same as real ones, except that
captions have Flickr8k's lengths. The speed is the log's, after the first stretch of iterations.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import harmonic_mean
from typing import Callable

import numpy as np
from side_by_side import installed

from data_tools.runs.caption_records import caption_rows
from pysenti.captioning.net import captioner_net
from pysenti.formats.nets import output_names, resolve
from pysenti.formats.prototxt import packaged_net, packaged_solver, write_prototxt
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import TRAIN, Message

CAFFE = Path(__file__).parent.parent / ".envs" / "caffe" / "bin" / "caffe"
RANDOM = np.random.RandomState(0)


@dataclass(frozen=True)
class Workload:
    net: Message
    solver: str
    record: Callable[[], bytes]
    batch: int
    stretch: int  # iterations between two lines of the log
    items_per_record: int = 1


def classifier(name: str, batch: int) -> Workload:
    net = resolve(packaged_net(name), TRAIN)
    del net.layer[-1]
    for scores in output_names(net):
        net.layer.add(
            name=f"{scores} loss", type="SoftmaxWithLoss", bottom=[scores, "label"], top=[f"{scores}_loss"]
        )
    data = net.layer[0]
    data.type, data.transform_param.crop_size = "Data", data.input_param.shape[0].dim[2]
    data.ClearField("input_param")
    data.top.append("label")
    data.transform_param.mirror, data.data_param.backend = True, "LMDB"
    data.transform_param.mean_value.append(128)

    def record() -> bytes:
        return array_record(RANDOM.randint(256, size=(3, 256, 256), dtype=np.uint8), RANDOM.randint(1000))

    return Workload(net, "sentiment", record, batch, stretch=1)


def captioner() -> Workload:
    def record() -> bytes:
        lengths = np.maximum(RANDOM.gamma(8, 1.35, 5).round().astype(int), 2)  # 10.8 words, give or take 3.8
        captions = [list(RANDOM.randint(1, 4500, length)) for length in lengths]
        return array_record(np.concatenate([RANDOM.exponential(size=4096), caption_rows(captions, 5, 20)]))

    net = resolve(captioner_net(4096, 4500, 5), TRAIN)
    return Workload(
        net, "captioner", record, net.layer[0].data_param.batch_size, stretch=10, items_per_record=5
    )


def workloads(scale: int = 1) -> dict[str, Workload]:
    return {
        "caffenet": classifier("caffenet", 64 * scale),
        "inception": classifier("inception", 32 * scale),
        "lstm": captioner(),
    }


def write_solver(work: Workload, folder: Path, stretch: int, stretches: int) -> Path:
    data = work.net.layer[0].data_param
    data.source, data.batch_size = str(folder / "lmdb"), work.batch
    write_records(folder / "lmdb", ((record_key(n), work.record()) for n in range(300)))
    solver = packaged_solver(work.solver)
    solver.net_param.CopyFrom(work.net)
    solver.display, solver.max_iter = stretch, stretch * (stretches + 1) + 1
    solver.base_lr, solver.snapshot, solver.snapshot_after_train = 1e-5, 0, False
    write_prototxt(folder / "solver.prototxt", solver)
    return folder / "solver.prototxt"


def speed(work: Workload, *command: object) -> float:
    """Photos or captions a second."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    rates = [float(rate) for rate in re.findall(r"\((\S+) iter/s", done.stderr)[2:]]
    return harmonic_mean(rates) * work.batch * work.items_per_record


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["caffenet", "inception", "lstm"])
    parser.add_argument("--precisions", default="auto,fp32")
    arguments = parser.parse_args()
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            work = workloads()[name]
            solver = write_solver(work, Path(folder), work.stretch, stretches=3)
            caffe = speed(work, CAFFE, "train", "-solver", solver)
            line = f"{name}, batch {work.batch * work.items_per_record}, a second: caffe train {caffe:.1f}"
            for precision in arguments.precisions.split(","):
                ours = speed(
                    work,
                    installed("pysenti"),
                    "train",
                    "-solver",
                    solver,
                    "--engine=torch",
                    f"--precision={precision}",
                )
                line += f"; torch {precision} {ours:.1f} ({ours / caffe:.1f}x)"
            print(line, flush=True)
