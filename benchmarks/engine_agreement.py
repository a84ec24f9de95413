"""A finished caption run's test photos, captioned again on torch: in fp32, and in the default precision.

Usage: .envs/torch/bin/python benchmarks/engine_agreement.py RUN, where RUN was made on Caffe.
"""

import json
import sys
from pathlib import Path

from pysenti import Captioner
from pysenti.captioning.dataset import load_dataset
from pysenti.scoring import score

if __name__ == "__main__":
    run = Path(sys.argv[1])
    lines = (run / "captions.jsonl").read_text().splitlines()
    on_caffe = {result["image"]: result["caption"] for result in map(json.loads, lines)}
    references = {photo.path: photo.captions for photo in load_dataset(run / "dataset").splits["test"]}
    for precision, photos in (("fp32", list(on_caffe)[:200]), ("auto", list(on_caffe))):
        captioner = Captioner.load(run / "model", "torch", precision=precision)
        on_torch = {result["image"]: result["caption"] for result in captioner.caption(photos)}
        same = sum(on_torch[photo] == on_caffe[photo] for photo in photos)
        ours, caffes = (
            score({photo: captions[photo] for photo in photos}, references, meteor=False)["cider"]
            for captions in (on_torch, on_caffe)
        )
        print(
            f"{captioner.engine.precision}: {same} of {len(photos)} captions the same; "
            f"CIDEr {ours:.4f}, on Caffe {caffes:.4f}"
        )
