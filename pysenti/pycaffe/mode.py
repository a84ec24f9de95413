"""Where nets run. As in pycaffe, that is one setting for the whole process."""

from __future__ import annotations

from functools import lru_cache

import torch

from pysenti.engines import choose_engine
from pysenti.engines.torch.placement import Placement

_mode = {"on_gpu": False, "device": 0}


def set_mode_cpu() -> None:
    _mode["on_gpu"] = False


def set_mode_gpu() -> None:
    _mode["on_gpu"] = True


def set_device(device: int) -> None:
    _mode["device"] = device


def set_random_seed(seed: int) -> None:
    torch.manual_seed(seed)


def current_placement() -> Placement:
    return _on_gpu(_mode["device"]) if _mode["on_gpu"] else Placement(torch.device("cpu"), torch.float32)


@lru_cache(maxsize=1)
def _on_gpu(device: int) -> Placement:
    return Placement.of(choose_engine("torch", device, "fp32"))
