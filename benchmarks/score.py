"""Time `pysenti score --no-meteor` beside pycocoevalcap, on captions made from Flickr8k's."""

from __future__ import annotations

import argparse
import json
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from side_by_side import installed, measure, report

PEER = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

def tokenized(rows):
    photos = {}
    for row in rows:
        photos.setdefault(row["image_id"], []).append(row)
    return PTBTokenizer().tokenize(photos)

results = tokenized(json.load(open(sys.argv[1])))
references = tokenized(json.load(open(sys.argv[2]))["annotations"])
scores = {f"bleu{n}": value for n, value in enumerate(Bleu().compute_score(references, results, 0)[0], 1)}
scores["rouge_l"] = Rouge().compute_score(references, results)[0]
scores["cider"] = Cider().compute_score(references, results)[0]
print(json.dumps(scores))
"""


def write_inputs(token_file: Path, photos: int, results_path: Path, references_path: Path) -> None:
    """Each sentence joins halves of two captions of one photo, so that few repeat at any size."""
    by_photo = defaultdict(list)
    for line in token_file.read_text(encoding="utf-8").splitlines():
        name, caption = line.split("\t")
        by_photo[name.partition("#")[0]].append(caption.split())
    groups, chance = list(by_photo.values()), random.Random(0)

    def row(photo: int) -> dict[str, object]:
        first, second = chance.sample(groups[photo % len(groups)], 2)
        return {"image_id": photo, "caption": " ".join(first[: len(first) // 2] + second[len(second) // 2 :])}

    results_path.write_text(json.dumps([row(photo) for photo in range(photos)]))
    annotations = [row(photo) for photo in range(photos) for _ in range(5)]
    references_path.write_text(json.dumps({"annotations": annotations}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("token_file", type=Path, help="Flickr8k.token.txt")
    parser.add_argument("--photos", type=int, default=40_000, help="each has one result and five references")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "results.json"), Path(folder, "references.json")
        write_inputs(options.token_file, options.photos, *files)
        ours = measure([installed("pysenti"), "score", *files, "--json", "--no-meteor"])
        peer = measure([sys.executable, "-c", PEER, *files])
    report(f"score {options.photos:,} captions", ours, "pycocoevalcap", peer)
    scores = json.loads(ours.output)
    difference = max(abs(scores[name] - value) for name, value in json.loads(peer.output).items())
    print(f"largest difference between the scores: {difference:.1e}")


if __name__ == "__main__":
    main()
