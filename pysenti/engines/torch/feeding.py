"""The layers that read files. Items are decoded in threads; crop, mirror and mean happen on the device."""

from __future__ import annotations

import os
from functools import lru_cache
from itertools import count
from typing import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from pysenti.base.batching import computed_ahead
from pysenti.base.workers import Workers
from pysenti.engines.torch.graph import Blobs
from pysenti.engines.torch.operation import is_training
from pysenti.engines.torch.placement import Placement
from pysenti.formats.data_sources import PhotoSource, open_source
from pysenti.formats.layers.data import FILE_TYPES, is_fed
from pysenti.formats.schema import Message
from pysenti.formats.shapes import ShapedLayer, check_implemented

MAX_DECODERS = 16


def feed(
    shaped: Sequence[ShapedLayer], placement: Placement, training: bool, workers: Workers
) -> Iterator[Blobs]:
    """The inputs of one batch after another, for ever. As in Caffe, an Input layer gives zeros."""
    zeros, streams = {}, []
    for step in (step for step in shaped if is_fed(step.layer)):
        check_implemented(step)
        if step.layer.type in FILE_TYPES:
            streams.append(_stream(step.layer, placement, is_training(step.layer, training), workers))
        else:
            zeros.update(
                {name: placement.tensor(np.zeros(shape)) for name, shape in zip(step.layer.top, step.tops)}
            )
    while True:
        yield {**zeros, **{name: blob for stream in streams for name, blob in next(stream).items()}}


class _Batches:
    """Batch n of the endless round through a layer's items."""

    def __init__(self, layer: Message, training: bool, workers: Workers, device: torch.device) -> None:
        self.source, self.training, self.device = open_source(layer), training, device
        self.crop, self.mirrors = layer.transform_param.crop_size, layer.transform_param.mirror
        self.seed = torch.initial_seed()
        seed = self.seed if workers.count == 1 else 0  # workers share one order
        self.skipped = int(np.random.default_rng(seed).integers(layer.image_data_param.rand_skip or 1))
        self.order = lru_cache(maxsize=2)(
            lambda epoch: self.source.order(np.random.default_rng([seed, epoch, 1]))
        )

    def __call__(self, number: int) -> list[Tensor]:
        source, length = self.source, len(self.source)
        first = self.skipped + number * source.batch_size
        positions = [
            self.order(place // length)[place % length] for place in range(first, first + source.batch_size)
        ]
        tops = list(zip(*source.read(positions)))
        if isinstance(source, PhotoSource):
            arrays = [*self._stacked_photos(tops[0], number), np.array(tops[1], np.float32)]
        else:
            arrays = list(map(np.stack, tops))
        if self.device.type != "cuda":
            return list(map(torch.from_numpy, arrays))
        with torch.cuda.device(self.device):  # a new thread would pin memory through GPU 0
            return [torch.from_numpy(array).pin_memory() for array in arrays]

    def _stacked_photos(self, photos: Sequence[np.ndarray], number: int) -> list[np.ndarray]:
        """With each one's crop and mirror drawn."""
        random = np.random.default_rng([self.seed, number])
        height, width = [self.crop] * 2 if self.crop else photos[0].shape[1:]
        slack = np.array([photo.shape[1:] for photo in photos]) - (height, width)
        corners = random.integers(slack + 1) if self.training else slack // 2
        if (slack != slack[0]).any():  # photos of several sizes can be stacked only once cropped
            photos = [photo[:, y : y + height, x : x + width] for photo, (y, x) in zip(photos, corners)]
            corners[:] = 0
        mirrored = random.integers(2, size=len(photos)).astype(bool) & self.mirrors
        return [np.stack([photo.transpose(1, 2, 0) for photo in photos]), corners, mirrored]


def _stream(layer: Message, placement: Placement, training: bool, workers: Workers) -> Iterator[Blobs]:
    batches = _Batches(layer, training, workers, placement.device)
    source, numbers = batches.source, count(workers.rank, workers.count)
    mean = placement.tensor(source.mean.transpose(1, 2, 0)) if isinstance(source, PhotoSource) else None
    # HDF5 items need no decoding, and several threads would each hold a file in memory.
    threads = min(_decoder_count(placement), 1 if mean is None else MAX_DECODERS)
    # Processes would pass batches through shared memory, of which Docker gives 64 MB.
    for batch in computed_ahead(batches, numbers, threads, threads) if threads else map(batches, numbers):
        tops = [part.to(placement.device, non_blocking=True) for part in batch]
        if mean is not None:
            tops = [_transformed(layer.transform_param, mean, *tops[:3]), tops[3]]
        yield dict(zip(layer.top, tops))


def _transformed(
    transform: Message, mean: Tensor, pixels: Tensor, corners: Tensor, mirrored: Tensor
) -> Tensor:
    values = pixels.float().sub_(mean).contiguous()  # before the crop, so the mean is cropped with the photo
    if (size := transform.crop_size) and values.shape[1:3] != (size, size):
        windows = values.unfold(1, size, 1).unfold(2, size, 1).permute(0, 1, 2, 4, 5, 3)
        values = windows[torch.arange(len(values), device=values.device), corners[:, 0], corners[:, 1]]
    if transform.mirror:
        values = torch.where(mirrored[:, None, None, None], values.flip(2), values)
    if transform.scale != 1:
        values *= transform.scale
    return values.permute(0, 3, 1, 2)


def _decoder_count(placement: Placement) -> int:
    """None on a CPU, where the net already has every core."""
    share = cv2.getNumberOfCPUs() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return 0 if placement.device.type == "cpu" else share
