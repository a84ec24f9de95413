"""Features on disk, in chunks named after the photos and the network that made them.

A chunk appears whole, so a stopped job resumes at the first missing one. Processes that share
the folder, on one machine or many, each take the chunks that no other is working on.
"""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

import numpy as np

from pysenti.base.batching import batches
from pysenti.base.files import Busy, contents_fingerprint, exclusive, fingerprint, staged
from pysenti.base.progress import note, progress_bar
from pysenti.encoders.encoder import Encoder
from pysenti.photos.decoding import UnreadablePhoto, is_readable

PHOTOS_PER_CHUNK = 128


@dataclass(frozen=True)
class Chunk:
    path: Path
    photos: list[str]

    def errors(self) -> dict[str, str]:
        """Why each photo that has no row could not be read."""
        with np.load(self.path) as saved:
            return {photo: cause for photo, cause in zip(self.photos, saved["causes"].tolist()) if cause}

    def is_done(self) -> bool:
        """A photo that failed may open now, after a chmod or with its drive mounted again."""
        return self.path.exists() and not any(map(is_readable, self.errors()))

    def read(self) -> tuple[list[str], np.ndarray]:
        """The readable photos and their rows."""
        with np.load(self.path) as saved:
            return [photo for photo, cause in zip(self.photos, saved["causes"]) if not cause], saved["rows"]


def plan_chunks(encoder: Encoder, photos: Sequence[str], folder: Path) -> list[Chunk]:
    return [
        Chunk(folder / f"{fingerprint(encoder.identity, contents_fingerprint(part))[:32]}.npz", part)
        for part in batches(photos, PHOTOS_PER_CHUNK)
    ]


def fill_chunks(encoder: Encoder, chunks: Sequence[Chunk]) -> None:
    missing = [chunk for chunk in chunks if not chunk.is_done()]
    total = sum(len(chunk.photos) for chunk in chunks)
    done = total - sum(len(chunk.photos) for chunk in missing)
    with progress_bar("Features", total, "photos", done) as bar:

        def counted(chunk: Chunk) -> Iterator[np.ndarray | UnreadablePhoto]:
            for outcome in encoder.encode(chunk.photos):
                bar.update()
                yield outcome

        for wait in (False, True):  # the second round takes over from any process that has died
            for chunk in missing:
                try:
                    with exclusive(chunk.path, wait):
                        if not chunk.is_done():
                            _save(chunk.path, list(counted(chunk)))
                except Busy:
                    bar.update(len(chunk.photos))


def fits_on_disk(encoder: Encoder, chunks: Sequence[Chunk], copies: int = 0, besides: int = 0) -> bool:
    """Whether the missing chunks fit, with that many copies of all rows and that many other bytes."""
    rows = sum(len(chunk.photos) * (copies + (not chunk.path.exists())) for chunk in chunks)
    folder = next(parent for parent in chunks[0].path.absolute().parents if parent.exists())
    return 4 * rows * encoder.size + besides < 0.95 * shutil.disk_usage(folder).free


def report_unreadable(chunks: Sequence[Chunk]) -> int:
    errors = [f"{photo}: {cause}" for chunk in chunks for photo, cause in chunk.errors().items()]
    for error in errors:
        note(f"Skipped {error}")
    return len(errors)


def _save(path: Path, outcomes: list[np.ndarray | UnreadablePhoto]) -> None:
    rows = [outcome for outcome in outcomes if not isinstance(outcome, UnreadablePhoto)]
    causes = [outcome.cause if isinstance(outcome, UnreadablePhoto) else "" for outcome in outcomes]
    with staged(path) as draft, draft.open("wb") as file:
        np.savez(file, rows=np.array(rows, np.float32), causes=np.array(causes))
