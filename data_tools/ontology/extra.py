"""The libraries of the `ontology` extra, which a plain install lacks."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from pysenti.base.errors import PysentiError


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise PysentiError(
            f"this needs {error.name}, which comes with the ontology extra. In pysenti's checkout, "
            "on Python 3.10 or later, run: pip install '.[ontology]'"
        ) from None
