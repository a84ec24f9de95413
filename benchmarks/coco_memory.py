"""Peak memory of each step of the Sentiment system on made-up data of COCO's size, mapped files aside.

Usage: python benchmarks/coco_memory.py FLICKR8K_TOKEN_FILE ONE_PHOTO SENTIMENT_MODEL
Captions are Flickr8k's, repeated, with made-up words that bring the vocabulary to COCO's size.
Both networks are loaded and run on the one photo; the 123,000 photos' features are random.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from side_by_side import installed

PHOTOS, CAPTIONS_PER_PHOTO, MADE_UP_WORDS = 123_287, 5, 10_000


def write_dataset(token_file: Path, folder: Path) -> None:
    captions = [line.split("\t")[1] for line in token_file.read_text().splitlines()]
    (folder / "images").mkdir(parents=True)
    for number in range(PHOTOS):
        (folder / "images" / f"{number}.jpg").touch()
    annotations = [
        {
            "image_id": n // CAPTIONS_PER_PHOTO,
            "caption": f"word{n % MADE_UP_WORDS} {captions[n % len(captions)]}",
        }
        for n in range(PHOTOS * CAPTIONS_PER_PHOTO)
    ]
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(PHOTOS)]
    (folder / "captions_train2017.json").write_text(
        json.dumps({"images": images, "annotations": annotations})
    )


def prepare_with_random_features(photo: str, arguments: list[str]) -> None:
    from data_tools.cli import main
    from pysenti.base.batching import batches
    from pysenti.experiments.shin.captions import prepare as captioner

    real_features = captioner.cached_features

    def random_features(cnns, blob, photos, engine, cache):
        real = real_features(cnns, blob, [photo], engine, cache)  # kept open, with its nets in memory
        width = next(real)[1].shape[1]
        for names in batches(photos, 128):
            yield names, np.random.default_rng(0).random((len(names), width), np.float32)

    captioner.cached_features = random_features
    main(arguments)


def report_peak(step: str, *command: object) -> None:
    peak_kilobytes = 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(IndexError):  # it has just ended
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_kilobytes = max(peak_kilobytes, int(status.split("RssAnon:")[1].split()[0]))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{step} failed")
    print(f"{step}: {peak_kilobytes / 2**20:.2f} GB", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--prepare":
        prepare_with_random_features(sys.argv[2], sys.argv[3:])
    with tempfile.TemporaryDirectory() as name:
        data, dataset, run = (Path(name, part) for part in ("data", "dataset", "run"))
        write_dataset(Path(sys.argv[1]), data)
        report_peak("captions", installed("pysenti-data"), "captions", "coco", data, dataset)
        options = ["--system=sentiment", "--second-model", sys.argv[3], "--backbone=vgg16", "--max-iter=30"]
        report_peak(
            "prepare",
            sys.executable,
            __file__,
            "--prepare",
            sys.argv[2],
            "prepare",
            "captioner",
            dataset,
            run,
            *options,
        )
        report_peak("train", installed("pysenti"), "train", "-solver", run / "solver.prototxt")
        report_peak("package", installed("pysenti"), "package", run)
        report_peak("evaluate", installed("pysenti"), "evaluate", run)
