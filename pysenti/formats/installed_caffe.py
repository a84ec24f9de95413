"""Asking the installed Caffe about layers and fields that we do not know.

It answers from a child process, because it aborts on what it cannot run. That process runs this file.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any


def is_installed() -> bool:
    return bool(os.environ.get("CAFFE_ROOT") or find_spec("caffe"))


def parse_error(text: str, message_type: str) -> str:
    """What Caffe's own schema finds wrong with a prototxt, or nothing."""
    return _ask(text, message_type, _surroundings())


def last_layer_shapes(net_text: str) -> list[list[list[int]]]:
    """The shapes of its tops, and those of its weights. If Caffe cannot set it up, a ValueError says why."""
    return _ask(net_text, "", _surroundings())


def _surroundings() -> tuple[str, str, str]:
    return os.getcwd(), os.environ.get("CAFFE_ROOT", ""), os.environ.get("PYTHONPATH", "")


@lru_cache(maxsize=4096)
def _ask(text: str, message_type: str, surroundings: tuple[str, str, str]) -> Any:
    child, log = _child(*surroundings)
    assert child.stdin and child.stdout
    print(json.dumps([text, message_type]), file=child.stdin, flush=True)
    if answer := child.stdout.readline():
        return json.loads(answer)
    _child.cache_clear()
    child.communicate()
    log.seek(0)
    said = log.read().decode(errors="replace").strip()
    causes = re.findall(r"(?m)^F\d{4} .*?\] (.*?)(?: \(known types.*)?$", said) or said.splitlines()[-1:]
    raise ValueError(f"Caffe refuses it: {causes[0] if causes else f'exit status {child.returncode}'}")


@lru_cache(maxsize=1)
def _child(folder: str, root: str, python_path: str) -> tuple[subprocess.Popen, IO[bytes]]:
    """One process answers every question, since importing pycaffe takes a second. It ends with its input."""
    paths = os.pathsep.join(filter(None, [root and str(Path(root, "python")), python_path]))
    log = tempfile.TemporaryFile()  # noqa: SIM115
    child = subprocess.Popen(
        [sys.executable, __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        text=True,
        env={**os.environ, "PYTHONPATH": paths, "GLOG_minloglevel": "2"},
    )
    return child, log


def _answer_questions() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # a Python layer may print
    del sys.path[0]  # this file's neighbours must not hide a Python layer's modules
    import caffe
    from google.protobuf import text_format

    for text, message_type in map(json.loads, sys.stdin):
        answer: Any = ""
        if message_type:
            try:
                text_format.Parse(text, getattr(caffe.proto.caffe_pb2, message_type)())
            except text_format.ParseError as error:
                answer = str(error)
        else:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "net").write_text(text, "utf-8")
                net = caffe.Net(str(Path(folder, "net")), caffe.TEST)
            last = len(net.layers) - 1
            tops = [net._blobs[number] for number in net._top_ids(last)]
            answer = [[list(blob.shape) for blob in blobs] for blobs in (tops, net.layers[last].blobs)]
            del net  # a data layer may hold a lock
        print(json.dumps(answer), file=answers, flush=True)
    os._exit(0)  # without waiting for a data layer's threads


if __name__ == "__main__":
    _answer_questions()
