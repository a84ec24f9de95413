"""Rebuild the shipped captioner: `python -m pysenti.experiments.shipped.captioner DATA`.

It is trained by `make captions BACKBONE=clip TEXT=...` in runs/shipped-captioner, so a stopped build resumes.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, file_sha256, staged, write_json, write_text
from pysenti.base.tables import csv_text
from pysenti.captioning.dataset import VOCABULARY_FILE
from pysenti.captioning.memory import MEMORY
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.experiments.shin.captions.memory import TEXT_WORDING, TYPICAL
from pysenti.experiments.shin.fluent.pairs import PAIRS_FILE, count_pairs, pair_table, write_pair_table
from pysenti.experiments.shipped.captioner_text import SOURCES, text_groups
from pysenti.formats.blobs import read_weights, write_weights
from pysenti.models.compact import compact
from pysenti.models.folder import SHIPPED, ModelFolder

RUN = "shipped-captioner"
PAIR_SOURCES = ("senticap/senticap_dataset.json", "mvso/mvso_sentiment/english.csv")
MAX_ITER = 5000  # nearly five epochs
BEAM, LENGTH_POWER = 8, 1.4  # chosen on Flickr8k's dev list
CARD = "README.md"


def write_texts(data: Path, path: Path) -> None:
    rows = ((f"{number}.jpg", text) for number, group in enumerate(text_groups(data, 0)) for text in group)
    write_text(path, csv_text([("image", "caption"), *rows]))


def train(data: Path, *variables: str) -> ModelFolder:
    texts = Path("runs", "cache", f"{RUN}.csv")
    write_texts(data, texts)
    command = [str(Path(sys.executable).with_name("pysenti-data")), "run", "captions", "BACKBONE=clip"]
    command += ["SYSTEM=imagenet", f"DATA={data / 'flickr8k'}", f"TEXT={texts}", f"RUN={RUN}"]
    if subprocess.run([*command, f"MAX_ITER={MAX_ITER}", *variables]).returncode:
        raise PysentiError("the shipped captioner was not trained")
    return ModelFolder.open(Path("runs", RUN, "model"))


def pack(trained: ModelFolder, data: Path, out: Path) -> None:
    """With compact weights, the bank's steering, and fluent insertion as its default."""
    checksums = {name: file_sha256(data / name) for name in (*SOURCES, *PAIR_SOURCES)}
    nouns = Vocabulary.load(trained.file(VOCABULARY_FILE)).nouns
    with exclusive(out), staged(out) as draft:
        shutil.copytree(trained.path, draft, ignore=shutil.ignore_patterns(".*"))
        _take_text_wording(draft / f"{MEMORY}.caffemodel")
        compact(draft / "decoder.caffemodel")
        compact(draft / f"{MEMORY}.caffemodel", int8_layers=["compare", "average", "word_meanings"])
        table = pair_table([count_pairs(data / name, nouns) for name in PAIR_SOURCES])
        write_pair_table(draft / PAIRS_FILE, *table)
        settings = {
            "insert": "fluent",
            "steered": True,
            "beam": BEAM,
            "length_power": LENGTH_POWER,
            "data": {**trained.settings["data"], **checksums},
        }
        write_json(draft / "model.json", {**trained.settings, **settings})
        if (out / CARD).exists():
            shutil.copyfile(out / CARD, draft / CARD)


def _take_text_wording(memory: Path) -> None:
    """COCO's and the model-made sentences guess less than Flickr8k's, which dress everyone in a red shirt."""
    weights = read_weights(memory)
    weights["style"] = [weights["style"][0], np.array([TEXT_WORDING, TYPICAL], np.float32)]
    write_weights(memory, weights)


if __name__ == "__main__":
    try:
        pack(train(Path(sys.argv[1]), *sys.argv[2:]), Path(sys.argv[1]), SHIPPED)
    except (PysentiError, OSError) as error:
        sys.exit(str(error))
