"""Captions kept beside the features. Searching for a sentence takes half as long as encoding its photo."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Callable

import numpy as np
from xxhash import xxh3_128_digest

from pysenti.base.files import cache_table, contents_fingerprint, fingerprint
from pysenti.captioning.captioner import Captioner
from pysenti.encoders.row_store import stores_folder

CREATE_TABLE = "CREATE TABLE IF NOT EXISTS captions (key BLOB PRIMARY KEY, result TEXT) WITHOUT ROWID"
# Their rules and word lists decide a caption as much as the model does, so an upgrade must renew the cache.
PACKAGES = [Path(__file__).parent.with_name(name) for name in ("captioning", "detection")]


def cached_captions(captioner: Captioner) -> Callable[[np.ndarray], list[dict]]:
    """As `captioner.describe` with its defaults, but a row that it has seen before is only looked up."""
    files = (path for folder in PACKAGES for path in folder.rglob("*.*") if path.suffix != ".pyc")
    rules = contents_fingerprint(sorted(files))
    settings = fingerprint(captioner.fingerprint(), captioner.engine.numerics, rules).encode()
    path = str(stores_folder().absolute() / "captions.sqlite")

    def describe(rows: np.ndarray) -> list[dict]:
        keys, known = [xxh3_128_digest(settings + row.tobytes()) for row in rows], {}
        with cache_table(path, CREATE_TABLE) as table:
            if table:
                marks = ",".join("?" * len(keys))
                known = dict(table.execute(f"SELECT * FROM captions WHERE key IN ({marks})", keys))
        if missing := {key: place for place, key in enumerate(keys) if key not in known}:
            learned = dict(zip(missing, map(json.dumps, captioner.describe(rows[list(missing.values())]))))
            with cache_table(path, CREATE_TABLE) as table:
                if table:
                    table.executemany("REPLACE INTO captions VALUES (?, ?)", learned.items())
            known.update(learned)
        return [json.loads(known[key]) for key in keys]

    return describe
