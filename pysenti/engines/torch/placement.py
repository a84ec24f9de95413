"""Where tensors lie, and in which precision."""

from __future__ import annotations

import re
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Iterator

import numpy as np
import torch

from pysenti.base.errors import PysentiError
from pysenti.engines import Engine

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Placement:
    device: torch.device
    dtype: torch.dtype  # of matrix products and convolutions; labels, losses and updates stay in fp32

    @classmethod
    def of(cls, engine: Engine) -> Placement:
        gpu = engine.own_gpu()
        if gpu is None:
            return cls(torch.device("cpu"), DTYPES[engine.float_precision])
        if not torch.cuda.is_available():
            return cls(torch.device("mps"), DTYPES[engine.precision])
        torch.cuda.set_device(gpu)
        torch.backends.cudnn.allow_tf32 = False  # on by default, and 1e-3 away from Caffe
        return cls(torch.device("cuda", gpu), DTYPES[engine.precision])

    @property
    def on_gpu(self) -> bool:
        return self.device.type != "cpu"

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """A copy on the device."""
        return channels_last(
            torch.tensor(np.ascontiguousarray(array), dtype=dtype, device=self.device).view(array.shape)
        )


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # each kind of device has its own wording, and only CUDA its own class
        if not re.search("out of memory|can't allocate memory|_ALLOC_FAILED", str(error)):
            raise
        raise PysentiError(
            f"the {'machine' if 'CPUAllocator' in str(error) else 'GPU'} has too little free memory "
            "for this net. In training, divide batch_size and multiply iter_size by the same number"
        ) from None


def channels_last(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


def to_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32).contiguous().numpy()
