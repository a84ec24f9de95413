"""Settings that make a long training quicker and change no result."""

from __future__ import annotations

from pysenti.engines.torch.devices import Placement
from pysenti.engines.torch.nets import FedNet


def tune_for_training(net: FedNet, placement: Placement, passes: int) -> None:
    pass
