"""Checking every label of an LMDB against the net, which Caffe does only in debug builds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator, Sequence

import numpy as np

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.base.progress import note, progress_bar
from pysenti.formats.data_layer import DataSource
from pysenti.formats.layers.arrays import split_axis
from pysenti.formats.layers.losses import class_axis
from pysenti.formats.nets import ignored_label
from pysenti.formats.schema import Message
from pysenti.formats.shapes import ShapedLayer

REARRANGING_TYPES = {"Flatten", "Im2col", "Reshape", "Split", "Tile"}


@dataclass(frozen=True)
class Origin:
    """Where in a Data layer's records a blob's values come from."""

    layer: str
    channels: range | None  # None for the record's label
    in_order: bool = True  # axis 1 of the blob is still those channels


@dataclass(frozen=True)
class Demand:
    origin: Origin
    layer: str
    classes: int
    ignored: int | None


def check_labels(shaped: Sequence[ShapedLayer], warn_if_sorted: bool = False) -> None:
    demands = list(_demands(shaped))
    for layer in (step.layer for step in shaped if step.layer.type == "Data"):
        own = [demand for demand in demands if demand.origin.layer == layer.name]
        if own:
            _scan(layer, own, warn_if_sorted)


def _demands(shaped: Sequence[ShapedLayer]) -> Iterator[Demand]:
    origins: dict[str, Origin] = {}
    for step in shaped:
        layer = step.layer
        sources = [origins.get(name) for name in layer.bottom]
        source = sources[-1] if sources else None
        for name in layer.top:
            origins.pop(name, None)
        if layer.type == "Data":
            origins.update(zip(layer.top[1:], [Origin(layer.name, None)]))
            if not layer.transform_param.ListFields():
                origins[layer.top[0]] = Origin(layer.name, range(step.tops[0][1]))
        elif source is None:
            continue
        elif layer.type in REARRANGING_TYPES:
            origins.update(dict.fromkeys(layer.top, replace(source, in_order=False)))
        elif (
            layer.type == "Slice"
            and source.channels
            and source.in_order
            and split_axis(layer, step.bottoms[0]) == 1
        ):
            rest = source.channels
            for name, shape in zip(layer.top, step.tops):
                origins[name], rest = replace(source, channels=rest[: shape[1]]), rest[shape[1] :]
        elif layer.type == "Embed":
            yield Demand(source, layer.name, layer.embed_param.input_dim, None)
        elif layer.type in ("SoftmaxWithLoss", "Accuracy"):
            classes = step.bottoms[0][class_axis(layer, step.bottoms[0])]
            yield Demand(source, layer.name, classes, ignored_label(layer))


def _scan(layer: Message, demands: list[Demand], warn_if_sorted: bool) -> None:
    source = DataSource.of(layer)
    records = source.records
    needs_values = any(demand.origin.channels for demand in demands)
    every_label: list[int] = []
    with progress_bar("Checking labels", len(records), "records") as bar:
        for batch in batches(records, 256):
            if needs_values:
                values, labels = map(np.stack, zip(*map(source.decode, batch)))
            else:
                labels = np.array([records.parse(record).label for record in batch])
            for demand in demands:
                channels = demand.origin.channels
                found = values[:, channels.start : channels.stop] if channels else labels
                wrong = found[~((found >= 0) & (found < demand.classes)) & (found != demand.ignored)]
                if wrong.size:
                    raise PysentiError(
                        f"{records.folder}: it has the label {wrong[0]:g}, but layer '{demand.layer}' takes "
                        f"0 to {demand.classes - 1}. Labels start at 0, and the net needs an output for each"
                    )
            every_label += labels.tolist()
            bar.update(len(batch))
    classes = len(set(every_label))
    in_blocks = np.count_nonzero(np.diff(every_label)) < classes
    if (
        warn_if_sorted
        and classes > 1
        and in_blocks
        and len(every_label) > 2 * max(classes, layer.data_param.batch_size)
    ):
        note(
            f"Warning: {records.folder} is sorted by label and Caffe never shuffles; build it with a shuffle"
        )
