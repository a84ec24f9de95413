"""One process a GPU, without the user having to call torchrun."""

from __future__ import annotations

import signal
import sys

from pysenti.base.workers import Workers
from pysenti.engines import Engine

SECONDS_FOR_A_SNAPSHOT = 600


def spread_over_gpus(engine: Engine) -> None:
    """Run this same command once for each GPU, and exit."""
    if engine.name != "torch" or len(engine.gpus) < 2 or Workers.current().count > 1:
        return
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    options = [
        "--standalone",
        "--local-addr=127.0.0.1",
        f"--nproc-per-node={len(engine.gpus)}",
        "-m",
        "pysenti",
        "--",
        *sys.argv[1:],
    ]
    arguments = torchrun.parse_args(options)
    # As attributes, which releases without these flags pass over. By default SIGHUP would end the job.
    arguments.signals_to_handle, arguments.shutdown_timeout = "SIGTERM,SIGINT", SECONDS_FOR_A_SNAPSHOT
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        torchrun.run(arguments)
    except SignalException as stop:
        sys.exit(128 + stop.sigval)
    except ChildFailedError:
        sys.exit(1)  # the worker has given its message
    sys.exit(0)
