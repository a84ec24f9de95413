"""Opening a net for `pysenti test` and `pysenti time`."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from pysenti.base.errors import about
from pysenti.formats.blobs import Weights, read_weights
from pysenti.formats.nets import resolve
from pysenti.formats.network import Network, complete_weights
from pysenti.formats.prototxt import read_net
from pysenti.formats.shapes import infer_shapes
from pysenti.training.label_check import check_labels


def open_network(
    path: Path, weights: Sequence[Path], phase: int, stages: Sequence[str], level: int | None
) -> Network:
    """Weights, if any are given, must cover every layer: a score from random ones means nothing."""
    net = read_net(path)
    with about(path):
        net = resolve(net, phase, stages, level)
        shaped = infer_shapes(net)
    check_labels(shaped)
    saved: Weights = {}
    for file in weights:
        saved.update(read_weights(file))
    return Network(net, complete_weights(shaped, saved, weights[-1]) if weights else {})
