"""Twenty epochs through the pool5 cache on torch, its making included, beside `caffe train` from photos.

Usage: .envs/torch/bin/python benchmarks/fine_tuning.py LABELS_FOLDER IMAGES [PHOTOS]
The first PHOTOS training photos are used. Caffe runs three iterations, and its pace gives its twenty epochs.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

from side_by_side import CAFFE, installed, measure

from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.shin.classifiers.experiment import EPOCHS
from pysenti.formats.prototxt import read_net, read_solver, write_prototxt

if __name__ == "__main__":
    whole = LabelledPhotos.read(Path(sys.argv[1]), Path(sys.argv[2]))
    photos = dict(islice(whole.splits["train"].items(), int(sys.argv[3]) if len(sys.argv) > 3 else None))
    dataset = LabelledPhotos(whole.classes, {**whole.splits, "train": photos, "val": {}})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dataset.write(folder / "lists")

        def prepare(route: str) -> list:
            options = ["--backbone=vgg16", "--engine=torch", f"--route={route}"]
            return [
                installed("pysenti-data"),
                "prepare",
                "classifier",
                folder / "lists",
                folder / route,
                *options,
            ]

        def files(route: str) -> list:
            return [
                "train",
                "-solver",
                folder / route / "solver.prototxt",
                "-weights",
                folder / route / "start.caffemodel",
            ]

        ours = measure(prepare("cache"), [installed("pysenti"), *files("cache"), "--engine=torch"])
        measure(prepare("photos"))
        solver = read_solver(folder / "photos" / "solver.prototxt")
        solver.max_iter, solver.display, solver.snapshot_after_train = 3, 1, False
        write_prototxt(folder / "photos" / "solver.prototxt", solver)
        log = subprocess.run(
            [CAFFE / "caffe", *files("photos")], capture_output=True, text=True, check=True
        ).stderr
        pace = (
            max(map(float, re.findall(r"\((\S+) iter/s", log)[1:]))
            * read_net(folder / "photos" / Path(solver.net or solver.train_net).name)
            .layer[0]
            .data_param.batch_size
        )
    rows = len(dataset.pairs("train"))
    caffe_seconds = EPOCHS * rows / pace
    print(
        f"{len(photos):,} photos, {rows:,} labels: "
        f"the cache on torch {ours.seconds:.0f} s, {ours.peak_megabytes:.0f} MB; "
        f"caffe train {pace:.2f} photos a second, so {caffe_seconds:.0f} s; "
        f"{caffe_seconds / ours.seconds:.1f}x"
    )
