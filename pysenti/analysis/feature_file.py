"""Features as a .npy file, with the list of its rows' photos beside it."""

from __future__ import annotations

import json
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Iterable, Sequence, Tuple

import numpy as np

from pysenti.analysis import old_outputs
from pysenti.analysis.rows import valid_text
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import (
    claim,
    content_id,
    contents_fingerprint,
    exclusive,
    fingerprint,
    is_ours,
    remove,
    sibling,
    staged,
    sync,
    write_json,
    write_text,
)
from pysenti.base.progress import note
from pysenti.base.workers import Workers, worker_group
from pysenti.encoders.cache import Chunk, fill_chunks, fits_on_disk, plan_chunks, report_unreadable
from pysenti.encoders.encoder import Encoder
from pysenti.photos.decoding import is_readable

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
        file.flush()
        sync(draft)
        with staged(rows_path(path)) as rows_draft:
            rows_draft.write_bytes(_listed(photos).encode())
            path.unlink(missing_ok=True)  # a stop must not leave old features beside the new list


def read_features(path: Path) -> tuple[list[str], np.ndarray]:
    lines = rows_path(path).read_text("utf-8", "surrogateescape").split("\n")[:-1]
    return list(map(_name, lines)), np.load(path, mmap_mode="r")


def _listed(photos: Iterable[str]) -> str:
    """A name that is not one line of UTF-8 is written as a JSON string."""

    def is_plain(name: str) -> bool:
        return [name] == name.splitlines() and name == valid_text(name) and not name.startswith('"')

    return "".join(f"{photo if is_plain(photo) else json.dumps(photo)}\n" for photo in photos)


def _name(line: str) -> str:
    with suppress(ValueError):
        if line.startswith('"'):
            return json.loads(line)
    return line


def extract_features(encoder: Encoder, photos: Sequence[str], path: Path, overwrite: bool = False) -> int:
    """Write the photos' features, resuming any earlier try. Returns the number of unreadable photos."""
    with exclusive(path) if Workers.current().leads else nullcontext():
        return _extract(encoder, photos, path, overwrite)


def _extract(encoder: Encoder, photos: Sequence[str], path: Path, overwrite: bool) -> int:
    work = sibling(path, "chunks")
    chunks = _chunks(encoder, photos, work)
    joining = work / fingerprint([chunk.path.name for chunk in chunks])  # there until the record is written
    skipped = None if overwrite else _skipped_before(encoder, photos, path)
    claim(path, rows_path(path), overwrite=overwrite or skipped is not None or joining.exists())
    if skipped is None and path.exists() and not overwrite and not joining.exists():
        raise PysentiError(
            f"{path}: it exists, from other photos or settings; name another or add --overwrite"
        )
    if skipped is not None and not any(is_readable(photos[index]) for index in skipped):
        if Workers.current().leads:
            _record(encoder, photos, skipped, path)
        names = [photos[index] for index in skipped]
        note(f"{path} is up to date" + f", but for the unreadable {some_of(names)}" * bool(names))
        return len(skipped)
    if not fits_on_disk(encoder, chunks, copies=1):
        raise PysentiError(f"{path}: the disk has no room for the features of {len(photos):,} photos")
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
        shape = encoder.shape if encoder.blob else (encoder.size,)
        write_features(path, ((names, rows.reshape(-1, *shape)) for names, rows in map(Chunk.read, chunks)))
        _record(encoder, photos, _unlisted(photos, path), path)
        remove(work.rename(sibling(path, "draft0")))  # which the next command clears, if this one is killed
    return unreadable


def _chunks(encoder: Encoder, photos: Sequence[str], work: Path) -> list[Chunk]:
    """Those that a job of version 0.2 has finished keep their names."""
    chunks = plan_chunks(encoder, photos, work)
    old = old_outputs.chunk_names(encoder, [chunk.photos for chunk in chunks]) if work.exists() else []
    kept = [
        replace(chunk, path=work / name) if (work / name).exists() else chunk
        for chunk, name in zip(chunks, old)
    ]
    return kept or chunks


def _with_rows(photos: Sequence[str], skipped: Sequence[int]) -> list[str]:
    left_out = set(skipped)
    return [photo for index, photo in enumerate(photos) if index not in left_out]


def _job(encoder: Encoder, photos: Sequence[str], skipped: Sequence[int], path: Path) -> str:
    contents = contents_fingerprint(_with_rows(photos, skipped))
    return fingerprint(encoder.identity, len(photos), contents, content_id(path))


def _record(encoder: Encoder, photos: Sequence[str], skipped: Sequence[int], path: Path) -> None:
    """The list names the photos as this command did: they may have been moved since their rows were made."""
    write_text(rows_path(path), _listed(_with_rows(photos, skipped)))
    write_json(sibling(path, "job"), {"job": _job(encoder, photos, skipped, path), "skipped": skipped})


def _skipped_before(encoder: Encoder, photos: Sequence[str], path: Path) -> list[int] | None:
    """If the files are those of this same job, the indices of its unreadable photos."""
    if not path.exists():
        return None
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        record = json.loads(sibling(path, "job").read_bytes())
        is_same = record["job"] == _job(encoder, photos, record["skipped"], path)
        return (
            record["skipped"]
            if is_same and (is_ours(rows_path(path)) or not rows_path(path).exists())
            else None
        )
    is_old = old_outputs.is_features_job(path, rows_path(path), encoder, photos)
    return _unlisted(photos, path) if is_old else None


def _unlisted(photos: Sequence[str], path: Path) -> list[int]:
    listed = set(read_features(path)[0])
    return [index for index, photo in enumerate(photos) if photo not in listed]
