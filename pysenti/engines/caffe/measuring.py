"""`test` and `time` through the `caffe` program."""

from __future__ import annotations

import tempfile
from pathlib import Path

from pysenti.base.progress import note
from pysenti.engines import Engine
from pysenti.engines.caffe.program import WORTH_SHOWING, running
from pysenti.formats.blobs import write_weights
from pysenti.formats.network import Network
from pysenti.formats.prototxt import write_prototxt
from pysenti.formats.schema import TRAIN


def test(engine: Engine, network: Network, iterations: int) -> None:
    _measure(engine, network, "test", f"-iterations={iterations}")


def benchmark(engine: Engine, network: Network, phase: int, iterations: int) -> None:
    _measure(
        engine,
        network,
        "time",
        f"-iterations={iterations}",
        f"-phase={'TRAIN' if phase == TRAIN else 'TEST'}",
    )


def _measure(engine: Engine, network: Network, *arguments: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        net, weights = Path(name, "net"), Path(name, "caffemodel")
        write_prototxt(net, network.net)
        write_weights(weights, network.weights)
        with running(engine, [network.net], *arguments, f"-model={net}", f"-weights={weights}") as (_, lines):
            for line in filter(WORTH_SHOWING.match, lines):
                note(line)
