"""The two engines, behind two calls: run a net from named inputs to named outputs, and train a solver."""

from __future__ import annotations

import os
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Callable, Dict, Mapping, Sequence

from pysenti.base.errors import PysentiError

if TYPE_CHECKING:
    import numpy as np

    from pysenti.formats.network import Network
    from pysenti.training.job import Job
    from pysenti.training.monitor import Monitor

Runner = Callable[[Mapping[str, "np.ndarray"]], Dict[str, "np.ndarray"]]

ENGINES = ("caffe", "torch")
PRECISIONS = ("auto", "fp32", "bf16", "int8")


@dataclass(frozen=True)
class Engine:
    """Get one from `choose_engine`."""

    name: str
    gpus: tuple[int, ...]
    precision: str  # never "auto"

    @property
    def numerics(self) -> tuple[str, str]:
        """What a cached result depends on."""
        return self.name, self.precision

    def load(
        self,
        network: Network,
        inputs: Mapping[str, Sequence[int]],
        outputs: Sequence[str],
        examples: Callable[[], np.ndarray] | None = None,
    ) -> Runner:
        """A function from the inputs to the outputs. Its batch may differ from the one in `inputs`.

        Only a net with `examples`, a typical batch of its one input, is rounded to int8.
        """
        part = network.between(inputs, outputs)
        if self.precision == "int8" and examples:
            run = _module(self.name, "int8").load(self, part, outputs, examples)
        else:
            run = _module(self.name, "inference").load(self, part, outputs)
        import_module("pysenti.formats.blobs").release_mapped_weights()  # `--help` imports no NumPy
        return run

    def train(self, job: Job, monitor: Monitor) -> None:
        monitor.log(f"Training on {self.name} in {self.precision}")
        _module(self.name, "training").train(self, job, monitor)

    def test(self, network: Network, iterations: int) -> None:
        """Log the mean of each output, as `caffe test` does."""
        _module(self.name, "measuring").test(self, network, iterations)

    def benchmark(self, network: Network, phase: int, iterations: int) -> None:
        """Log the time of forward and backward passes, as `caffe time` does."""
        _module(self.name, "measuring").benchmark(self, network, phase, iterations)

    def version(self) -> str:
        return _module(self.name, "devices").version()

    def own_gpu(self) -> int | None:
        """The GPU of this process: under torchrun, each worker of a machine takes the next one."""
        return self.gpus[int(os.environ.get("LOCAL_RANK", 0)) % len(self.gpus)] if self.gpus else None


def choose_engine(
    engine: str | None = None,
    gpu: str | int | None = None,
    precision: str = "auto",
    results: str = "",
) -> Engine:
    """Caffe where it is installed and can do what is asked, and otherwise torch.

    For `results` that are "captions" or "classes", `auto` is int8 or fp32; otherwise it is bf16 or fp32.
    """
    if engine not in (None, *ENGINES) or precision not in PRECISIONS:
        raise PysentiError(f"the engine must be one of {ENGINES}, and the precision one of {PRECISIONS}")
    if precision == "int8" and not results:
        raise PysentiError("int8 is for captions and labels; this takes fp32 or bf16")
    wants_gpu = gpu not in (None, "")
    if engine is None:
        caffe_can = is_installed("caffe") and precision in ("auto", "fp32")
        if caffe_can and wants_gpu:
            caffe_can = bool(_module("caffe", "devices").gpu_count())
        engine = "caffe" if caffe_can else "torch"
    if not is_installed(engine):
        raise PysentiError(f"this needs the {engine} engine, which this Python lacks; see `pysenti doctor`")
    devices = _module(engine, "devices")
    gpus = _gpu_ids(str(gpu), devices.gpu_count(), engine) if wants_gpu else ()
    return Engine(engine, gpus, devices.settle_precision(precision, gpus, results))


def is_installed(name: str) -> bool:
    """A mere folder called caffe, such as a checkout beside a script, imports too but has no location."""
    found = find_spec(name)
    return bool(found and found.has_location) or (name == "caffe" and bool(os.environ.get("CAFFE_ROOT")))


def _gpu_ids(text: str, count: int, engine: str) -> tuple[int, ...]:
    if not count:
        raise PysentiError(f"a GPU was asked for, but the {engine} engine finds none")
    ids = (
        range(count)
        if text == "all"
        else [int(part) if part.strip().isdigit() else -1 for part in text.split(",")]
    )
    if not set(ids) <= set(range(count)):
        raise PysentiError(f"GPUs are 'all' or ids from 0 to {count - 1} with commas between, not '{text}'")
    return tuple(ids)


def _module(engine: str, part: str) -> ModuleType:
    return import_module(f"{__name__}.{engine}.{part}")
