"""`caffe.io`: images as height x width x channels floats, and arrays as Caffe's messages."""

from __future__ import annotations

from typing import Any, Mapping, Sequence, Union

import numpy as np
from PIL import Image

from pysenti.formats.schema import Message
from pysenti.pycaffe.proto import caffe_pb2

Size = Union[Sequence[int], np.ndarray]  # height and width
LUMINANCE = (0.2125, 0.7154, 0.0721)  # of red, green and blue in scikit-image, which pycaffe calls


def load_image(filename: Any, color: bool = True) -> np.ndarray:
    """RGB or grey, from 0 to 1. Like pycaffe, it ignores the orientation that a camera notes."""
    with Image.open(filename) as image:
        if image.mode.startswith("I;16"):
            pixels = np.asarray(image)[..., None] / 65535
        else:
            kept = "L" if image.mode in ("1", "L") else "RGBA" if image.has_transparency_data else "RGB"
            pixels = np.atleast_3d(np.asarray(image.convert(kept))) / 255
    if color:
        return np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)).astype(np.float32, order="C")
    if pixels.shape[2] == 4:
        pixels = 1 + (pixels[..., :3] - 1) * pixels[..., 3:]  # on white
    return (pixels if pixels.shape[2] == 1 else (pixels @ LUMINANCE)[..., None]).astype(np.float32)


def resize_image(im: np.ndarray, new_dims: Size, interp_order: int = 1) -> np.ndarray:
    """With one or three channels, as scikit-image does: an image that shrinks is blurred first."""
    from scipy import ndimage

    factors = np.append(np.divide(new_dims, im.shape[:2]), 1)
    if im.shape[2] not in (1, 3):
        return ndimage.zoom(im, factors, order=interp_order).astype(np.float32)
    blurred = ndimage.gaussian_filter(im.astype(np.float32), ((1 / factors - 1) / 2).clip(0), mode="mirror")
    resized = ndimage.zoom(blurred, factors, order=interp_order, mode="mirror", grid_mode=True)
    return resized.clip(im.min(), im.max()).astype(np.float32)


def oversample(images: Sequence[np.ndarray], crop_dims: Size) -> np.ndarray:
    """Ten crops of each: the four corners and the centre, and then their mirror images."""
    height, width = crop_dims
    down, right = np.subtract(images[0].shape[:2], crop_dims)
    corners = [(0, 0), (0, right), (down, 0), (down, right), (down // 2, right // 2)]
    crops = [
        image[top : top + height, left : left + width][:, ::way]
        for image in images
        for way in (1, -1)
        for top, left in corners
    ]
    return np.array(crops, np.float32)


class Transformer:
    """From an image to a net's input. `inputs` gives the shape of each input by its name."""

    def __init__(self, inputs: Mapping[str, Sequence[int]]) -> None:
        self.inputs = inputs
        self.transpose: dict[str, Any] = {}
        self.channel_swap: dict[str, Any] = {}
        self.raw_scale: dict[str, float] = {}
        self.mean: dict[str, np.ndarray] = {}
        self.input_scale: dict[str, float] = {}

    def set_transpose(self, in_: str, order: Sequence[int]) -> None:
        self.transpose[in_] = _permutation(order, len(self._shape(in_)), "axes")

    def set_channel_swap(self, in_: str, order: Sequence[int]) -> None:
        self.channel_swap[in_] = _permutation(order, self._shape(in_)[0], "channels")

    def set_raw_scale(self, in_: str, scale: float) -> None:
        self._shape(in_)
        self.raw_scale[in_] = scale

    def set_mean(self, in_: str, mean: np.ndarray) -> None:
        """One value a channel, or an image of the input's shape."""
        shape, mean = self._shape(in_), np.asarray(mean)
        if mean.shape != shape[:1] and (1, *mean.shape)[-3:] != shape:
            raise ValueError(f"the mean is {mean.shape}, but '{in_}' takes {shape[:1]} or {shape}")
        self.mean[in_] = mean[:, None, None] if mean.ndim == 1 else mean

    def set_input_scale(self, in_: str, scale: float) -> None:
        self._shape(in_)
        self.input_scale[in_] = scale

    def preprocess(self, in_: str, data: np.ndarray) -> np.ndarray:
        size, values = self._shape(in_)[1:], np.asarray(data, np.float32)
        if values.shape[:2] != size:
            values = resize_image(values, size)
        values = values.transpose(self.transpose.get(in_, range(values.ndim)))
        values = values[self.channel_swap.get(in_, slice(None))] * self.raw_scale.get(in_, 1)
        return ((values - self.mean.get(in_, 0)) * self.input_scale.get(in_, 1)).astype(np.float32)

    def deprocess(self, in_: str, data: np.ndarray) -> np.ndarray:
        values = data.reshape(data.shape[-len(self._shape(in_)) :]) / self.input_scale.get(in_, 1)
        values = ((values + self.mean.get(in_, 0)) / self.raw_scale.get(in_, 1)).astype(np.float32)
        values = values[np.argsort(self.channel_swap.get(in_, range(len(values))))]
        return values.transpose(np.argsort(self.transpose.get(in_, range(values.ndim)))).squeeze()

    def _shape(self, name: str) -> tuple[int, ...]:
        """Of one item."""
        if name not in self.inputs:
            raise ValueError(f"the inputs are {list(self.inputs)}, not '{name}'")
        return tuple(self.inputs[name])[1:]


def _permutation(order: Sequence[int], count: int, what: str) -> list[int]:
    if len(order) != count:
        raise ValueError(f"the order {order} does not fit the input's {count} {what}")
    return list(order)


def blobproto_to_array(blob: Message, return_diff: bool = False) -> np.ndarray:
    old_shape = (blob.num, blob.channels, blob.height, blob.width)
    values = np.array(blob.diff if return_diff else blob.data, float)
    return values.reshape(old_shape if any(old_shape) else blob.shape.dim)


def array_to_blobproto(arr: np.ndarray, diff: np.ndarray | None = None) -> Message:
    gradient = None if diff is None else diff.ravel().tolist()
    return caffe_pb2.BlobProto(shape={"dim": arr.shape}, data=arr.ravel().tolist(), diff=gradient)


def arraylist_to_blobprotovector_str(arraylist: Sequence[np.ndarray]) -> bytes:
    return caffe_pb2.BlobProtoVector(blobs=map(array_to_blobproto, arraylist)).SerializeToString()


def blobprotovector_str_to_arraylist(content: bytes) -> list[np.ndarray]:
    return list(map(blobproto_to_array, caffe_pb2.BlobProtoVector.FromString(content).blobs))


def array_to_datum(arr: np.ndarray, label: int | None = None) -> Message:
    channels, height, width = arr.shape
    values = {"data": arr.tobytes()} if arr.dtype == np.uint8 else {"float_data": arr.ravel().tolist()}
    return caffe_pb2.Datum(channels=channels, height=height, width=width, label=label, **values)


def datum_to_array(datum: Message) -> np.ndarray:
    values = np.frombuffer(datum.data, np.uint8).copy() if datum.data else np.array(datum.float_data, float)
    return values.reshape(datum.channels, datum.height, datum.width)
