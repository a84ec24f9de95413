"""The child process that holds pycaffe's nets. It answers its parent's calls until its input ends."""

from __future__ import annotations

import os
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

from pysenti.engines.caffe import shortcuts
from pysenti.engines.caffe.devices import pycaffe

_nets: dict[int, Any] = {}


def set_up(key: int, prototxt: str, gpu: int | None) -> None:
    caffe = pycaffe()
    if gpu is not None:
        caffe.set_device(gpu)
        caffe.set_mode_gpu()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net").write_text(prototxt, "utf-8")
        _nets[key] = caffe.Net(os.path.join(folder, "net"), caffe.TEST)


def fill(key: int, layer: str, arrays: list) -> None:
    for blob, array in zip(_nets[key].params[layer], arrays):
        blob.data[...] = array


def forward(key: int, inputs: dict, outputs: list[str], taken: shortcuts.Shortcuts) -> dict:
    blobs = _nets[key].blobs
    for name, array in inputs.items():
        blobs[name].reshape(*array.shape)
        blobs[name].data[...] = array
    if taken:
        _nets[key].reshape()
    shortcuts.forward(_nets[key], taken)
    return {name: blobs[name].data for name in outputs}


def free(key: int) -> None:
    _nets.pop(key, None)


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a Python layer prints goes to the log
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        name, *arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[name](*arguments), answers, protocol=5)
        answers.flush()
