"""Visual sentiment on Caffe's files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pysenti.base.errors import PysentiError

if TYPE_CHECKING:
    from pysenti.analysis.api import compare_groups, describe, features, search
    from pysenti.analysis.detector import Detector
    from pysenti.captioning.captioner import Captioner

__version__ = "0.3.1"
__all__ = ["Captioner", "Detector", "PysentiError", "compare_groups", "describe", "features", "search"]
_MODULES = {
    "Captioner": "pysenti.captioning.captioner",
    "Detector": "pysenti.analysis.detector",
    **dict.fromkeys(["compare_groups", "describe", "features", "search"], "pysenti.analysis.api"),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `pysenti --help` loads no library."""
    if name not in _MODULES:
        raise AttributeError(f"module 'pysenti' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)
