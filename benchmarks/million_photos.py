"""Time and peak memory of `pysenti detect --out` on a long list, with random scores in place of the net.

Usage: python benchmarks/million_photos.py MODEL MVSO_SCORES_FOLDER [PHOTOS]
The listed photos do not exist and are never opened: this measures the list, the journal and the output.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path


def detect(arguments: list[str]) -> None:
    import numpy as np

    from pysenti.cli import main
    from pysenti.encoders.encoder import Encoder

    def random_scores(encoder, photos):
        classes = sum(cnn.shape(encoder.blob)[0] for cnn in encoder.cnns)
        rows = np.random.RandomState(0).dirichlet(np.full(classes, 0.1), 64).astype(np.float32)
        return (row for _, row in zip(photos, cycle(rows)))

    Encoder.__call__ = random_scores
    main(["detect", *arguments], standalone_mode=False)


def measure(step: str, arguments: list[str]) -> None:
    start = time.perf_counter()
    if not (child := os.fork()):
        detect(arguments)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"{step} failed")
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{step}: {seconds:.0f} s, {processor:.0f} s of CPU, {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


def main(model: str, scores: str, photos: str = "1000000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        listed, out = Path(folder, "photos.txt"), Path(folder, "out.csv")
        with listed.open("w") as file:
            file.writelines(
                f"{folder}/flickr/{n % 1000:03}/{n:011}_0123456789.jpg\n" for n in range(int(photos))
            )
        for step in ("first run", "resume"):
            measure(step, [str(listed), "--model", model, "--scores", scores, "--out", str(out)])
        for file in (out, out.with_name(".out.csv.journal")):
            print(f"{file.name}: {file.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
