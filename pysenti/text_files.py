"""Reading text and JSON as users save them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from pysenti.errors import PysentiError

# Left to choose among all encodings, the detector reads Western text as Central European.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    match = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best()
    if match is None:
        raise PysentiError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    return str(match)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise PysentiError(f"{path}: not valid JSON: {error}") from None
