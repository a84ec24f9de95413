"""Caffe's binary files: weights, means and solver states."""

from __future__ import annotations

import math
import mmap
import os
import re
import sys
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, Dict, Iterator, List
from weakref import WeakSet

import numpy as np
from google.protobuf.message import DecodeError

from pysenti.base.errors import PysentiError
from pysenti.base.files import staged, write_bytes
from pysenti.formats.schema import CLASSES, BlobProto, Message, NetParameter
from pysenti.formats.wire import split_fields

Weights = Dict[str, List[np.ndarray]]  # by layer name, as Caffe matches them
WEB_PAGE = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|\?xml|html|head|body|meta|script)")
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MAPPED_FILES: WeakSet[mmap.mmap] = WeakSet()


def read_message(path: Path, message: Message, kind: str) -> Message:
    content = path.read_bytes()
    with _decoding(path, content, kind):
        message.ParseFromString(content)
    return message


@contextmanager
def _decoding(path: Path, content: bytes | memoryview, kind: str) -> Iterator[None]:
    if WEB_PAGE.match(content):  # protobuf 3 takes "<" for the end of an empty message
        raise PysentiError(f"{path}: not a {kind}: it is a web page, saved in place of the download")
    try:
        yield
    except DecodeError:
        raise PysentiError(f"{path}: not a {kind}: it is cut off or damaged") from None


def write_message(path: Path, message: Message) -> None:
    with staged(path) as draft:
        draft.write_bytes(message.SerializeToString())


def blob_to_array(blob: Message, path: Path, data: bytes | memoryview | None = None) -> np.ndarray:
    """A read-only array, of the blob's own data unless that is given. Old files give a blob four axes."""
    is_old = blob.HasField("width")
    shape = (blob.num, blob.channels, blob.height, blob.width) if is_old else tuple(blob.shape.dim)
    data = blob.data if data is None else data
    if blob.double_data and len(blob.double_data) == 8 * math.prod(shape):
        return np.frombuffer(blob.double_data, "<f8").astype(np.float32).reshape(shape)
    if len(data) != 4 * math.prod(shape):
        raise PysentiError(f"{path}: a blob of shape {shape} holds {len(data) // 4} single-precision values")
    return np.frombuffer(data, "<f4").reshape(shape)


def fill_blob(blob: Message, array: np.ndarray) -> None:
    blob.shape.SetInParent()
    blob.shape.dim.extend(array.shape)
    blob.data = array.astype("<f4", copy=False).tobytes()


def read_caffemodel(path: Path) -> tuple[str, Weights]:
    """The net's name and its weights, which are views of the mapped file: only those in use are read."""
    content = memoryview(_mapped(path) if path.stat().st_size else b"")
    if content[: len(HDF5_SIGNATURE)] == HDF5_SIGNATURE:
        name, weights = "", _read_hdf5_weights(path)
    else:
        with _decoding(path, content, "caffemodel"):
            net, layers = split_fields(content, CLASSES["SavedNet"](), "layers", "layer")
            saved = (
                _saved_layer(layer, "SavedLayer" if field == "layer" else "SavedV1Layer")
                for field, layer in layers
            )
            name = net.name
            weights = {
                layer: [_mapped_array(blob, path) for blob in blobs] for layer, blobs in saved if blobs
            }
    if not weights:
        raise PysentiError(f"{path}: not a caffemodel: it holds no weights")
    return name, weights


def _saved_layer(content: memoryview, kind: str) -> tuple[str, list[memoryview]]:
    """A V0 layer lies inside a V1 layer."""
    layer, fields = split_fields(content, CLASSES[kind](), "blobs", *["layer"] * (kind == "SavedV1Layer"))
    inner = [value for field, value in fields if field == "layer"]
    return _saved_layer(inner[-1], "SavedV0Layer") if inner else (layer.name, [blob for _, blob in fields])


@contextmanager
def reading_hdf5(path: Path) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            yield file
    except OSError as error:
        cause = (
            os.strerror(error.errno) if error.errno else "it is not an HDF5 file, or is cut off or damaged"
        )
        raise PysentiError(f"{path}: {cause}") from None


def _read_hdf5_weights(path: Path) -> Weights:
    """They lie at data/LAYER/INDEX. Caffe saves a shared blob only with its owner; elsewhere it is empty."""
    weights: Weights = {}

    def collect(name: str, item: Any) -> None:
        if (place := re.fullmatch(r"data/(.+)/(\d{1,3})", name)) and hasattr(item, "shape"):
            if item.external or item.is_virtual or item.dtype.kind != "f":
                raise PysentiError(f"{path}: not a caffemodel: '{name}' holds no weights of its own")
            if item.id.get_storage_size() < item.nbytes:  # or a small file could ask for any memory
                raise PysentiError(f"{path}: not a caffemodel: '{name}' is compressed or incomplete")
            arrays, index = weights.setdefault(place[1], []), int(place[2])
            arrays += [np.empty(0, np.float32)] * (index + 1 - len(arrays))
            arrays[index] = np.asarray(item, np.float32)

    with reading_hdf5(path) as file:
        file.visititems(collect)
    return weights


def write_hdf5_weights(path: Path, weights: Weights) -> None:
    import h5py

    content = BytesIO()  # HDF5's own errors would hide a full disk
    with h5py.File(content, "w") as file:
        for layer_name, arrays in weights.items():
            for index, array in enumerate(arrays):
                file[f"data/{layer_name}/{index}"] = np.asarray(array, np.float32)
    write_bytes(path, content.getvalue())


def _mapped(path: Path) -> mmap.mmap | bytes:
    if sys.platform == "win32":  # where a mapped snapshot could be neither replaced nor deleted
        return path.read_bytes()
    with path.open("rb") as file:
        _MAPPED_FILES.add(mapped := mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return mapped


def release_mapped_weights() -> None:
    """For when an engine has its own copy. What is used again is read again."""
    if sys.platform != "win32":
        for mapped in list(_MAPPED_FILES):
            mapped.madvise(mmap.MADV_DONTNEED)


def _mapped_array(content: memoryview, path: Path) -> np.ndarray:
    blob, data = split_fields(content, BlobProto(), "data")
    return blob_to_array(blob, path, data[-1][1] if data else b"")


def read_weights(path: Path) -> Weights:
    return read_caffemodel(path)[1]


def write_weights(path: Path, weights: Weights, name: str = "") -> None:
    if path.suffix == ".h5":
        write_hdf5_weights(path, weights)
        return
    net = NetParameter(name=name)
    for layer_name, arrays in weights.items():
        layer = net.layer.add(name=layer_name)
        for array in arrays:
            fill_blob(layer.blobs.add(), array)
    write_message(path, net)


def read_blob(path: Path, kind: str) -> np.ndarray:
    return blob_to_array(read_message(path, BlobProto(), kind), path)


def read_mean(path: Path) -> np.ndarray:
    """A mean image, as channels x height x width."""
    mean = read_blob(path, "mean image")
    if mean.ndim < 3 or mean.size != math.prod(mean.shape[-3:]):
        raise PysentiError(f"{path}: not a mean image: its shape is {mean.shape}")
    return mean.reshape(mean.shape[-3:])


def write_mean(path: Path, mean: np.ndarray) -> None:
    channels, height, width = mean.shape
    data = mean.astype("<f4").tobytes()
    write_message(path, BlobProto(num=1, channels=channels, height=height, width=width, data=data))
