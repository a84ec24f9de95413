"""Where tensors lie, and in which precision."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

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
        torch.cuda.set_device(gpu)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # on by default, and 1e-3 away from Caffe
        return cls(torch.device("cuda", gpu), DTYPES[engine.precision])

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        """A copy on the device."""
        return channels_last(
            torch.tensor(np.ascontiguousarray(array), dtype=dtype, device=self.device).view(array.shape)
        )


def channels_last(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


def to_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32).contiguous().numpy()
