"""The files that a data command writes into its OUT folder."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable

from pysenti.base.files import LEDGER, claim

CLASS_LISTS = ("classes.txt", "train.txt", "val.txt", "test.txt")


def claim_in(
    out: Path, names: Iterable[str], inputs: Iterable[str | Path | None], overwrite: bool, is_marked: bool
) -> None:
    """Refuse to replace an input or, unless `overwrite`, a file that the user made or edited.

    Version 0.2 kept no ledger of its outputs. `is_marked` says that the folder bears the command's marks.
    """
    outputs = [out / name for name in names]
    predates_ledger = is_marked and not any(path.with_name(LEDGER).exists() for path in outputs)
    claim(*outputs, inputs=inputs, overwrite=overwrite, recognise=lambda _: predates_ledger)


def starts_with(path: Path, start: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start.encode())) == start.encode()
