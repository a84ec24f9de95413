"""The one way from a photo to pixels, for building data and for inference alike."""

from __future__ import annotations

import io
import os
import threading
import warnings
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import ceil
from typing import IO, Any, Callable, Hashable, Iterable, Iterator, Sequence, TypeVar, Union

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError, features

from pysenti.base.allocator import keep_freed_memory
from pysenti.base.batching import computed_ahead
from pysenti.base.errors import PysentiError
from pysenti.photos.colours import from_array, in_srgb, to_rgb
from pysenti.photos.folders import RAW_SUFFIXES, is_heif

# Also a torch tensor, which cannot be named without importing torch.
Photo = Union[str, "os.PathLike[str]", np.ndarray, Image.Image, bytes, IO[bytes]]
Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PIXELS = 250_000_000  # above the 200-megapixel sensors of phones
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000"]
NOT_A_PHOTO = "not a JPEG, PNG, HEIC, AVIF, WebP, GIF, BMP, TIFF, JPEG 2000 or PNM photo"
INTERPOLATIONS, FITS = ("bilinear", "bicubic"), ("squash", "centre")
LONGEST_RESIZED = 8  # times the shorter side; of a longer strip only the centre is resized, to save memory
END_OF_JPEG = b"\xff\xd9"
# Pillow warns above its limit and refuses above twice that.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
_callers_files = threading.Lock()  # a caller may pass one open file or unloaded image several times


class UnreadablePhoto(PysentiError):
    def __init__(self, photo: Photo, cause: str) -> None:
        kind = "array" if isinstance(photo, np.ndarray) else type(photo).__name__
        super().__init__(f"{path_of(photo) or kind}: {cause}")
        self.cause = cause


def path_of(photo: object) -> str | None:
    """None for a photo that is held in memory or is an open file."""
    return os.fspath(photo) if isinstance(photo, (str, os.PathLike)) else None


def is_photo(value: object) -> bool:
    """Whether the value has a type that stands for one photo. An array of four axes is a batch."""
    if isinstance(value, np.ndarray) or _is_tensor(value):
        return value.ndim < 4  # type: ignore[attr-defined]
    kinds = (str, os.PathLike, Image.Image, bytes, bytearray, memoryview)
    return isinstance(value, kinds) or _is_binary_file(value)


def _is_tensor(value: object) -> bool:
    return hasattr(value, "detach") and hasattr(value, "permute")


def _is_binary_file(value: object) -> bool:
    return hasattr(value, "read") and not isinstance(value, io.TextIOBase)


@dataclass(frozen=True)
class Preprocessing:
    """From a photo to a net's input. The defaults do what Caffe's Data layer does at test time."""

    resize: int
    crop: int
    mean: np.ndarray  # BGR: 3 x 1 x 1, or 3 x resize x resize
    interpolation: str = "bilinear"  # OpenCV's, as in Caffe; or "bicubic": Pillow's, as in open_clip
    fit: str = "squash"  # both sides become `resize`; or "centre": the shorter side does
    colour_profiles: bool = False  # whether a photo with an RGB profile is converted to sRGB

    def __post_init__(self) -> None:
        for name, choices in (("interpolation", INTERPOLATIONS), ("fit", FITS)):
            if getattr(self, name) not in choices:
                raise PysentiError(f"{name} is {getattr(self, name)!r}, not {' or '.join(choices)}")

    def __call__(self, photo: Photo) -> np.ndarray:
        return self.of_pixels(self.pixels(photo))

    @property
    def pixels_key(self) -> Hashable:
        """Equal for two settings whose `pixels` are equal."""
        crop = self.crop if self.fit == "centre" else None
        return self.resize, crop, self.interpolation, self.fit, self.colour_profiles

    def pixels(self, photo: Photo) -> np.ndarray:
        """A square of BGR bytes, whose side is `resize` if squashed and otherwise `crop`."""
        if self.interpolation == "bicubic":
            # Photos under four times the size are decoded whole, and so match open_clip.
            image = _open(photo, lambda short: 3 * self.resize // 2 if short >= 4 * self.resize else short)
            pixels, profile = _bgr(self._bicubic(image)), image.info.get("icc_profile")
        else:
            pixels, profile = _decode_bgr(photo, self.resize)
            pixels = self._bilinear(pixels)
        if self.colour_profiles and profile:  # after resizing, when there is least to convert
            return _bgr(in_srgb(Image.fromarray(pixels[:, :, ::-1]), profile))
        return pixels

    def of_pixels(self, pixels: np.ndarray) -> np.ndarray:
        """The net's input, from what `pixels` gives."""
        centre, mean_centre = (_centre(side, self.crop) for side in (len(pixels), self.resize))
        values = np.array(cv2.split(pixels[centre, centre]), np.float32)
        values -= self.mean[:, mean_centre, mean_centre] if self.mean.size > 3 else self.mean
        return values

    def _window(self, width: int, height: int) -> tuple[tuple[int, int], tuple[int, int, int, int]]:
        """The resized photo's size, and the box of it that is kept, rounded as torchvision does."""
        if self.fit == "squash":
            return (self.resize, self.resize), (0, 0, self.resize, self.resize)
        short = min(width, height)
        width, height = int(self.resize * width / short), int(self.resize * height / short)
        left, top = round((width - self.crop) / 2), round((height - self.crop) / 2)
        return (width, height), (left, top, left + self.crop, top + self.crop)

    def _bicubic(self, image: Image.Image) -> Image.Image:
        size, box = self._window(*image.size)
        if max(size) <= LONGEST_RESIZED * self.resize:
            return image.resize(size, Image.Resampling.BICUBIC).crop(box)
        left, top, right, bottom = np.multiply(box, image.size * 2) / (size * 2)
        return image.resize((self.crop, self.crop), Image.Resampling.BICUBIC, (left, top, right, bottom))

    def _bilinear(self, pixels: np.ndarray) -> np.ndarray:
        height, width, _ = pixels.shape
        size, box = self._window(width, height)
        left, top, right, bottom = np.multiply(box, (width, height) * 2) / (size * 2)
        return _squashed(pixels[int(top) : ceil(bottom), int(left) : ceil(right)], box[2] - box[0])


def preprocess_for(nets: Sequence[Preprocessing], photo: Photo) -> list[np.ndarray]:
    """An input for each net. Nets that resize alike share one decoding."""
    if _is_binary_file(photo):  # a pipe can be read only once
        with _naming_faults(photo):
            photo = _read_all(photo)
    pixels = {key: net.pixels(photo) for key, net in {net.pixels_key: net for net in nets}.items()}
    return [net.of_pixels(pixels[net.pixels_key]) for net in nets]


def _centre(side: int, crop: int) -> slice:
    return slice((side - crop) // 2, (side - crop) // 2 + crop)


def load_pixels(photo: Photo, size: int) -> np.ndarray:
    """The photo squashed to size x size x 3 bytes in BGR order. Raises UnreadablePhoto."""
    return _squashed(_decode_bgr(photo, size)[0], size)


def _squashed(pixels: np.ndarray, size: int) -> np.ndarray:
    # Bilinear sampling, which Caffe's tools use, skips pixels below half size: average those first.
    factors = (max(1, pixels.shape[1] // size), max(1, pixels.shape[0] // size))
    if factors != (1, 1):
        pixels = np.asarray(Image.fromarray(pixels).reduce(factors))
    return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_LINEAR)


def _bgr(image: Image.Image) -> np.ndarray:
    return cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)


def _decode_bgr(photo: Photo, size: int) -> tuple[np.ndarray, bytes | None]:
    """The pixels of `open_upright`, and the colour profile. simplejpeg takes a third of Pillow's time."""
    if (path := path_of(photo)) and os.path.isfile(path):
        with suppress(Exception), open(path, "rb") as file:  # `open_upright` names whatever is wrong
            jpeg = Image.open(file, formats=["JPEG"])
            if jpeg.mode != "CMYK" and jpeg.getexif().get(ExifTags.Base.Orientation, 1) == 1:
                jpeg.draft(None, (2 * size, 2 * size))
                file.seek(0)
                pixels = simplejpeg.decode_jpeg(
                    file.read(), "BGR", min_width=jpeg.width, min_height=jpeg.height
                )
                if pixels.shape[:2] == (jpeg.height, jpeg.width):
                    return pixels, jpeg.info.get("icc_profile")
    image = open_upright(photo, size)
    return _bgr(image), image.info.get("icc_profile")


def is_readable(photo: Photo) -> bool:
    try:
        open_upright(photo, 1)
    except UnreadablePhoto:
        return False
    return True


def open_upright(photo: Photo, size: int, colour_profiles: bool = False) -> Image.Image:
    """The photo in RGB as a viewer shows it. A large JPEG is decoded at no less than twice `size`."""
    image = _open(photo, lambda _: 2 * size)
    profile = image.info.get("icc_profile")
    return in_srgb(image, profile) if colour_profiles and profile else image


def _open(photo: Any, least_side: Callable[[int], int]) -> Image.Image:
    """`least_side` maps a JPEG's shorter side to the least that it may be reduced to while decoding."""
    if not (is_photo(photo) or hasattr(photo, "__array__")):
        raise PysentiError(
            "a photo is a path, an array, a tensor, a PIL image, bytes or a file opened in binary mode, "
            f"not {type(photo).__name__}"
        )
    with _naming_faults(photo):
        if isinstance(photo, Image.Image):
            with _callers_files:
                photo.load()
            upright = ImageOps.exif_transpose(photo)  # a copy, which lacks the tags of a TIFF
            return to_rgb(upright or photo, getattr(photo, "tag_v2", {}))
        if hasattr(photo, "__array__"):
            return to_rgb(from_array(_tensor_values(photo) if _is_tensor(photo) else np.asarray(photo)), {})
        path = path_of(photo)
        if path is None:
            return _decode(io.BytesIO(_read_all(photo) if _is_binary_file(photo) else photo), least_side)
        with open(path, "rb") as file:
            if path.lower().endswith(RAW_SUFFIXES):  # most are TIFFs, of which Pillow reads the thumbnail
                raise ValueError("a camera raw file; export it as a JPEG")
            return _decode(file if file.seekable() else io.BytesIO(file.read()), least_side)


@contextmanager
def _naming_faults(photo: Photo) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise UnreadablePhoto(photo, NOT_A_PHOTO) from None
    except Image.DecompressionBombError:
        raise UnreadablePhoto(photo, f"more than {MAX_PIXELS:,} pixels") from None
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        cause = getattr(error, "strerror", None) or " ".join(str(error).split()) or repr(error)
        raise UnreadablePhoto(photo, cause) from None


def _read_all(file: Any) -> bytes:
    with _callers_files:
        with suppress(AttributeError, OSError):  # a pipe or a reply cannot seek
            file.seek(0)
        return file.read()


def _tensor_values(tensor: Any) -> np.ndarray:
    tensor = tensor.detach().cpu()
    if tensor.ndim == 3 and tensor.shape[0] in (1, 3, 4):
        tensor = tensor.permute(1, 2, 0)
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy()


def _decode(file: IO[bytes], least_side: Callable[[int], int], may_lack_end: bool = True) -> Image.Image:
    image = _identify(file)
    is_jpeg = image.format in ("JPEG", "MPO")
    if is_jpeg:
        image.draft(None, (least_side(min(image.size)),) * 2)
    try:
        image.load()
    except OSError:
        if not (is_jpeg and may_lack_end and (whole := _with_end_marker(file, image.mode))):
            raise
        return _decode(io.BytesIO(whole), least_side, may_lack_end=False)
    ImageOps.exif_transpose(image, in_place=True)
    return to_rgb(image, getattr(image, "tag_v2", {}))


def _identify(file: IO[bytes]) -> Image.Image:
    head = file.read(64)
    file.seek(0)
    if not is_heif(head):
        try:
            return Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            if head.startswith((b"II*\0", b"MM\0*")):
                raise ValueError("a damaged or rare kind of TIFF; save it with 8 bits a channel") from None
            raise
    if (b"avif" in head or b"avis" in head) and "avif" in features.modules:
        return Image.open(file, formats=["AVIF"])
    from pillow_heif import HeifImageFile  # on Python 3.8 it reads AVIF too

    image = HeifImageFile(file)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def _with_end_marker(file: IO[bytes], mode: str) -> bytes | None:
    """The JPEG with its end marker added, if nothing else is missing."""
    file.seek(0)
    whole = file.read() + END_OF_JPEG
    try:  # Pillow would fill missing rows with grey, where simplejpeg refuses
        simplejpeg.decode_jpeg(whole, "CMYK" if mode == "CMYK" else "GRAY", min_width=1, min_height=1)
    except ValueError:
        return None
    return whole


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

    return computed_ahead(attempt, photos, cv2.getNumberOfCPUs(), ahead)
