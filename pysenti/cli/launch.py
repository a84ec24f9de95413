"""One process a GPU, without the user having to call torchrun."""

from __future__ import annotations

import os
import sys

from pysenti.engines import Engine
from pysenti.workers import Workers


def spread_over_gpus(engine: Engine) -> None:
    """Become torchrun, running this same command once for each GPU."""
    if engine.name == "torch" and len(engine.gpus) > 1 and Workers.current().count == 1:
        torchrun = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={len(engine.gpus)}"]
        os.execv(sys.executable, [sys.executable, *torchrun, "-m", "pysenti", "--", *sys.argv[1:]])
