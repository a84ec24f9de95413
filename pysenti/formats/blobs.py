"""Caffe's binary files: weights, means and solver states."""

from __future__ import annotations

import math
import mmap
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Dict, Iterator, List
from weakref import WeakSet

import numpy as np
from google.protobuf.message import DecodeError

from pysenti.base.errors import PysentiError
from pysenti.base.files import staged
from pysenti.formats.schema import BlobProto, Message, NetParameter
from pysenti.formats.wire import split_fields

Weights = Dict[str, List[np.ndarray]]  # by layer name, as Caffe matches them
WEB_PAGE = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|\?xml|html|head|body|meta|script)")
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
    weights = {}
    with _decoding(path, content, "caffemodel"):
        net, layers = split_fields(content, NetParameter(), "layers", "layer")
        for field, layer_content in layers:
            layer, blobs = split_fields(layer_content, getattr(net, field).add(), "blobs")
            if blobs:
                weights[layer.name] = [_mapped_array(blob, path) for _, blob in blobs]
    if not weights:
        raise PysentiError(f"{path}: not a caffemodel: it holds no weights")
    return net.name, weights


def _mapped(path: Path) -> mmap.mmap:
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
    net = NetParameter(name=name)
    for layer_name, arrays in weights.items():
        layer = net.layer.add(name=layer_name)
        for array in arrays:
            fill_blob(layer.blobs.add(), array)
    write_message(path, net)


def read_mean(path: Path) -> np.ndarray:
    """A mean image, as channels x height x width."""
    mean = blob_to_array(read_message(path, BlobProto(), "mean image"), path)
    if mean.ndim < 3 or mean.size != math.prod(mean.shape[-3:]):
        raise PysentiError(f"{path}: not a mean image: its shape is {mean.shape}")
    return mean.reshape(mean.shape[-3:])


def write_mean(path: Path, mean: np.ndarray) -> None:
    channels, height, width = mean.shape
    data = mean.astype("<f4").tobytes()
    write_message(path, BlobProto(num=1, channels=channels, height=height, width=width, data=data))
