"""Finding Caffe, and what it can run on."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from pysenti.base.errors import PysentiError


def pycaffe() -> ModuleType:
    os.environ.setdefault("GLOG_minloglevel", "2")  # Caffe logs every layer that it sets up
    root = os.environ.get("CAFFE_ROOT")
    if root and "caffe" not in sys.modules:
        if not Path(root, "python", "caffe").is_dir():
            raise PysentiError(f"{root}: CAFFE_ROOT has no python/caffe; build it with `make pycaffe`")
        sys.path.insert(0, str(Path(root, "python")))
    try:
        if "caffe" not in sys.modules:
            _defer_caffe_io()
        return import_module("caffe")
    except ImportError as error:
        raise PysentiError(f"pycaffe does not import: {error}; see `pysenti doctor`") from None


def _defer_caffe_io() -> None:
    """It takes a second to import scikit-image and SciPy, so it runs only once somebody uses it."""
    package = find_spec("caffe")
    spec = package and PathFinder.find_spec("caffe.io", package.submodule_search_locations)
    if spec and (loader := spec.loader):
        module: Any = module_from_spec(spec)

        def load_then_get(name: str) -> Any:
            if name.startswith("__"):  # which the import system asks for
                raise AttributeError(name)
            del module.__getattr__
            loader.exec_module(module)
            return getattr(module, name)

        module.__getattr__ = load_then_get
        sys.modules["caffe.io"] = module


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


def choose_precision(precision: str, gpus: tuple[int, ...]) -> str:
    if precision not in ("auto", "fp32"):
        raise PysentiError(f"Caffe computes in fp32 only; {precision} needs the torch engine")
    return "fp32"


def version() -> str:
    return pycaffe().__version__
