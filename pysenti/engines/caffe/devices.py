"""Finding Caffe, and what it can run on."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pysenti.base.errors import PysentiError


def pycaffe() -> ModuleType:
    os.environ.setdefault("GLOG_minloglevel", "2")  # Caffe logs every layer that it sets up
    root = os.environ.get("CAFFE_ROOT")
    if root and "caffe" not in sys.modules:
        if not Path(root, "python", "caffe").is_dir():
            raise PysentiError(f"{root}: CAFFE_ROOT has no python/caffe; build it with `make pycaffe`")
        sys.path.insert(0, str(Path(root, "python")))
    try:
        return import_module("caffe")
    except ImportError as error:
        raise PysentiError(f"pycaffe does not import: {error}; see `pysenti doctor`") from None


def caffe_program() -> str:
    root = os.environ.get("CAFFE_ROOT")
    beside_python = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    folders = str(Path(root, "build", "tools")) if root else beside_python
    program = shutil.which("caffe", path=folders)
    if program is None:
        raise PysentiError(f"the `caffe` program is not in {folders}")
    return program


def gpu_count() -> int:
    """Asked of the program, because pycaffe would abort this process."""
    count = 0
    while not subprocess.run(
        [caffe_program(), "device_query", f"-gpu={count}"], capture_output=True
    ).returncode:
        count += 1
    return count


def usable_gpus() -> list[int]:
    return list(range(gpu_count()))


def choose_precision(precision: str, gpus: tuple[int, ...]) -> str:
    if precision not in ("auto", "fp32"):
        raise PysentiError(f"Caffe computes in fp32 only; {precision} needs the torch engine")
    return "fp32"


def version() -> str:
    return pycaffe().__version__
