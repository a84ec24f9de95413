"""Choosing where a job runs, and starting one process for each GPU."""

from __future__ import annotations

import signal
import sys
from pathlib import Path

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.base.workers import Workers
from pysenti.engines import Engine, choose_engine
from pysenti.formats.prototxt import read_solver
from pysenti.formats.schema import enum_name

SECONDS_FOR_A_SNAPSHOT = 600


def training_engine(solver_path: Path, name: str | None, gpu: str | None, precision: str) -> Engine:
    """As in Caffe, a solver can ask for a GPU. Unlike there, it still runs on a machine with none."""
    solver, spread = read_solver(solver_path), Workers.current().count > 1
    if spread and name == "caffe":
        raise PysentiError("torchrun needs the torch engine")
    name = "torch" if spread else name
    if gpu is None and solver.HasField("solver_mode") and enum_name(solver, "solver_mode") == "GPU":
        try:
            return choose_engine(name, "all" if spread else solver.device_id, precision)
        except PysentiError:
            note("The solver says solver_mode: GPU, but that GPU is not here: training on the CPU")
    return choose_engine(name, gpu, precision)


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
