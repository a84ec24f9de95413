"""Choosing where a job runs, and starting one process for each GPU."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Sequence

from pysenti.base.errors import PysentiError
from pysenti.base.progress import note
from pysenti.base.workers import Workers, handling
from pysenti.engines import Engine, choose_engine
from pysenti.formats.prototxt import read_solver
from pysenti.formats.schema import enum_name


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


def needs_spreading(engine: Engine) -> bool:
    return engine.name == "torch" and len(engine.gpus) > 1 and Workers.current().count == 1


def spread_over_gpus(engine: Engine) -> None:
    """If there are several GPUs, run this same command once for each, and exit."""
    if needs_spreading(engine):
        run_workers(len(engine.gpus), sys.argv[1:])
        sys.exit(0)


def run_workers(count: int, arguments: Sequence[str]) -> None:
    """Run `pysenti ARGUMENTS` as torchrun would. That cannot pass a signal on without ending its workers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(free.getsockname()[1]),
            "WORLD_SIZE": str(count),
        }
    # PyTorch logs a stack trace in each worker that outlives the first.
    shared = {"OMP_NUM_THREADS": "1", "TORCH_CPP_LOG_LEVEL": "ERROR", **os.environ, **group}
    workers: list[subprocess.Popen] = []

    def pass_on(number: int, frame: object) -> None:
        for worker in workers:
            worker.send_signal(number)

    with handling(("SIGINT", "SIGTERM", "SIGHUP"), pass_on), ThreadPoolExecutor(count) as threads:
        for rank in map(str, range(count)):
            environment = {**shared, "RANK": rank, "LOCAL_RANK": rank}
            command = [sys.executable, "-m", "pysenti", *arguments]
            workers.append(subprocess.Popen(command, env=environment, start_new_session=True))
        statuses = []
        for ended in as_completed([threads.submit(worker.wait) for worker in workers]):
            statuses.append(ended.result())
            if statuses[-1] and statuses[-1] < 128:  # a failure, for which the others would wait for hours
                for worker in workers:
                    worker.kill()
    status = next(filter(None, statuses), 0)
    if status:
        sys.exit(status if status > 0 else 128 - status)  # the worker has given its message
