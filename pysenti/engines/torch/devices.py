"""What the torch engine can run on here, and in which precision. Only GPUs make it import PyTorch."""

from __future__ import annotations

import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from pysenti.base.errors import PysentiError

CPU_INFO = Path("/proc/cpuinfo")
VNNI = {"avx512_vnni", "avx_vnni"}


def usable_gpus() -> list[int]:
    """PyTorch also counts cards whose driver is too old for it, and cards that it has no code for."""
    torch = import_module("torch")
    if not torch.cuda.is_available():
        return [0] if torch.backends.mps.is_available() else []
    targets = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))  # none on ROCm

    def has_code(card: tuple[int, int]) -> bool:
        """Machine code serves the later cards of its own generation, and PTX all later ones."""
        return any(
            (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0])
            for kind, major, minor in targets
        )

    return [
        gpu
        for gpu in range(torch.cuda.device_count())
        if not targets or has_code(torch.cuda.get_device_capability(gpu))
    ]


def gpu_count() -> int:
    return len(usable_gpus())


def choose_precision(precision: str, gpus: tuple[int, ...]) -> str:
    """`auto` is bf16 only where the hardware computes it: emulated, it is slower than fp32."""
    if precision == "int8" and (gpus or not openvino_computes("int8")):
        raise PysentiError("int8 needs OpenVINO and an x86-64 Linux CPU with AVX2, and no GPU")
    if precision != "auto":
        return precision
    if gpus:
        cuda = import_module("torch").cuda
        return (
            "bf16"
            if cuda.is_available() and all(cuda.get_device_capability(gpu)[0] >= 8 for gpu in gpus)
            else "fp32"
        )
    return "bf16" if "avx512_bf16" in cpu_flags() else "fp32"


def openvino_computes(precision: str) -> bool:
    needs = {"bf16": {"avx512_bf16"}, "int8": {"avx2"}}.get(precision, set())
    return bool(find_spec("openvino")) and needs <= cpu_flags()


def int8_suits(results: str) -> bool:
    """Without VNNI the weights have 7 bits, which classifiers bear better than captioners."""
    return openvino_computes("int8") and (results == "classes" or (results == "captions" and has_vnni()))


def has_vnni() -> bool:
    return bool(VNNI & cpu_flags())


def largest_int8_weight() -> int:
    """Without VNNI, two products are summed in 16 bits, which 255 x 127 x 2 would overflow."""
    return 127 if has_vnni() else 63


def version() -> str:
    return import_module("torch").__version__


def cpu_flags() -> set[str]:
    if not CPU_INFO.exists():
        return set()
    with CPU_INFO.open() as lines:  # reading all of it asks each core for its clock rate
        return set(next((line for line in lines if line.startswith("flags")), "").split()[2:])
