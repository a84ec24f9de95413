"""The Data layer. Records are decoded in the background; crop, mirror and mean happen on the device."""

from __future__ import annotations

import os
import signal
from itertools import count
from threading import Thread
from typing import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from pysenti.base.errors import PysentiError
from pysenti.base.workers import Workers
from pysenti.engines.torch.graph import Blobs
from pysenti.engines.torch.placement import Placement
from pysenti.formats.data_layer import DataSource
from pysenti.formats.schema import Message
from pysenti.formats.shapes import ShapedLayer

MAX_DECODERS = 16


def feed(
    shaped: Sequence[ShapedLayer], placement: Placement, training: bool, workers: Workers
) -> Iterator[Blobs]:
    """The inputs of one batch after another, for ever. As in Caffe, an Input layer gives zeros."""
    inputs = [step for step in shaped if step.layer.type == "Input"]
    zeros = {
        name: placement.tensor(np.zeros(shape))
        for step in inputs
        for name, shape in zip(step.layer.top, step.tops)
    }
    streams = [
        _stream(step.layer, placement, training, workers) for step in shaped if step.layer.type == "Data"
    ]
    while True:
        yield {**zeros, **{name: blob for stream in streams for name, blob in next(stream).items()}}


class _Batches(Dataset):
    """Batch n of the endless round through the records, with each record's crop and mirror drawn."""

    def __init__(self, layer: Message, training: bool) -> None:
        self.source = DataSource.of(layer)
        self.keys = self.source.records.keys()
        self.size, self.mirrors, self.training = (
            layer.data_param.batch_size,
            layer.transform_param.mirror,
            training,
        )
        self.seed = torch.initial_seed()

    def __getitem__(self, number: int) -> tuple[Tensor, ...] | PysentiError:
        keys = [
            self.keys[position % len(self.keys)]
            for position in range(number * self.size, (number + 1) * self.size)
        ]
        try:
            arrays, labels = zip(*map(self.source.decode, self.source.records.fetch(keys)))
        except PysentiError as error:
            return error  # raised here, it would reach the user inside a traceback
        random = np.random.default_rng([self.seed, number])
        height, width = self.source.item_shape[1:]
        slack = np.array([array.shape[1:] for array in arrays]) - (height, width)
        corners = random.integers(slack + 1) if self.training else slack // 2
        if (slack != slack[0]).any():  # photos of several sizes can be stacked only once cropped
            arrays = tuple(array[:, y : y + height, x : x + width] for array, (y, x) in zip(arrays, corners))
            corners[:] = 0
        mirrored = random.integers(2, size=self.size).astype(bool) & self.mirrors
        pixels = np.stack([array.transpose(1, 2, 0) for array in arrays])
        return tuple(map(torch.from_numpy, (pixels, corners, mirrored, np.array(labels, np.float32))))


def _stream(layer: Message, placement: Placement, training: bool, workers: Workers) -> Iterator[Blobs]:
    batches = _Batches(layer, training)
    transform, (_, height, width) = layer.transform_param, batches.source.item_shape
    mean = placement.tensor(batches.source.mean.transpose(1, 2, 0))
    decoders = _decoder_count(placement)
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=count(workers.rank, workers.count),
        num_workers=decoders,
        pin_memory=placement.on_gpu,
        worker_init_fn=_obey_only_the_trainer,
        multiprocessing_context="fork" if decoders else None,  # an open LMDB cannot be pickled
    )
    for batch in loader:
        if isinstance(batch, PysentiError):
            raise batch
        pixels, corners, mirrored, labels = (part.to(placement.device, non_blocking=True) for part in batch)
        values = (
            pixels.float().sub_(mean).contiguous()
        )  # before the crop, so the mean is cropped with the photo
        if values.shape[1:3] != (height, width):
            windows = values.unfold(1, height, 1).unfold(2, width, 1).permute(0, 1, 2, 4, 5, 3)
            values = windows[torch.arange(len(values), device=values.device), corners[:, 0], corners[:, 1]]
        if transform.mirror:
            values = torch.where(mirrored[:, None, None, None], values.flip(2), values)
        if transform.scale != 1:
            values *= transform.scale
        yield dict(zip(layer.top, (values.permute(0, 3, 1, 2), labels)))


def _decoder_count(placement: Placement) -> int:
    """None on a CPU, where the net already has every core."""
    share = cv2.getNumberOfCPUs() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(MAX_DECODERS, share) if placement.on_gpu else 0


def _obey_only_the_trainer(decoder: int) -> None:
    """Ctrl-C and schedulers signal every process, but the trainer needs its decoders until its snapshot."""
    trainer, signals = os.getppid(), {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}

    def wait_for_trainer() -> None:
        while signal.sigwaitinfo(signals).si_pid != trainer:
            pass
        os._exit(0)

    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    Thread(target=wait_for_trainer, daemon=True).start()
    cv2.setNumThreads(0)
