"""A forward pass in which NumPy does the ReLUs and max pools, on which Caffe spends up to half its time.

A maximum involves no rounding, so the results are Caffe's to the bit.
"""

from __future__ import annotations

from typing import Any, Mapping, Optional, Sequence, Tuple

import numpy as np

Pool = Tuple[Sequence[int], Sequence[int], Sequence[int]]  # its kernel, stride and pad
Shortcuts = Mapping[str, Optional[Pool]]  # by a layer's name; None for a ReLU


def forward(net: Any, shortcuts: Shortcuts) -> None:
    """The net's blobs must have their shapes already."""
    start, blobs = 0, net._blobs
    for place, name in enumerate(net._layer_names):
        if name in shortcuts:
            if start < place:
                net._forward(start, place - 1)
            bottom, top = (blobs[ids(place)[0]].data for ids in (net._bottom_ids, net._top_ids))
            if pool := shortcuts[name]:
                top[...] = _max_pool(bottom, top.shape[2:], *pool)
            else:
                np.maximum(bottom, 0, out=top)
            start = place + 1
    if start < len(net.layers):
        net._forward(start, len(net.layers) - 1)


def _max_pool(
    images: np.ndarray, size: Sequence[int], kernel: Sequence[int], stride: Sequence[int], pad: Sequence[int]
) -> np.ndarray:
    """Every window is taken on the flat array, where NumPy is quick; the unwanted ones are then dropped."""
    sides = np.maximum(np.add(images.shape[2:], pad), np.multiply(np.subtract(size, 1), stride) + kernel)
    padded = np.full((*images.shape[:2], *sides), np.finfo(np.float32).min, np.float32)
    padded[:, :, pad[0] : pad[0] + images.shape[2], pad[1] : pad[1] + images.shape[3]] = images
    best, spare = padded.ravel(), np.zeros(padded.size, np.float32)
    for length, step in zip(kernel, (sides[1], 1)):
        for _ in range(length - 1):
            np.maximum(best[:-step], best[step:], out=spare[:-step])
            best, spare = spare, best
    return best.reshape(padded.shape)[:, :, :: stride[0], :: stride[1]][:, :, : size[0], : size[1]]
