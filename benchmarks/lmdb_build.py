"""Time `pysenti-data lmdb` beside Caffe's convert_imageset and compute_image_mean, on 500x400 JPEGs."""

from __future__ import annotations

import argparse
import shutil
import tempfile
from itertools import cycle, islice, product
from pathlib import Path

from PIL import Image
from side_by_side import installed, measure, report

CAFFE_PROGRAMS = Path(__file__).resolve().parent.parent / ".envs" / "caffe" / "bin"


def write_photos(source: Path, folder: Path, count: int) -> list[str]:
    names = [f"{index}.jpg" for index in range(count)]
    originals = sorted(source.glob("*.jpg"))
    for name, original in zip(names, originals):
        with Image.open(original) as photo:
            photo.convert("RGB").resize((500, 400), Image.Resampling.LANCZOS).save(folder / name, quality=90)
    for name, earlier in zip(names[len(originals) :], cycle(islice(names, len(originals)))):
        shutil.copy(folder / earlier, folder / name)
    return names


def compare(folder: Path, names: list[str], labels: int, raw: bool) -> None:
    list_file, ours, peers = folder / "list.txt", folder / "ours", folder / "peers"
    list_file.write_text("".join(f"{name} {label}\n" for name, label in product(names, range(labels))))
    our_run = measure([installed("pysenti-data"), "lmdb", list_file, ours, *["--raw"] * raw])
    shutil.rmtree(ours)
    options = [
        "-shuffle",
        "-resize_height=256",
        "-resize_width=256",
        *["-encoded", "-encode_type=jpg"] * (not raw),
    ]
    peer_run = measure(
        [CAFFE_PROGRAMS / "convert_imageset", *options, f"{folder}/", list_file, peers],
        [CAFFE_PROGRAMS / "compute_image_mean", peers, peers / "mean.binaryproto"],
    )
    shutil.rmtree(peers)
    report(
        f"{len(names):,} photos, {labels} label(s), {'raw' if raw else 'JPEG'}", our_run, "Caffe", peer_run
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a folder of JPEGs, which are resized and repeated")
    parser.add_argument("--photos", type=int, default=5000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        names = write_photos(options.source, Path(folder), options.photos)
        for labels, raw in product((1, 2), (True, False)):
            compare(Path(folder), names, labels, raw)


if __name__ == "__main__":
    main()
