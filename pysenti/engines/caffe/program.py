"""Running the `caffe` program and following its log."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from collections import deque
from contextlib import contextmanager
from typing import Iterator, Sequence

from pysenti.base.errors import PysentiError
from pysenti.engines import Engine
from pysenti.engines.caffe.devices import caffe_program
from pysenti.formats.schema import Message
from pysenti.formats.shapes import check_for_caffe, infer_shapes
from pysenti.training.label_check import check_items

LOG_TAIL = 100  # lines, which hold an abort's stack trace and the layer that was being set up
SIGBUS = 7  # on Linux
# Results and warnings. The rest is thousands of lines on setting up each layer.
WORTH_SHOWING = re.compile(
    r"[WEF]\d{4} |I.* (\w*solver|caffe)\.cpp:\d+\] (?!Initializing solver|Creating|Gradient clip)"
)
FROM_DATA = re.compile(r"^[EF]\d{4} .* (data_transformer|image_data_layer|io)\.cpp|cv::Exception")


def failure(log: Sequence[str], status: int, nets: Sequence[Message]) -> PysentiError:
    """Why Caffe ended, from the last lines of its log, with the layer's name where they show it."""
    fatal = next((line for line in log if re.match(r"F\d{4} ", line)), "")
    raised = [
        line for line in log if re.match(r"[\w.]*(Error|Exception)\b", line)
    ]  # in pycaffe or a Python layer
    cause = fatal.partition("] ")[2] or "".join(raised[-1:]).rpartition("PysentiError: ")[2]
    if status == -SIGBUS:  # from mapping an LMDB's new lock file
        cause = "bus error; is the disk full?"
    elif re.search(
        "SerializeToOstream|Error (saving|writing)|Failed to make|to save|Couldn't open .* save", cause
    ):
        cause = "it could not write its snapshot; is the disk full?"
    elif "db_lmdb" in fatal and "allocate memory" in cause:
        cause = "an LMDB's map could not be allocated; raise the limit on virtual memory (ulimit -v)"
    elif not cause:
        cause = f"exit status {status}" if status > 0 else str(signal.strsignal(-status))
    names = " or ".join(f"'{name}'" for name in _failed_layers("\n".join(log), nets))
    return PysentiError(f"Caffe stopped{f' in layer {names}' if names else ''}: {cause.strip()}")


def _failed_layers(log: str, nets: Sequence[Message]) -> list[str]:
    """The one being set up or else, since a running layer logs only its class, those of that type."""
    creating = re.findall(r"\] Creating layer (.*)", log.rpartition("Network initialization done")[2])
    running = re.search(r"caffe::(\w+)Layer<>::(Forward|Backward|Reshape|load_batch)", log)
    layers = (layer for net in nets for layer in net.layer if running and layer.type == running[1])
    return creating[-1:] or list(dict.fromkeys(layer.name for layer in layers))


@contextmanager
def running(
    engine: Engine, nets: Sequence[Message], *arguments: str
) -> Iterator[tuple[subprocess.Popen, Iterator[str]]]:
    """The process and its log lines, which end in an error if it fails. Signals reach it only through us."""
    for net in nets:
        check_for_caffe(net, bool(engine.gpus))
    gpus = [f"-gpu={','.join(map(str, engine.gpus))}"] if engine.gpus else []
    command = [caffe_program(), *arguments, *gpus, "-logtostderr", "-minloglevel=0"]
    # For Python layers: the program takes the first Python on the path, and its protobuf clashes with pip's.
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    environment = {**os.environ, "PATH": path, "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python"}
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        env=environment,
    )

    def lines() -> Iterator[str]:
        recent: deque[str] = deque(maxlen=LOG_TAIL)
        for line in process.stderr or ():
            recent.append(line.rstrip())
            yield recent[-1]
        if process.wait():
            for net in nets if any(map(FROM_DATA.search, recent)) else ():
                check_items(infer_shapes(net))
            raise failure(recent, process.returncode, nets)

    with process:
        try:
            with _ending_with_us(process):
                yield process, lines()
        finally:
            process.kill()


@contextmanager
def _ending_with_us(process: subprocess.Popen) -> Iterator[None]:
    """A shell waits on a pipe that closes when we die, even by SIGKILL, and then kills the process."""
    command = f"read _; kill -KILL {process.pid}"
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, start_new_session=True) as watcher:
        try:
            yield
        finally:
            watcher.kill()
