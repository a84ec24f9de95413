"""What the Data, ImageData and HDF5Data layers read, checked against their settings."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Iterator, Sequence

import cv2
import numpy as np

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.formats.blobs import read_mean, reading_hdf5
from pysenti.formats.layers.definition import Shape, Shapes, Unimplemented, require
from pysenti.formats.records import check_backend, open_records
from pysenti.formats.schema import Message, enum_name


class Source(ABC):
    path: Path
    batch_size: int
    shuffles = False
    item_shapes: Shapes  # of one item in each top

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, positions: Sequence[int]) -> list[tuple[Any, ...]]:
        """These items, each with a value for each top. Photos are not yet cropped."""

    @abstractmethod
    def scan(self, with_values: bool) -> Iterator[Sequence[Any]]:
        """All items in blocks, each with an array for each top. Without `with_values`, the first is None."""

    def order(self, random: np.random.Generator) -> np.ndarray:
        """Of one pass over the items."""
        return random.permutation(len(self)) if self.shuffles else np.arange(len(self))


class PhotoSource(Source):
    """Items with a label, which go through a transform_param."""

    def _set_up(self, transform: Message, first_shape: Shape, first_name: str) -> None:
        self.first_shape, self.crop = first_shape, transform.crop_size
        self.mean = _mean(transform, first_shape)  # channels x 1 x 1, or a whole item's shape
        self.item_shapes = [(first_shape[0], self.crop, self.crop) if self.crop else first_shape, ()]
        self._check_shape(first_shape, first_name)

    def _check_shape(self, shape: Shape, name: str, remedy: str = "") -> None:
        if self.crop > min(shape[1:]):
            raise PysentiError(f"{name} of shape {shape} is too small for the crop")
        compared = 1 if (self.crop or self.batch_size == 1) and self.mean.shape[1:] == (1, 1) else 3
        if shape[:compared] != self.first_shape[:compared]:
            raise PysentiError(f"{name} and the first differ in shape: {shape}, {self.first_shape}{remedy}")


class DatabaseSource(PhotoSource):
    def __init__(self, layer: Message) -> None:
        self.path, self.batch_size = Path(layer.data_param.source), layer.data_param.batch_size
        backend = enum_name(layer.data_param, "backend")
        if backend == "LEVELDB" and not find_spec("plyvel"):
            check_backend(self.path, backend)
            raise Unimplemented("pysenti reads a LevelDB only with the package plyvel")
        transform = layer.transform_param
        require(not (transform.force_color and transform.force_gray), "it has force_color and force_gray")
        self.records = open_records(self.path, backend)
        self._channels = 3 if transform.force_color else 1 if transform.force_gray else None
        key, record = next(self.records.items())
        shape = self.records.decode(record, self._channels, key)[0].shape
        self._set_up(transform, shape, self.records.name(key))

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def _keys(self) -> list[bytes]:
        return self.records.keys()

    def read(self, positions: Sequence[int]) -> list[tuple[Any, ...]]:
        keys = [self._keys[position] for position in positions]
        return list(map(self._decode, keys, self.records.fetch(keys)))

    def scan(self, with_values: bool) -> Iterator[Sequence[Any]]:
        for block in batches(self.records.items(), self.batch_size if with_values else 256):
            if with_values:
                yield [np.stack(parts) for parts in zip(*(self._decode(*item) for item in block))]
            else:
                yield None, np.array([self.records.parse(record, key).label for key, record in block])

    def _decode(self, key: bytes, record: bytes) -> tuple[np.ndarray, int]:
        values, label = self.records.decode(record, self._channels, key)
        forcing_helps = len(values) != self.first_shape[0] and self.records.parse(record).encoded
        remedy = "; add `force_color: true` to transform_param" if forcing_helps else ""
        self._check_shape(values.shape, self.records.name(key), remedy)
        return values, label


class ImageListSource(PhotoSource):
    def __init__(self, layer: Message) -> None:
        param = self._param = layer.image_data_param
        require(bool(param.new_height) == bool(param.new_width), "it needs both new_height and new_width")
        self.path, self.batch_size, self.shuffles = Path(param.source), param.batch_size, param.shuffle
        self._names, self._labels = _image_list(self.path, self.path.read_bytes())
        require(param.rand_skip <= len(self), f"rand_skip is more than its {len(self)} photos")
        self._set_up(layer.transform_param, self._decode(0).shape, self._name(0))

    def __len__(self) -> int:
        return len(self._names)

    def read(self, positions: Sequence[int]) -> list[tuple[Any, ...]]:
        photos = list(map(self._decode, positions))
        for position, photo in zip(positions, photos):
            self._check_shape(photo.shape, self._name(position), "; set new_height and new_width")
        return list(zip(photos, self._labels[list(positions)]))

    def scan(self, with_values: bool) -> Iterator[Sequence[Any]]:
        for positions in batches(range(len(self)), 256):
            for position in positions:
                self._file(position)
            yield None, self._labels[positions]

    def _name(self, position: int) -> str:
        return f"{self.path}, line {position + 1}: {self._param.root_folder + self._names[position]!r}"

    def _file(self, position: int) -> str:
        file = self._param.root_folder + self._names[position]
        if not os.path.isfile(file):
            raise PysentiError(
                f"{self._name(position)} is not a file. A line is a path, one space and a label"
            )
        return file

    def _decode(self, position: int) -> np.ndarray:
        """With OpenCV's own decoding and resizing, as in Caffe."""
        param, content = self._param, np.fromfile(self._file(position), np.uint8)
        mode = cv2.IMREAD_COLOR if param.is_color else cv2.IMREAD_GRAYSCALE
        pixels = cv2.imdecode(content, mode) if content.size else None
        if pixels is None:
            raise PysentiError(f"{self._name(position)} cannot be decoded")
        if param.new_height:
            pixels = cv2.resize(pixels, (param.new_width, param.new_height))
        return np.atleast_3d(pixels).transpose(2, 0, 1)


@lru_cache(maxsize=4)
def _image_list(path: Path, content: bytes) -> tuple[list[str], np.ndarray]:
    """Caffe reads this file itself, so nothing is forgiven here that it would misread."""
    names, labels = [], []
    for number, line in enumerate(content.splitlines(), 1):
        name, space, label = os.fsdecode(line).rpartition(" ")
        if not line or (space and not re.fullmatch(r"[+-]?\d{1,9}(\.0*)?", label)):
            raise PysentiError(f"{path}, line {number}: Caffe needs a path, one space and a whole number")
        names.append(name if space else label)
        labels.append(int(digits[0]) if (digits := re.match(r"[+-]?\d{1,9}", label)) else 0)
    if not names:
        raise PysentiError(f"{path}: it lists no photos")
    return names, np.array(labels)


class Hdf5Source(Source):
    """Each top is the dataset of that name. As in Caffe, the file in use is held in memory."""

    def __init__(self, layer: Message) -> None:
        param = layer.hdf5_data_param
        require(layer.top and not layer.HasField("transform_param"), "it needs a top, and no transform_param")
        self.path, self.batch_size, self.shuffles = Path(param.source), param.batch_size, param.shuffle
        self._tops, content = list(layer.top), self.path.read_bytes()
        if not content.split() or b"\0" in content:
            raise PysentiError(f"{self.path}: the source must be a text file that lists HDF5 files")
        self._files = [Path(os.fsdecode(name)) for name in content.split()]
        shapes = list(map(self._shapes, self._files))
        self.item_shapes = [shape[1:] for shape in shapes[0]]
        for file, own in zip(self._files, shapes):
            if own != [(own[0][0], *shape) for shape in self.item_shapes]:
                raise PysentiError(
                    f"{file}: its datasets {own} need equal rows, of the shapes {self.item_shapes}"
                )
        self._starts = np.cumsum([0, *(own[0][0] for own in shapes)])
        self._loaded = lru_cache(maxsize=2)(self._load)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def order(self, random: np.random.Generator) -> np.ndarray:
        if not self.shuffles:
            return super().order(random)
        rows = np.split(np.arange(len(self)), self._starts[1:-1])
        return np.concatenate([random.permutation(rows[file]) for file in random.permutation(len(rows))])

    def read(self, positions: Sequence[int]) -> list[tuple[Any, ...]]:
        files = np.searchsorted(self._starts, positions, "right") - 1
        rows = np.asarray(positions) - self._starts[files]
        return [tuple(top[row] for top in self._loaded(file)) for file, row in zip(files, rows)]

    def scan(self, with_values: bool) -> Iterator[Sequence[Any]]:
        for path in self._files:
            with reading_hdf5(path) as file:
                yield [file[top] for top in self._tops]

    def _shapes(self, path: Path) -> Shapes:
        with reading_hdf5(path) as file:
            for top in self._tops:
                item = file.get(top)
                if not getattr(item, "shape", None) or not item.size or item.dtype.kind not in "fiu":
                    raise PysentiError(
                        f"{path}: it has no dataset of numbers '{top}'; it has {', '.join(file)}"
                    )
            return [file[top].shape for top in self._tops]

    def _load(self, number: int) -> list[np.ndarray]:
        with reading_hdf5(self._files[number]) as file:
            return [np.asarray(file[top], np.float32) for top in self._tops]


def open_source(layer: Message) -> Source:
    if layer.type == "Data":
        return DatabaseSource(layer)
    return ImageListSource(layer) if layer.type == "ImageData" else Hdf5Source(layer)


def _mean(transform: Message, shape: Shape) -> np.ndarray:
    require(not (transform.mean_file and transform.mean_value), "it has both mean_file and mean_value")
    if transform.mean_file:
        mean = read_mean(Path(transform.mean_file))
        if mean.shape != shape:
            remedy = "; if the first is a grey photo, add `force_color: true`" * (shape[0] < len(mean))
            raise PysentiError(
                f"{transform.mean_file}: the mean is {mean.shape}, but the records are {shape}{remedy}"
            )
        return mean
    count = len(transform.mean_value)
    remedy = "; if the first record is a grey photo, add `force_color: true`" * (shape[0] < count)
    require(count in (0, 1, shape[0]), f"it has {count} mean values for {shape[0]} channels{remedy}")
    return np.resize(np.array(transform.mean_value or [0], np.float32), (shape[0], 1, 1))
