"""The shipped model's captions of Flickr8k's test photos: Caffe against torch in fp32.

Usage: .envs/torch/bin/python benchmarks/engine_agreement.py FLICKR8K [PHOTOS]
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from int8_accuracy import flickr8k_references
from side_by_side import CAFFE, TORCH, measure

from pysenti.scoring import score


def captions(programs: Path, photos: list[str]) -> dict[str, str]:
    done = measure([programs / "pysenti", "caption", *photos, "--insert=none", "--json", "--precision=fp32"])
    return {result["image"]: result["caption"] for result in map(json.loads, done.output.splitlines())}


def main(flickr8k: str, count: str = "200") -> None:
    names = Path(flickr8k, "Flickr_8k.testImages.txt").read_text().split()[: int(count)]
    photos = [f"{flickr8k}/images/{name}" for name in names]
    references = flickr8k_references(Path(flickr8k), photos)
    both = [captions(programs, photos) for programs in (CAFFE, TORCH)]
    ciders = [score(found, references, meteor=False)["cider"] for found in both]
    same = sum(both[0][photo] == both[1][photo] for photo in photos)
    print(f"{same} of {len(photos)} are the same; CIDEr {ciders[0]:.4f} on Caffe, {ciders[1]:.4f} on torch")


if __name__ == "__main__":
    main(*sys.argv[1:])
