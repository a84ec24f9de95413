"""The pools folder: a folder of lists for each pool, and pools.json."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Iterable, Mapping

from data_tools.out_folder import CLASS_LISTS, claim_in
from pysenti.base.errors import PysentiError
from pysenti.base.files import LEDGER, write_json
from pysenti.base.progress import note
from pysenti.base.text_files import read_json
from pysenti.experiments.label_lists import LabelledPhotos

FORMAT = 1
POOLS = ("hybrid", "tag")
RECORD = "pools.json"
ADVICE = "name another OUT or add --overwrite"
UNFINISHED = ".unfinished"  # marks the lists of a run that was killed before its record


def claim_pools(out: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse to replace anything that this command did not write."""
    if not overwrite:
        _require_pools_folder(out)
    names = [RECORD, *(f"{pool}/{name}" for pool in POOLS for name in CLASS_LISTS)]
    claim_in(out, names, inputs, overwrite, is_marked=True)


def _require_pools_folder(out: Path) -> None:
    if (out / RECORD).exists():
        record = read_json(out / RECORD)
        if not isinstance(record, dict) or record.get("format") != FORMAT or "pools" not in record:
            raise PysentiError(f"{out / RECORD}: not a record of pools in format {FORMAT}; {ADVICE}")
    elif not (out / UNFINISHED).exists():
        for pool in POOLS:
            if os.path.lexists(out / pool) and not ((out / pool).is_dir() and not os.listdir(out / pool)):
                raise PysentiError(f"{out}: it has {pool!r} but is not a pools folder; {ADVICE}")


def write_pools(out: Path, pools: Mapping[str, LabelledPhotos], record: dict) -> None:
    out.mkdir(exist_ok=True)
    (out / UNFINISHED).touch()
    for pool in POOLS:
        if pool in pools:
            pools[pool].write(out / pool)
        elif (out / pool).is_dir():
            for name in (*CLASS_LISTS, LEDGER):
                (out / pool / name).unlink(missing_ok=True)
            with suppress(OSError):
                (out / pool).rmdir()
            if (out / pool).exists():
                note(f"{out / pool}: its lists are removed; it stays because it holds other files.")
    write_json(out / RECORD, {"format": FORMAT, **record})
    (out / UNFINISHED).unlink()
