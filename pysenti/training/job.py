"""A solver with its nets and its starting point, once they have been checked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from pysenti.formats.blobs import Weights
from pysenti.formats.schema import Message
from pysenti.training.monitor import Monitor
from pysenti.training.snapshots import Snapshot


@dataclass(frozen=True, eq=False)
class Job:
    solver: Message  # its nets are resolved, in train_net_param and test_net_param
    weights: Weights
    snapshot: Snapshot | None

    @property
    def first_iteration(self) -> int:
        return self.snapshot.iteration if self.snapshot else 0


class Trainer(Protocol):
    """What training needs of an engine."""

    def train(self, job: Job, monitor: Monitor) -> None: ...
