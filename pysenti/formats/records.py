"""LMDBs and LevelDBs of Caffe `Datum` records."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator
from weakref import WeakValueDictionary

import cv2
import lmdb
import numpy as np
from google.protobuf.message import DecodeError

from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError
from pysenti.formats.schema import Datum, Message, UnpackedDatum

FIRST_MAP_BYTES = 64 << 20
RECORDS_PER_COMMIT = 64
NO_ADDRESS_SPACE = (
    "the LMDB's map cannot be allocated: it needs address space as large as the database. "
    "Raise the limit on virtual memory (`ulimit -v`, or the scheduler's)"
)


def record_key(position: int) -> bytes:
    """Caffe reads in key order, so the key decides where a record comes."""
    return b"%010d" % position


def array_record(array: np.ndarray, label: int = 0) -> bytes:
    """Channels x height x width, or a vector. Bytes stay bytes; anything else is stored as floats."""
    channels, height, width = (*array.shape, 1, 1)[:3]
    datum = Datum(channels=channels, height=height, width=width, label=label)
    if array.dtype == np.uint8:
        datum.data = array.tobytes()
    else:
        datum.float_data = array.astype("<f4", copy=False).tobytes()
    return datum.SerializeToString()


def write_records(folder: Path, records: Iterable[tuple[bytes, bytes]]) -> int:
    """Add (key, record) pairs, in any order, to an LMDB whose map grows as it fills. Returns its length."""
    try:
        with lmdb.open(str(folder), map_size=FIRST_MAP_BYTES, sync=False, lock=False) as database:
            with (folder / "data.mdb").open("r+b") as file, ThreadPoolExecutor(1) as disk:
                writing = disk.submit(os.fsync, file)
                for chunk in batches(records, RECORDS_PER_COMMIT):
                    while not _commit(database, chunk):
                        database.set_mapsize(2 * database.info()["map_size"])
                    if writing.done():  # the disk works while we do, and not all at the end
                        writing.result()
                        writing = disk.submit(os.fsync, file)
                writing.result()
            database.sync(True)
            return database.stat()["entries"]
    except lmdb.MemoryError:
        raise PysentiError(f"{folder}: {NO_ADDRESS_SPACE}") from None
    except (lmdb.Error, UnicodeEncodeError) as error:
        hint = "; is the disk full?" if "Input/output" in str(error) else ""  # its word for a short write
        raise PysentiError(f"{folder}: cannot write the LMDB: {error}{hint}") from None


def _commit(database: lmdb.Environment, chunk: list[tuple[bytes, bytes]]) -> bool:
    try:
        with database.begin(write=True) as transaction:
            transaction.cursor().putmulti(chunk)
    except lmdb.MapFullError:
        return False
    return True


class Records:
    """An LMDB, read in key order. Get one from `open_records`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self._database = lmdb.open(str(folder), readonly=True, lock=False)
        except lmdb.MemoryError:
            raise PysentiError(f"{folder}: {NO_ADDRESS_SPACE}") from None
        except lmdb.Error as error:
            raise PysentiError(f"{folder}: not a readable LMDB: {error}") from None
        used_bytes = (self._database.info()["last_pgno"] + 1) * self._database.stat()["psize"]
        if (folder / "data.mdb").stat().st_size < used_bytes:
            raise PysentiError(f"{folder}: the LMDB is cut off")
        if not len(self):
            raise PysentiError(f"{folder}: the LMDB is empty")

    def __len__(self) -> int:
        return self._database.stat()["entries"]

    def __iter__(self) -> Iterator[bytes]:
        with self._database.begin() as transaction:
            yield from transaction.cursor().iternext(keys=False)

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        with self._database.begin() as transaction:
            yield from transaction.cursor()

    def name(self, key: bytes | None) -> str:
        """For a message about a record."""
        return f"{self.folder}: " + (
            "a record" if key is None else f"record {key.decode(errors='replace')!r}"
        )

    def keys(self) -> list[bytes]:
        with self._database.begin() as transaction:
            return list(transaction.cursor().iternext(values=False))

    def fetch(self, keys: Iterable[bytes]) -> list[bytes]:
        with self._database.begin() as transaction:
            return [transaction.get(key) or b"" for key in keys]

    def parse(self, record: bytes, key: bytes | None = None) -> Message:
        try:
            return Datum.FromString(record)
        except DecodeError:
            raise PysentiError(f"{self.name(key)} is not a Caffe Datum") from None

    def decode(
        self, record: bytes, channels: int | None = None, key: bytes | None = None
    ) -> tuple[np.ndarray, int]:
        """A record's channels x height x width array and its label. `channels` forces an encoded photo's."""
        datum = self.parse(record, key)
        if datum.encoded:
            mode = {None: cv2.IMREAD_UNCHANGED, 1: cv2.IMREAD_GRAYSCALE, 3: cv2.IMREAD_COLOR}[channels]
            pixels = cv2.imdecode(np.frombuffer(datum.data, np.uint8), mode) if datum.data else None
            if pixels is None:
                raise PysentiError(f"{self.name(key)} holds a photo that cannot be decoded")
            return np.atleast_3d(pixels).transpose(2, 0, 1), datum.label
        values: np.ndarray = np.frombuffer(datum.data, np.uint8)
        if not values.size:
            values = np.frombuffer(datum.float_data, "<f4")
        if not values.size:  # pycaffe writes floats one by one
            values = np.array(UnpackedDatum.FromString(record).float_data, np.float32)
        shape = (datum.channels, datum.height, datum.width)
        if not values.size or values.size != datum.channels * datum.height * datum.width:
            raise PysentiError(f"{self.name(key)} of shape {shape} holds {values.size} values")
        return values.reshape(shape), datum.label


class LevelDbRecords(Records):
    """Caffe's default backend. Only one process at a time can have it open."""

    def __init__(self, folder: Path) -> None:
        import plyvel

        self.folder = folder
        try:
            self._level_db = plyvel.DB(str(folder))
        except plyvel.Error as error:
            raise PysentiError(f"{folder}: the LevelDB is damaged or in use: {error}") from None
        if next(self.items(), None) is None:
            raise PysentiError(f"{folder}: the LevelDB is empty")

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[bytes]:
        return self._level_db.iterator(include_key=False)

    def items(self) -> Iterator[tuple[bytes, bytes]]:
        return self._level_db.iterator()

    @cached_property
    def _keys(self) -> list[bytes]:
        return list(self._level_db.iterator(include_value=False))

    def keys(self) -> list[bytes]:
        return self._keys

    def fetch(self, keys: Iterable[bytes]) -> list[bytes]:
        return list(map(self._level_db.get, keys))


_open: WeakValueDictionary[int, Records] = WeakValueDictionary()


def open_records(folder: Path, backend: str = "LMDB") -> Records:
    """Readers of one database share a handle, because the libraries refuse to open it twice in a process."""
    check_backend(folder, backend)
    identity = hash(os.stat(folder / "data.mdb" if backend == "LMDB" else folder)[1:3])  # inode and device
    records = _open.get(identity)
    if records is None:
        records = _open[identity] = (Records if backend == "LMDB" else LevelDbRecords)(folder)
    return records


def check_backend(folder: Path, backend: str) -> None:
    """Caffe's default is LevelDB, so a net for an LMDB has to say so."""
    marks = {"LMDB": "data.mdb", "LEVELDB": "CURRENT"}
    found = [kind for kind, file in marks.items() if (folder / file).is_file()]
    if backend not in found:
        remedy = f"; write `backend: {found[0]}` in data_param for the one that is" if found else ""
        raise PysentiError(f"{folder}: no {backend.replace('LEVEL', 'Level')} there{remedy}")
