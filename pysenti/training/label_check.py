"""Checking every label of a data layer against the net, which Caffe does only in debug builds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator, Sequence

import numpy as np

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.base.progress import note, progress_bar
from pysenti.formats.data_sources import open_source
from pysenti.formats.layers.arrays import split_axis
from pysenti.formats.layers.data import FILE_TYPES
from pysenti.formats.layers.losses import LABELLED_TYPES, class_count
from pysenti.formats.nets import ignored_label
from pysenti.formats.schema import Message
from pysenti.formats.shapes import ShapedLayer

REARRANGING_TYPES = {"Flatten", "Im2col", "Reshape", "Split", "Tile"}


@dataclass(frozen=True)
class Origin:
    """Where in a data layer's items a blob's values come from."""

    first_top: str  # which tells the layer, since data layers may share a name
    top: int
    channels: range | None = None  # None for all of a top with one axis
    in_order: bool = True  # axis 1 of the blob is still those channels


@dataclass(frozen=True)
class Demand:
    origin: Origin
    layer: str
    classes: int
    ignored: int | None


def check_labels(shaped: Sequence[ShapedLayer], warn_if_sorted: bool = False) -> None:
    demands = list(_demands(shaped))
    for layer in _reading_layers(shaped):
        own = [demand for demand in demands if demand.origin.first_top == layer.top[0]]
        if own or layer.type == "ImageData":  # whose scan also finds missing photos
            _scan(layer, own, warn_if_sorted)


def check_items(shaped: Sequence[ShapedLayer]) -> None:
    """Decode everything, to name the item on which Caffe has aborted."""
    for source in map(open_source, _reading_layers(shaped)):
        with progress_bar(f"Looking for the cause in {source.path}", len(source), "records") as bar:
            for positions in batches(range(len(source)), 64):
                bar.update(len(source.read(positions)))


def _reading_layers(shaped: Sequence[ShapedLayer]) -> list[Message]:
    return [step.layer for step in shaped if step.layer.type in FILE_TYPES and not step.unimplemented]


def _demands(shaped: Sequence[ShapedLayer]) -> Iterator[Demand]:
    origins: dict[str, Origin] = {}
    for step in shaped:
        layer = step.layer
        sources = [origins.get(name) for name in layer.bottom]
        source = sources[layer.type in LABELLED_TYPES] if sources and not step.unimplemented else None
        for name in layer.top:
            origins.pop(name, None)
        if layer.type in FILE_TYPES:
            # The first top of the others holds photos, or has been through a transform.
            is_raw = layer.type == "HDF5Data" or (
                layer.type == "Data" and not layer.transform_param.ListFields()
            )
            for top, (name, shape) in enumerate(zip(layer.top, step.tops)):
                if top or is_raw:
                    origins[name] = Origin(layer.top[0], top, range(shape[1]) if shape[1:] else None)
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
        elif layer.type in LABELLED_TYPES:
            yield Demand(source, layer.name, class_count(layer, step.bottoms[0]), ignored_label(layer))


def _scan(layer: Message, demands: list[Demand], warn_if_sorted: bool) -> None:
    source = open_source(layer)
    every_label: list[float] = []
    with progress_bar("Checking labels", len(source), "records") as bar:
        for tops in source.scan(with_values=any(demand.origin.top == 0 for demand in demands)):
            for demand in demands:
                top, channels = tops[demand.origin.top], demand.origin.channels
                found = top[:, channels.start : channels.stop] if channels else top[:]
                wrong = found[~((found >= 0) & (found < demand.classes)) & (found != demand.ignored)]
                if wrong.size:
                    raise PysentiError(
                        f"{source.path}: it has the label {wrong[0]:g}, but layer '{demand.layer}' takes "
                        f"0 to {demand.classes - 1}. Labels start at 0, and the net needs an output for each"
                    )
            if tops[-1].ndim == 1:
                every_label += tops[-1][:].tolist()
            bar.update(len(tops[-1]))
    classes = len(set(every_label))
    is_sorted = np.count_nonzero(np.diff(every_label)) < classes > 1 and not source.shuffles
    if warn_if_sorted and is_sorted and len(every_label) > 2 * max(classes, source.batch_size):
        remedy = "build it with a shuffle" if layer.type == "Data" else "add `shuffle: true`"
        note(f"Warning: {source.path} is sorted by label and Caffe never shuffles by itself; {remedy}")
