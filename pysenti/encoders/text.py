"""CLIP's text side: sentences to rows that can be compared with a photo's features."""

from __future__ import annotations

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Sequence

import numpy as np
from xxhash import xxh3_128_digest

from pysenti.base.errors import PysentiError
from pysenti.encoders.row_store import RowStore
from pysenti.engines import is_installed

SIZE = 1024
TEMPERATURE = 100  # CLIP's factor from a cosine to a score
TORCH_PYTHON = Path(sys.prefix).with_name("torch") / "bin" / "python"  # where `make setup` puts it


def embed_texts(texts: Sequence[str], precision: str = "fp32") -> np.ndarray:
    """A row of length 1 for each English text, of which the first 75 tokens count. Rows are cached.

    `precision` may be "auto", which is bf16 where that is quicker: good enough for training sentences.
    """
    return cached_rows(texts, "clip-text", "text_model", precision).reshape(len(texts), SIZE)


def cached_rows(texts: Sequence[str], name: str, module: str, precision: str) -> np.ndarray:
    """The rows that `embedded` in this package's `module` gives, through the store of that name."""
    keys = list(map(_key, texts))
    with RowStore.open(f"{name}-{precision}") as store:
        missing = [text for key, text in dict(zip(keys, texts)).items() if key not in store]
        if missing and not is_installed("torch"):
            _embed_in_torch_python(missing, name, module, precision)
        elif missing:
            for done, rows in import_module(f"{__package__}.{module}").embedded(missing, precision):
                store.put(dict(zip(map(_key, done), rows)))
        embeddings = np.empty((len(keys), len(store.get(keys[0])) if keys else 0), np.float32)
        for place, key in enumerate(keys):
            embeddings[place] = store.get(key)
    return embeddings


def _key(text: str) -> bytes:
    return xxh3_128_digest(text.encode("utf-8", "replace"))


def _embed_in_torch_python(texts: Sequence[str], *arguments: str) -> None:
    """Caffe's Python has no PyTorch, so the checkout's other environment fills the cache."""
    if not TORCH_PYTHON.with_name("pysenti").is_file():
        raise PysentiError(
            "reading words needs PyTorch, which this Python lacks: run `make setup` in pysenti's checkout, "
            "or `pip install .` there with Python 3.10 or later, and use that pysenti"
        )
    command = [str(TORCH_PYTHON), "-m", __name__, *arguments]
    if subprocess.run(command, input=json.dumps(texts), text=True).returncode:
        raise PysentiError(f"{TORCH_PYTHON} could not embed the words")


if __name__ == "__main__":
    try:
        cached_rows(json.load(sys.stdin), *sys.argv[1:])
    except PysentiError as error:
        sys.exit(str(error))
