"""The two engines, behind two calls: run a net from named inputs to named outputs, and train a solver."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Callable, Dict, Mapping, Sequence

from pysenti.base.errors import PysentiError, some_of

if TYPE_CHECKING:
    import numpy as np

    from pysenti.formats.network import Network
    from pysenti.training.job import Job
    from pysenti.training.monitor import Monitor

Runner = Callable[[Mapping[str, "np.ndarray"]], Dict[str, "np.ndarray"]]

ENGINES = ("caffe", "torch")
PRECISIONS = ("auto", "fp32", "bf16", "int8")
CALIBRATIONS = {"CLIP ResNet-50": "clip_resnet50.npz"}  # for int8, by a net's name


@dataclass(frozen=True)
class Engine:
    """Get one from `choose_engine`."""

    name: str
    gpus: tuple[int, ...]
    precision: str  # never "auto"
    uses_openvino: bool = False  # for the inference that it can do
    prefers_int8: bool = False  # for the CNNs that `for_network` picks

    @property
    def numerics(self) -> tuple[str, str]:
        """What a cached result depends on."""
        return self.name, self.precision

    @property
    def float_precision(self) -> str:
        """That of what an int8 engine does not round."""
        is_int8 = self.precision == "int8"
        return _module(self.name, "devices").choose_precision("auto", ()) if is_int8 else self.precision

    def for_network(self, network: Network) -> Engine:
        """The engine for a CNN. A residual net bears int8 only with a shipped calibration and all 8 bits."""
        if not self.prefers_int8:
            return self
        is_plain = not any(layer.type == "Eltwise" for layer in network.net.layer)
        suits = is_plain or (shipped_calibration(network) and _module(self.name, "devices").has_vnni())
        return replace(self, precision="int8") if suits else self

    def load(
        self,
        network: Network,
        inputs: Mapping[str, Sequence[int]],
        outputs: Sequence[str],
        examples: Callable[[], np.ndarray] | None = None,
    ) -> Runner:
        """A function from the inputs to the outputs. Its batch may differ from the one in `inputs`.

        A row's result is the same to the bit in any batch, unless the net itself mixes rows.
        Only a net with `examples`, a typical batch of its one input, is rounded to int8.
        """
        from pysenti.engines.loading import load  # `--help` imports no NumPy
        from pysenti.formats.blobs import release_mapped_weights

        run = load(self, network.between(inputs, outputs), outputs, examples)
        release_mapped_weights()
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

    `auto` is bf16 or fp32. For `results` that are "captions" or "classes", `for_network` may make it int8.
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
    gpus = _gpu_ids(str(gpu), devices.usable_gpus(), engine) if wants_gpu else ()
    chosen = devices.choose_precision(precision, gpus)
    uses_openvino = engine == "torch" and not gpus and devices.openvino_computes(chosen)
    prefers_int8 = uses_openvino and precision == "auto" and devices.int8_suits(results)
    return Engine(engine, gpus, chosen, uses_openvino, prefers_int8)


def shipped_calibration(network: Network) -> Path | None:
    name = CALIBRATIONS.get(network.net.name)
    return Path(__file__).parent.with_name("shipped") / "calibration" / name if name else None


def is_installed(name: str) -> bool:
    """A mere folder called caffe, such as a checkout beside a script, imports too but has no location."""
    found = find_spec(name)
    return bool(found and found.has_location) or (name == "caffe" and bool(os.environ.get("CAFFE_ROOT")))


def _gpu_ids(text: str, usable: list[int], engine: str) -> tuple[int, ...]:
    if not usable:
        raise PysentiError(
            f"a GPU was asked for, but the {engine} engine finds none that it can use. "
            "If there is one, its driver or its age does not suit the installed build"
        )
    ids = (
        usable
        if text == "all"
        else [int(part) if part.strip().isdecimal() else -1 for part in text.split(",")]
    )
    if not set(ids) <= set(usable):
        raise PysentiError(
            f"GPUs are 'all' or usable ids ({some_of(usable, 16)}) with commas between, not '{text}'"
        )
    return tuple(ids)


def _module(engine: str, part: str) -> ModuleType:
    return import_module(f"{__name__}.{engine}.{part}")
