"""What a Data layer reads: its LMDB, its mean and its crop, checked against one another."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.formats.blobs import read_mean
from pysenti.formats.records import Records, open_records
from pysenti.formats.schema import Message, enum_name


@dataclass(frozen=True)
class DataSource:
    records: Records
    forced_channels: int | None
    record_shape: tuple[int, ...]  # of the first record
    crop: int
    mean: np.ndarray  # channels x 1 x 1, or a whole record's shape

    @classmethod
    def of(cls, layer: Message) -> DataSource:
        if enum_name(layer.data_param, "backend") != "LMDB":
            raise ValueError("pysenti implements only `backend: LMDB`")
        transform = layer.transform_param
        records = open_records(Path(layer.data_param.source))
        channels = 3 if transform.force_color else 1 if transform.force_gray else None
        shape = records.decode(next(iter(records)), channels)[0].shape
        source = cls(records, channels, shape, transform.crop_size, _mean(transform, shape))
        source._check_shape(shape)
        return source

    @property
    def item_shape(self) -> tuple[int, ...]:
        return (self.record_shape[0], self.crop, self.crop) if self.crop else self.record_shape

    def decode(self, record: bytes) -> tuple[np.ndarray, int]:
        values, label = self.records.decode(record, self.forced_channels)
        self._check_shape(values.shape)
        return values, label

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if self.crop > min(shape[1:]):
            raise PysentiError(f"{self.records.folder}: a record of shape {shape} is too small for the crop")
        compared = 1 if self.crop and self.mean.shape[1:] == (1, 1) else 3
        if shape[:compared] != self.record_shape[:compared]:
            raise PysentiError(
                f"{self.records.folder}: records differ in shape: {self.record_shape}, {shape}"
            )


def _mean(transform: Message, shape: tuple[int, ...]) -> np.ndarray:
    if transform.mean_file and transform.mean_value:
        raise ValueError("it has both mean_file and mean_value")
    if transform.mean_file:
        mean = read_mean(Path(transform.mean_file))
        if mean.shape != shape:
            raise PysentiError(
                f"{transform.mean_file}: the mean is {mean.shape}, but the records are {shape}"
            )
        return mean
    if len(transform.mean_value) not in (0, 1, shape[0]):
        raise ValueError(f"it has {len(transform.mean_value)} mean values for {shape[0]} channels")
    return np.resize(np.array(transform.mean_value or [0], np.float32), (shape[0], 1, 1))
