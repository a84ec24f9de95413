"""The one way from a photo to pixels, for building data and for inference alike."""

from __future__ import annotations

import io
import os
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Callable, Iterable, Iterator, TypeVar, Union

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from pysenti.base.allocator import keep_freed_memory
from pysenti.base.errors import PysentiError

Photo = Union[str, "os.PathLike[str]", np.ndarray]
Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PIXELS = 250_000_000  # above the 200-megapixel sensors of phones
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM"]
# Pillow warns above its limit and refuses above twice that.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadablePhoto(PysentiError):
    def __init__(self, photo: Photo, cause: str) -> None:
        super().__init__(f"{'array' if isinstance(photo, np.ndarray) else photo}: {cause}")
        self.cause = cause


@dataclass(frozen=True)
class Preprocessing:
    """Squash to `resize`, subtract the mean, and keep the centre, as Caffe's Data layer does at test time."""

    resize: int
    crop: int
    mean: np.ndarray  # BGR: 3 x 1 x 1, or 3 x resize x resize

    def __call__(self, photo: Photo) -> np.ndarray:
        return self.of_pixels(load_pixels(photo, self.resize))

    def of_pixels(self, pixels: np.ndarray) -> np.ndarray:
        """From what `load_pixels` gives."""
        centre = slice((self.resize - self.crop) // 2, (self.resize - self.crop) // 2 + self.crop)
        values = np.array(cv2.split(pixels[centre, centre]), np.float32)
        values -= self.mean[:, centre, centre] if self.mean.size > 3 else self.mean
        return values


def load_pixels(photo: Photo, size: int) -> np.ndarray:
    """The photo squashed to size x size x 3 bytes in BGR order. Raises UnreadablePhoto."""
    pixels = _plain_jpeg(photo, size)
    if pixels is None:
        pixels = cv2.cvtColor(np.asarray(open_upright(photo, size)), cv2.COLOR_RGB2BGR)
    # Bilinear sampling, which Caffe's tools use, skips pixels below half size: average those first.
    factors = (max(1, pixels.shape[1] // size), max(1, pixels.shape[0] // size))
    if factors != (1, 1):
        pixels = np.asarray(Image.fromarray(pixels).reduce(factors))
    return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_LINEAR)


def _plain_jpeg(photo: Photo, size: int) -> np.ndarray | None:
    """An upright, undamaged JPEG in BGR: the pixels of `open_upright`, in a third of its time."""
    if isinstance(photo, np.ndarray):
        return None
    with suppress(Exception), open(photo, "rb") as file:  # `open_upright` names whatever is wrong
        image = Image.open(file, formats=["JPEG"])
        if image.mode != "CMYK" and image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
            image.draft(None, (2 * size, 2 * size))
            file.seek(0)
            pixels = simplejpeg.decode_jpeg(
                file.read(), "BGR", min_width=image.width, min_height=image.height
            )
            return pixels if pixels.shape[:2] == (image.height, image.width) else None
    return None


def is_readable(photo: Photo) -> bool:
    try:
        open_upright(photo, 1)
    except UnreadablePhoto:
        return False
    return True


def open_upright(photo: Photo, size: int) -> Image.Image:
    """The photo in RGB as a viewer shows it. A large JPEG is decoded at no less than twice `size`."""
    try:
        if isinstance(photo, np.ndarray):
            return _to_rgb(_from_array(photo))
        with Image.open(photo, formats=FORMATS) as image:
            image.draft(None, (2 * size, 2 * size))
            ImageOps.exif_transpose(image, in_place=True)
            return _to_rgb(image)
    except UnidentifiedImageError:
        raise UnreadablePhoto(photo, "not a JPEG, PNG, WebP, GIF, BMP, TIFF or PPM photo") from None
    except Image.DecompressionBombError:
        raise UnreadablePhoto(photo, f"more than {MAX_PIXELS:,} pixels") from None
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise UnreadablePhoto(photo, getattr(error, "strerror", None) or str(error) or repr(error)) from None


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"shape {array.shape} is not height x width, with 1, 3 (RGB) or 4 (RGBA) channels")
    if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = np.rint(array * 255).astype(np.uint8)
    elif array.dtype == np.uint16:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype != np.uint8:
        raise ValueError("values must be uint8, uint16, or floats from 0 to 1")
    return Image.fromarray(array)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        image = _from_array(np.asarray(image))
    elif image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = _from_array(np.asarray(image).astype(np.uint16))
    elif image.mode == "CMYK" and image.info.get("icc_profile"):
        from PIL import ImageCms

        inks, screen = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, inks, screen, outputMode="RGB") or image
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def tune_process_for_photos() -> None:
    """For commands. The library leaves its caller's process as it is."""
    keep_freed_memory()
    cv2.setNumThreads(0)  # each core has a photo of its own


def load_ahead(
    load: Callable[[Item], Result], photos: Iterable[Item], ahead: int = 64
) -> Iterator[tuple[Item, Result | UnreadablePhoto]]:
    """Load on all cores, in order, at most `ahead` photos early. An unreadable one yields its error."""

    def attempt(photo: Item) -> tuple[Item, Result | UnreadablePhoto]:
        try:
            return photo, load(photo)
        except UnreadablePhoto as error:
            return photo, error

    pending: deque[Future] = deque()
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        for photo in photos:
            pending.append(pool.submit(attempt, photo))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
