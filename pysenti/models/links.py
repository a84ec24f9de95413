"""Models come from strangers, whose links could make us print or copy any of the user's files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable

from pysenti.base.errors import PysentiError


def refuse_outside_links(folder: Path, files: Iterable[Path]) -> None:
    """Each file must really lie in the folder or, if that is in Hugging Face's cache, among its blobs."""
    folder = folder.resolve()
    homes = {folder}
    for snapshots in folder.parents:
        if snapshots.name == "snapshots" and snapshots.parent.name.startswith("models--"):
            homes |= {snapshots.parent / "blobs", snapshots.parent.parent / "blobs"}
    for file in files:
        real = Path(os.path.realpath(file))
        if homes.isdisjoint([real, *real.parents]):
            raise PysentiError(
                f"{file}: a link that leads out of the model's folder. If you trust it, put a copy there"
            )
