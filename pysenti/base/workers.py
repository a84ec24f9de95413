"""The processes that torchrun starts. A command started alone is a group of one, and needs no PyTorch."""

from __future__ import annotations

import os
import signal
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Callable, Collection, Iterator


@dataclass(frozen=True)
class Workers:
    rank: int = 0
    count: int = 1

    @classmethod
    def current(cls) -> Workers:
        # Schedulers set RANK and WORLD_SIZE for their own ends; torchrun also sets LOCAL_RANK.
        if "LOCAL_RANK" not in os.environ:
            return cls()
        return cls(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def barrier(self) -> None:
        if self.count > 1:
            import torch.distributed

            torch.distributed.barrier()


@contextmanager
def worker_group(backend: str = "gloo") -> Iterator[Workers]:
    workers = Workers.current()
    if workers.count == 1:
        yield workers
        return
    import torch.distributed

    # The others wait while the first worker tests or writes a snapshot.
    torch.distributed.init_process_group(backend, timeout=timedelta(hours=6))
    try:
        yield workers
    finally:
        torch.distributed.destroy_process_group()


@contextmanager
def handling(names: Collection[str], handler: Callable[[int, object], None]) -> Iterator[None]:
    """Handle those of the named signals that this system has. Only the main thread receives any."""
    with ExitStack() as stack:
        for number in signal.Signals if threading.current_thread() is threading.main_thread() else ():
            if number.name in names:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
