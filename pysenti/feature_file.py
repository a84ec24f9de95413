"""Features as a .npy file, with the list of its rows' photos beside it."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Sequence, Tuple

import numpy as np

from pysenti.cnn import Encoder
from pysenti.errors import PysentiError, some_of
from pysenti.feature_cache import fill_chunks, fits_on_disk, plan_chunks, report_unreadable
from pysenti.files import exclusive, files_fingerprint, fingerprint, remove, sibling, staged, write_text
from pysenti.images import is_readable
from pysenti.progress import note
from pysenti.workers import worker_group

FeatureBatches = Iterable[Tuple[Sequence[str], np.ndarray]]  # photos, and a row for each


def rows_path(path: Path) -> Path:
    return path.with_suffix(".rows.txt")


def write_features(path: Path, batches: FeatureBatches) -> None:
    photos: list[str] = []
    header = {"descr": "<f4", "fortran_order": False, "shape": (0, 0)}
    with staged(path) as draft, draft.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)  # padded, so the true one fits in its place
        for names, rows in batches:
            if names:
                photos += names
                header["shape"] = (len(photos), *rows.shape[1:])
                file.write(rows.astype("<f4", copy=False).tobytes())
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
        write_text(rows_path(path), "".join(f"{photo}\n" for photo in photos))


def read_features(path: Path) -> tuple[list[str], np.ndarray]:
    photos = rows_path(path).read_text("utf-8", "surrogateescape").split("\n")[:-1]
    return photos, np.load(path, mmap_mode="r")


def extract_features(encoder: Encoder, photos: Sequence[str], path: Path, overwrite: bool = False) -> int:
    """Write the photos' features, resuming any earlier try. Returns the number of unreadable photos."""
    work, record = sibling(path, "chunks"), sibling(path, "job")
    chunks = plan_chunks(encoder, photos, work)

    def job() -> str:
        return fingerprint(
            photos, [chunk.path.name for chunk in chunks], files_fingerprint([path, rows_path(path)])
        )

    if path.exists() and not overwrite:
        if not record.is_file() or record.read_text() != job():
            raise PysentiError(
                f"{path}: it exists, from other photos or settings; name another or add --overwrite"
            )
        skipped = sorted(set(photos).difference(read_features(path)[0]))
        if not any(map(is_readable, skipped)):
            note(f"{path} is up to date" + f", but for the unreadable {some_of(skipped)}" * bool(skipped))
            return len(skipped)
    if not fits_on_disk(encoder, chunks, copies=1):
        raise PysentiError(f"{path}: the disk has no room for {encoder.blob} of {len(photos):,} photos")
    with worker_group() as workers:
        if not workers.leads:
            fill_chunks(encoder, chunks)
            workers.barrier()
            return 0
        with exclusive(path):
            fill_chunks(encoder, chunks)
            workers.barrier()
            unreadable = report_unreadable(chunks)
            if unreadable == len(photos):
                remove(work)
                raise PysentiError("none of the photos could be read")
            write_features(path, (chunk.read() for chunk in chunks))
            write_text(record, job())
            remove(work)
    return unreadable
