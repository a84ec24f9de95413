"""The checks behind `pysenti doctor`. Imports are tried in another process, where a crash does no harm."""

from __future__ import annotations

import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Iterator

from pysenti.engines import is_installed

PROBES = {
    "libraries": """
import cv2, google.protobuf as protobuf, lmdb, numpy, PIL
print(", ".join(f"{module.__name__} {module.__version__}" for module in (numpy, protobuf, lmdb, cv2, PIL)))
""",
    "caffe": """
from pysenti.engines.caffe.devices import caffe_program, gpu_count, pycaffe
print(f"Caffe {pycaffe().__version__}, {gpu_count()} GPUs, {caffe_program()}")
""",
    "torch": """
import torch
from pysenti.engines.torch.devices import choose_precision, gpu_count
print(f"PyTorch {torch.__version__}, {gpu_count()} GPUs; the CPU computes in {choose_precision('auto', ())}")
""",
    "models": """
from pysenti.models.folder import SHIPPED, SHIPPED_BANK, ModelFolder
print(" and ".join(str(ModelFolder.open(folder).path) for folder in (SHIPPED, SHIPPED_BANK)))
""",
    "weights": """
from pysenti.encoders.backbones import BACKBONES
from pysenti.formats.blobs import read_weights
path = BACKBONES["clip"].cache_path()
assert path.exists(), f"{path} is not there yet"
print(f"{len(read_weights(path))} layers in {path}")
""",
    "cache": """
from pysenti.encoders.row_store import stores_folder
size = sum(file.stat().st_size for file in stores_folder().glob("*"))
print(f"{size / 1e6:,.0f} MB in {stores_folder()}. To clear it, delete that folder")
""",
}
REINSTALL = (
    "Install again: `make setup` in the checkout after deleting .envs, or `pip install --force-reinstall .`"
)


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    mend: str | None = None
    needed: bool = False


def findings() -> Iterator[Finding]:
    yield Finding("Python", f"{platform.python_version()} on {platform.machine()}, {sys.executable}")
    yield _probe("libraries", "libraries", REINSTALL, needed=True)
    mends = {
        "caffe": "On x86-64 Linux, `make setup` gives .envs/caffe/bin/pysenti. Or set CAFFE_ROOT.",
        "torch": "`make setup` gives .envs/torch/bin/pysenti. Or, from Python 3.9 on, `pip install torch`.",
    }
    installed = [engine for engine in mends if is_installed(engine)]
    for engine, mend in mends.items():
        if engine in installed:
            yield _probe(f"{engine} engine", engine, mend, needed=True)
        else:
            yield Finding(f"{engine} engine", "not in this Python", mend, needed=not installed)
    yield _probe("shipped models", "models", REINSTALL, needed=True)
    yield _probe(
        "CLIP's weights", "weights", "The first photo downloads them (154 MB). Delete a damaged file."
    )
    yield _probe("feature cache", "cache", "Set PYSENTI_CACHE to a folder that you can read.")
    if shutil.which("java") and find_spec("pycocoevalcap"):
        yield Finding("METEOR", "Java and the official jar")
    else:
        yield Finding("METEOR", "scores leave it out", "Install Java, and `pip install pycocoevalcap`.")


def _probe(subject: str, probe: str, mend: str, needed: bool = False) -> Finding:
    done = subprocess.run([sys.executable, "-c", PROBES[probe]], capture_output=True, text=True)
    if done.returncode == 0:
        return Finding(subject, done.stdout.strip())
    last_line = (done.stderr.strip().splitlines() or ["it crashed"])[-1]
    return Finding(subject, last_line.split("Error: ", 1)[-1], mend, needed)
