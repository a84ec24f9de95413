"""Running the `caffe` program and following its log."""

from __future__ import annotations

import re
import signal
import subprocess
from collections import deque
from contextlib import contextmanager
from typing import Iterator

from pysenti.base.errors import PysentiError
from pysenti.engines import Engine
from pysenti.engines.caffe.devices import caffe_program

# Results and warnings. The rest is thousands of lines on setting up each layer.
WORTH_SHOWING = re.compile(
    r"[WEF]\d{4} |I.* (\w*solver|caffe)\.cpp:\d+\] (?!Initializing solver|Creating|Gradient clip)"
)


def _in_words(causes: list[str], status: int) -> str:
    if status == -signal.SIGBUS:  # from mapping an LMDB's new lock file
        return "bus error; is the disk full?"
    if not causes:
        return f"exit status {status}" if status > 0 else str(signal.strsignal(-status))
    if "SerializeToOstream" in causes[0]:
        return "it could not write its snapshot; is the disk full?"
    return causes[0]


@contextmanager
def running(engine: Engine, *arguments: str) -> Iterator[tuple[subprocess.Popen, Iterator[str]]]:
    """The process and its log lines, which end in an error if it fails. Signals reach it only through us."""
    gpus = [f"-gpu={','.join(map(str, engine.gpus))}"] if engine.gpus else []
    command = [caffe_program(), *arguments, *gpus, "-logtostderr", "-minloglevel=0"]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", start_new_session=True
    )

    def lines() -> Iterator[str]:
        recent: deque[str] = deque(maxlen=40)
        for line in process.stderr or ():
            recent.append(line.rstrip())
            yield recent[-1]
        if process.wait():
            causes = [line.partition("] ")[2] for line in recent if re.match(r"F\d{4} ", line)]
            raise PysentiError(f"Caffe stopped: {_in_words(causes, process.returncode)}")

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
