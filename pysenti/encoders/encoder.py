"""Photos to rows of features, through one CNN or several side by side."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import tee
from math import prod
from typing import Callable, Iterable, Iterator, Sequence

import numpy as np
from xxhash import xxh3_128

from pysenti.base.batching import batches, computed_ahead
from pysenti.base.errors import PysentiError
from pysenti.base.files import content_ids, fingerprint
from pysenti.base.progress import note, progress_bar
from pysenti.encoders.cnn import Cnn, Transform
from pysenti.encoders.row_store import RowStore
from pysenti.engines import Engine
from pysenti.formats.shapes import Shape
from pysenti.photos.decoding import Photo, UnreadablePhoto, load_ahead, path_of, preprocess_for

PIXELS_VERSION = 1  # raised when decoding or resizing changes, so that no older row is used
BATCH = 32  # photos


@dataclass(frozen=True, eq=False)
class Encoder:
    cnns: Sequence[Cnn]
    blob: str | None  # None for each CNN's own features
    engine: Engine

    def __post_init__(self) -> None:
        engines = {self.engine.for_network(cnn.network) for cnn in self.cnns}
        if len(engines) == 1:
            object.__setattr__(self, "engine", engines.pop())

    @classmethod
    def shared_by(cls, cnns: Sequence[Cnn], blob: str | None, engine: Engine) -> tuple[Encoder, list[slice]]:
        """An encoder that runs equal CNNs once, and where in its flat rows each CNN's blob lies."""
        keys = [cnn.identity(blob or cnn.blob, xxh3_128) for cnn in cnns] if len(cnns) > 1 else [""]
        distinct = dict(zip(keys, cnns))
        ends = np.cumsum([0, *(prod(cnn.shape(blob or cnn.blob)) for cnn in distinct.values())])
        columns = dict(zip(distinct, map(slice, ends, ends[1:])))
        return cls(list(distinct.values()), blob, engine), [columns[key] for key in keys]

    @cached_property
    def blobs(self) -> list[str]:
        return [self.blob or cnn.blob for cnn in self.cnns]

    @cached_property
    def identity(self) -> str:
        """Equal for two encoders that give the same rows."""
        return fingerprint(list(map(Cnn.identity, self.cnns, self.blobs)), *self.engine.numerics)

    @cached_property
    def quick_identity(self) -> str:
        """As `identity`, by a hash that takes a tenth of the time."""
        networks = [cnn.identity(blob, xxh3_128) for cnn, blob in zip(self.cnns, self.blobs)]
        return fingerprint(PIXELS_VERSION, networks, *self.engine.numerics)[:32]

    @cached_property
    def shape(self) -> Shape:
        """Of a row. Blobs are joined along their channels or, if they differ in extent, made flat."""
        shapes = list(map(Cnn.shape, self.cnns, self.blobs))
        if len({shape[1:] for shape in shapes}) > 1:
            return (sum(map(prod, shapes)),)
        return (sum(shape[0] for shape in shapes), *shapes[0][1:]) if shapes[0] else (len(shapes),)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def batch_size(self) -> int:
        return 2 * BATCH if self.engine.gpus else BATCH

    def encode(self, photos: Iterable[Photo]) -> Iterator[np.ndarray | UnreadablePhoto]:
        """A row for each photo, in order, or its error."""
        views = [cnn.preprocessing for cnn in self._viewers]

        def encoded(batch: list) -> list[np.ndarray | UnreadablePhoto]:
            readable = [outcome for _, outcome in batch if not isinstance(outcome, UnreadablePhoto)]
            rows = iter(self._forward([np.stack(view) for view in zip(*readable)]) if readable else [])
            return [outcome if isinstance(outcome, UnreadablePhoto) else next(rows) for _, outcome in batch]

        loaded = load_ahead(partial(preprocess_for, views), photos, ahead=self.batch_size)
        # The caller's Python keeps only one core busy, so the next batch is encoded meanwhile.
        for rows in computed_ahead(encoded, batches(loaded, self.batch_size), threads=1, ahead=1):
            yield from rows

    def cached(self, photos: Iterable[Photo]) -> Iterator[np.ndarray | UnreadablePhoto]:
        """As `encode`, but a file whose content has been encoded before is not decoded again."""
        with RowStore.open(self.quick_identity) as store:
            looked_up, ahead = tee(
                (photo, key, bool(key and key in store)) for photo, key in _with_keys(photos)
            )
            fresh = self.encode(photo for photo, _, is_stored in ahead if not is_stored)
            for batch in batches(looked_up, BATCH):
                rows, new = [], {}
                for _, key, is_stored in batch:
                    rows.append(store.get(key).reshape(self.shape) if is_stored else next(fresh))
                    if key and not is_stored and not isinstance(rows[-1], UnreadablePhoto):
                        new[key] = rows[-1]
                store.put(new)
                yield from rows

    def readable(self, photos: Sequence[Photo], title: str = "Features") -> Iterator[tuple[int, np.ndarray]]:
        """Each readable photo's index and cached row, with a progress bar. The others are named."""
        with progress_bar(title, len(photos), "photos") as bar:
            for index, row in enumerate(self.cached(photos)):
                bar.update()
                if isinstance(row, UnreadablePhoto):
                    note(f"Skipped {row}")
                else:
                    yield index, row

    def results(
        self,
        photos: Iterable[Photo],
        describe: Callable[[np.ndarray], list[dict]],
        load_heads: Callable[[], object] = object,
    ) -> Iterator[dict]:
        """For each photo, `image` and either what `describe` makes of its row or `error`.

        `load_heads` prepares `describe` on another core, while the CNN loads.
        """
        names, photos = tee(photos)
        # Class scores, unlike features, are not worth keeping.
        encoded = self.encode(photos) if self.blob else self.cached(photos)
        with ThreadPoolExecutor(1) as thread:
            heads = thread.submit(load_heads)
            for batch in batches(zip(names, encoded), self.batch_size):
                heads.result()
                rows = [row for _, row in batch if not isinstance(row, UnreadablePhoto)]
                described = iter(describe(np.stack(rows)) if rows else [])
                for photo, row in batch:
                    rest = {"error": row.cause} if isinstance(row, UnreadablePhoto) else next(described)
                    yield {"image": path_of(photo), **rest}

    def trunk(self) -> Encoder | None:
        """The frozen layers that all the CNNs have in common, if there are any."""
        first, trunk = self.cnns[0], self.cnns[0].frozen_blob
        if set(self.blobs) == {trunk} or not all(
            cnn.leads_through(trunk, blob) for cnn, blob in zip(self.cnns, self.blobs)
        ):
            return None
        is_shared = len(self.cnns) == 1 or len({cnn.identity(trunk) for cnn in self.cnns}) == 1
        return Encoder([first], trunk, self.engine) if is_shared else None

    def from_trunk(self) -> Transform:
        """From a batch of the trunk's rows to a batch of this encoder's."""
        trunk = self.cnns[0].frozen_blob
        heads = [cnn.part(self.engine, blob, start=trunk) for cnn, blob in zip(self.cnns, self.blobs)]
        return lambda rows: self._joined([head(rows) for head in heads])

    @cached_property
    def _viewers(self) -> Sequence[Cnn]:
        """The CNNs that get the photo: only the first, if they share a trunk."""
        return self.cnns[:1] if len(self.cnns) > 1 and self.trunk() else self.cnns

    @cached_property
    def _transforms(self) -> list[Transform]:
        if len(self._viewers) == len(self.cnns):
            return [cnn.part(self.engine, blob) for cnn, blob in zip(self.cnns, self.blobs)]
        trunk, heads = self.cnns[0].part(self.engine, self.cnns[0].frozen_blob), self.from_trunk()
        return [lambda batch: heads(trunk(batch))]

    def _forward(self, views: list[np.ndarray]) -> np.ndarray:
        rows = self._joined([transform(view) for transform, view in zip(self._transforms, views)])
        if not np.isfinite(rows).all():
            raise PysentiError(f"the net's {' or '.join(self.blobs)} is not a number; check its weights")
        return rows

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.hstack([part.reshape(len(part), -1) for part in parts]).reshape(-1, *self.shape)


def _with_keys(photos: Iterable[Photo]) -> Iterator[tuple[Photo, bytes]]:
    """The key is empty for a photo in memory, and for a file that cannot be read."""
    for batch in batches(photos, 4 * BATCH):
        files = {place: path for place, path in enumerate(map(path_of, batch)) if path}
        identities = dict(zip(files, content_ids(files.values())))
        yield from ((photo, bytes.fromhex(identities.get(place) or "")) for place, photo in enumerate(batch))
