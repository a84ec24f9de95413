"""Running the `caffe` program and following its log."""

from __future__ import annotations

import re
import subprocess
from collections import deque
from contextlib import contextmanager
from typing import Iterator

from pysenti.engines import Engine
from pysenti.engines.caffe.devices import caffe_program
from pysenti.errors import PysentiError

# Results and warnings. The rest is thousands of lines on setting up each layer.
WORTH_SHOWING = re.compile(
    r"[WEF]\d{4} |I.* (\w*solver|caffe)\.cpp:\d+\] (?!Initializing solver|Creating|Gradient clip)"
)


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
            raise PysentiError(
                f"Caffe stopped: {causes[0] if causes else f'exit status {process.returncode}'}"
            )

    with process:
        try:
            yield process, lines()
        finally:
            process.kill()
