"""An experiment's features, from a cache of pool5 that every run on the same photos shares.

Networks fine-tuned from fc6 keep their convolutions, so the photos go through those once for all of them.
"""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, Sequence

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.encoders.cache import fill_chunks, fits_on_disk, plan_chunks, report_unreadable
from pysenti.encoders.cnn import Cnn
from pysenti.encoders.encoder import Encoder
from pysenti.engines import Engine


def cached_features(
    cnns: Sequence[Cnn], blob: str | None, photos: Sequence[str], engine: Engine, cache: Path
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Batches of the readable photos with the CNNs' blobs side by side. The others are named and skipped."""
    if not photos:
        return
    encoder, heads = Encoder(cnns, blob, engine), None
    trunk = encoder.trunk()
    if trunk and fits_on_disk(trunk, plan_chunks(trunk, photos, cache)):
        encoder, heads = trunk, encoder.from_trunk()
    chunks = plan_chunks(encoder, photos, cache)
    if not fits_on_disk(encoder, chunks):
        raise PysentiError(f"{cache}: the disk has no room for the features of {len(photos):,} photos")
    fill_chunks(encoder, chunks)
    if report_unreadable(chunks) == len(photos):
        raise PysentiError(f"none of {len(photos):,} photos could be read")
    for names, rows in (chunk.read() for chunk in chunks):
        if names:
            yield names, heads(rows) if heads else rows
