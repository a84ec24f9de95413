"""Features as a .npy file, with the list of its rows' photos beside it."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Iterable, Sequence, Tuple

import numpy as np

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import exclusive, files_fingerprint, fingerprint, remove, sibling, staged, write_text
from pysenti.base.progress import note
from pysenti.base.workers import Workers, worker_group
from pysenti.encoders.cache import fill_chunks, fits_on_disk, plan_chunks, report_unreadable
from pysenti.encoders.encoder import FEATURE_BLOB, Cnn, Encoder
from pysenti.engines import Engine
from pysenti.formats.schema import copied
from pysenti.photos.decoding import is_readable

FeatureBatches = Iterable[Tuple[Sequence[str], np.ndarray]]  # photos, and a row for each
FLAT_BLOB = "flat features"


def feature_encoder(cnns: Sequence[Cnn], blob: str | None, engine: Engine) -> Encoder:
    """To the CNNs' blobs side by side. Those that differ in name or in extent are first made flat."""
    blobs = [blob or _default_blob(cnn) for cnn in cnns]
    shapes = [cnn.shape(name) for cnn, name in zip(cnns, blobs)]
    if (blob or set(blobs) == {FEATURE_BLOB}) and len({shape[1:] for shape in shapes}) == 1:
        return Encoder(cnns, blobs[0], engine)
    note("Columns: " + ", then ".join(f"{prod(shape):,} of {name}" for name, shape in zip(blobs, shapes)))
    return Encoder([_flattened(cnn, name) for cnn, name in zip(cnns, blobs)], FLAT_BLOB, engine)


def _default_blob(cnn: Cnn) -> str:
    """fc7, or else what the last layer with weights reads."""
    layers = cnn.network.net.layer
    if any(FEATURE_BLOB in layer.top for layer in layers):
        return FEATURE_BLOB
    inputs = [layer.bottom[0] for layer in layers if layer.name in cnn.network.weights]
    return inputs[-1] if inputs else FEATURE_BLOB


def _flattened(cnn: Cnn, blob: str) -> Cnn:
    net = copied(cnn.network.net)
    net.layer.add(name=FLAT_BLOB, type="Flatten", bottom=[blob], top=[FLAT_BLOB])
    return replace(cnn, network=replace(cnn.network, net=net))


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
        file.flush()
        with staged(rows_path(path)) as rows_draft:
            rows_draft.write_text("".join(f"{photo}\n" for photo in photos), "utf-8", "surrogateescape")
            path.unlink(missing_ok=True)  # a stop must not leave old features beside the new list


def read_features(path: Path) -> tuple[list[str], np.ndarray]:
    photos = rows_path(path).read_text("utf-8", "surrogateescape").split("\n")[:-1]
    return photos, np.load(path, mmap_mode="r")


def extract_features(encoder: Encoder, photos: Sequence[str], path: Path, overwrite: bool = False) -> int:
    """Write the photos' features, resuming any earlier try. Returns the number of unreadable photos."""
    with exclusive(path) if Workers.current().leads else nullcontext():
        return _extract(encoder, photos, path, overwrite)


def _extract(encoder: Encoder, photos: Sequence[str], path: Path, overwrite: bool) -> int:
    work, record = sibling(path, "chunks"), sibling(path, "job")
    chunks = plan_chunks(encoder, photos, work)
    joining = work / fingerprint([chunk.path.name for chunk in chunks])  # there until the record is written

    def job() -> str:
        return fingerprint(
            photos, [chunk.path.name for chunk in chunks], files_fingerprint([path, rows_path(path)])
        )

    if path.exists() and not overwrite and not joining.exists():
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
        fill_chunks(encoder, chunks)
        workers.barrier()
        if not workers.leads:
            return 0
        unreadable = report_unreadable(chunks)
        if unreadable == len(photos):
            remove(work)
            raise PysentiError("none of the photos could be read")
        joining.touch()
        write_features(path, (chunk.read() for chunk in chunks))
        write_text(record, job())
        remove(work.rename(sibling(path, "draft0")))  # which the next command clears, if this one is killed
    return unreadable
