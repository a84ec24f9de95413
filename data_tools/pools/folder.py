"""The pools folder: a folder of lists for each pool, and pools.json."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Mapping

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_json
from pysenti.base.progress import note
from pysenti.base.text_files import read_json
from pysenti.captioning.dataset import SPLITS
from pysenti.experiments.label_lists import LabelledPhotos

FORMAT = 1
POOLS = ("hybrid", "tag")
RECORD = "pools.json"
CACHE = ".photos.json"
UNFINISHED = ".unfinished"  # marks the lists of a run that was killed before its record


def check_writable(out: Path) -> None:
    """Refuse to replace anything that this command did not write."""
    if (out / RECORD).exists():
        record = read_json(out / RECORD)
        if not isinstance(record, dict) or record.get("format") != FORMAT or "pools" not in record:
            raise PysentiError(f"{out / RECORD}: not a record of pools in format {FORMAT}; name another OUT")
    elif not (out / UNFINISHED).exists():
        for pool in POOLS:
            if os.path.lexists(out / pool) and not ((out / pool).is_dir() and not os.listdir(out / pool)):
                raise PysentiError(f"{out}: it has {pool!r} but is not a pools folder; name another OUT")


def write_pools(out: Path, pools: Mapping[str, LabelledPhotos], record: dict) -> None:
    (out / UNFINISHED).touch()
    for pool in POOLS:
        if pool in pools:
            pools[pool].write(out / pool)
        elif (out / pool).is_dir():
            for name in ("classes", *SPLITS):
                (out / pool / f"{name}.txt").unlink(missing_ok=True)
            with suppress(OSError):
                (out / pool).rmdir()
            if (out / pool).exists():
                note(f"{out / pool}: its lists are removed; it stays because it holds other files.")
    write_json(out / RECORD, {"format": FORMAT, **record})
    (out / UNFINISHED).unlink()
