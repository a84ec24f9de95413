"""Settings that make training quicker and leave its arithmetic alone."""

from __future__ import annotations

import torch

from pysenti.base.allocator import keep_freed_memory
from pysenti.engines.torch.nets import FedNet
from pysenti.engines.torch.placement import Placement

PASSES_THAT_REPAY_COMPILING = 5000


def tune_for_training(net: FedNet, placement: Placement, passes: int) -> None:
    """On a CPU, compiling cannot gain much: convolutions and matrix products take most of the time."""
    if not placement.on_gpu:
        keep_freed_memory()
    elif placement.device.type == "cuda":
        torch.backends.cudnn.benchmark = (
            True  # not for inference, whose rounding would then vary from run to run
        )
        if (
            placement.dtype != torch.float32
            and passes >= PASSES_THAT_REPAY_COMPILING
            and not net.is_recurrent
        ):
            compile_net(net)


def compile_net(net: FedNet, backend: str = "inductor") -> None:
    torch._dynamo.config.suppress_errors = True  # with no compiler at hand, the net runs as it is
    net.graph = torch.compile(net.graph, backend=backend, dynamic=False)
