"""Running nets through pycaffe, in child processes.

An abort there ends only the child. And since Caffe runs all but its matrix products on one thread,
a process for each core is quicker than one process with a thread for each.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import tempfile
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import count
from threading import Lock
from typing import Any, Sequence

from cv2 import getNumberOfCPUs

from pysenti.engines import Engine
from pysenti.engines.blocks import Arrays, BlockRunner, convolves
from pysenti.engines.caffe.program import LOG_TAIL, failure
from pysenti.engines.caffe.shortcuts import Pool, Shortcuts
from pysenti.formats.blobs import release_mapped_weights
from pysenti.formats.layers.vision import window_of
from pysenti.formats.network import Network
from pysenti.formats.prototxt import to_text
from pysenti.formats.schema import Message, copied, enum_name
from pysenti.formats.shapes import check_for_caffe, infer_shapes

MOST_WORKERS = 8
MOST_BYTES = 900_000_000  # for the workers' copies of one net's weights
START = "from pysenti.engines.caffe.worker import main; main()"

_keys = count()


def load(engine: Engine, network: Network, outputs: Sequence[str]) -> BlockRunner:
    check_for_caffe(network.net, bool(engine.gpus))
    size = sum(array.nbytes for arrays in network.weights.values() for array in arrays)
    gpu = engine.own_gpu()
    workers = _workers(gpu, os.getpid(), gpu is None and convolves(network))[
        : max(1, MOST_BYTES // (size + 1))
    ]
    key, taken = next(_keys), _shortcuts(network.net) if gpu is None and convolves(network) else {}
    stated = {
        name: tuple(shape.dim)
        for name, shape in zip(network.net.layer[0].top, network.net.layer[0].input_param.shape)
    }

    def run(blocks: Sequence[Arrays]) -> list[Arrays]:
        shapes = {name: array.shape for block in blocks for name, array in block.items()}
        if shapes != stated:
            infer_shapes(network.net, shapes)
        share = max(1, -(-len(blocks) // len(workers)))
        with ThreadPoolExecutor(len(workers)) as threads:  # Ctrl-C cannot cut a thread's message short
            parts = [
                threads.submit(
                    worker.run, key, network, (list(outputs), taken), blocks[start : start + share]
                )
                for worker, start in zip(workers, range(0, max(1, len(blocks)), share))
            ]
        return [result for part in parts for result in part.result()]

    for worker in workers:
        weakref.finalize(run, worker.unused.append, key)
    run([])  # the first worker sets the net up now, and the others once a batch is large enough
    return run


class _Worker:
    def __init__(self, gpu: int | None, threads: int) -> None:
        self.unused: list[int] = []  # the keys of nets that it may free
        self._gpu, self._threads, self._in_use = gpu, threads, Lock()
        self._process: Any = None
        self._loaded: set[int] = set()

    def run(self, key: int, network: Network, settings: tuple, blocks: Sequence[Arrays]) -> list[Arrays]:
        with self._in_use:
            if not self._process:
                self._start()
            try:
                while self.unused:
                    self._ask("free", self.unused.pop())
                if key not in self._loaded:
                    self._ask("set_up", key, to_text(_without_fillers(network.net)), self._gpu)
                    for name, arrays in network.weights.items():
                        self._ask("fill", key, name, arrays)
                    release_mapped_weights()
                    self._loaded.add(key)
                return [self._ask("forward", key, block, *settings) for block in blocks]
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                status, self._process = self._process.wait(), None
                self._log.seek(0)
                log = self._log.read().decode(errors="replace").splitlines()
                raise failure(log[-LOG_TAIL:], status, [network.net]) from None

    def _start(self) -> None:
        threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), str(self._threads))
        self._log, self._loaded = tempfile.TemporaryFile(), set()  # noqa: SIM115
        self._process = subprocess.Popen(
            # Not with -m, which would import from the working folder: that may be a stranger's.
            [sys.executable, "-c", f"import sys; sys.path[:] = {sys.path!r}; {START}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **threads, "GLOG_minloglevel": "0", "GLOG_logtostderr": "1"},
            start_new_session=True,  # it ends when its input does
        )

    def _ask(self, *request: Any) -> Any:
        pickle.dump(request, self._process.stdin, protocol=5)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)


@lru_cache(maxsize=None)
def _workers(gpu: int | None, parent: int, for_cnns: bool) -> list[_Worker]:
    """CNNs share one set and heads another, so that neither waits. A forked process gets its own."""
    cores = getNumberOfCPUs()
    with suppress(KeyError, ValueError):
        cores = max(1, int(os.environ["OMP_NUM_THREADS"]))
    processes = min(cores, MOST_WORKERS) if gpu is None else 1
    return [_Worker(gpu, cores // processes) for _ in range(processes)]


def _shortcuts(net: Message) -> Shortcuts:
    names = Counter(layer.name for layer in net.layer)
    taken: dict[str, Pool | None] = {}
    for step in infer_shapes(net):
        layer, pooling = step.layer, step.layer.pooling_param
        if step.unimplemented or layer.type == "Filter":
            return {}  # it may change its top's shape as it runs
        if names[layer.name] > 1 or len(layer.top) != 1:
            continue
        if layer.type == "ReLU" and not layer.relu_param.negative_slope:
            taken[layer.name] = None
        elif layer.type == "Pooling" and enum_name(pooling, "pool") == "MAX" and not pooling.global_pooling:
            window = window_of(layer, step.bottoms[0])
            taken[layer.name] = (window.kernel, window.stride, window.pad)
    return taken


def _without_fillers(net: Message) -> Message:
    """Drawing random weights only to overwrite them takes seconds."""
    bare = copied(net)
    for layer in bare.layer:
        for field, settings in layer.ListFields():
            if field.message_type and "weight_filler" in field.message_type.fields_by_name:
                settings.ClearField("weight_filler")
    return bare
