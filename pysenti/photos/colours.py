"""From any depth, mode and colour profile to 8-bit RGB."""

from __future__ import annotations

import io
from functools import lru_cache
from itertools import product
from typing import Any, Mapping

import numpy as np
from PIL import ExifTags, Image

WHITE_IS_ZERO, UNSIGNED, SIGNED = 0, 1, 2  # values of TIFF's PhotometricInterpretation and SampleFormat
BRIGHTEST_HIGHLIGHT = 16  # floats up to here may be high dynamic range, where 1 is white, or nearly black
SRGB_TOLERANCE = 2  # levels of 255, by which the many profiles called sRGB differ


def from_array(array: np.ndarray) -> Image.Image:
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


def to_rgb(image: Image.Image, tiff_tags: Mapping[int, Any]) -> Image.Image:
    """Transparent parts become white. An RGB profile is not applied, and stays in `info`."""
    if not image.width or not image.height:
        raise ValueError("it has no pixels")
    profile = image.info.get("icc_profile")
    if image.mode == "F" or image.mode.startswith("I"):  # convert() would clip these to white
        return _deep_grey(image, tiff_tags).convert("RGB")
    if image.mode == "CMYK" and profile:
        from PIL import ImageCms

        screen = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image.info["icc_profile"] = profile
    return image if image.mode == "RGB" else image.convert("RGB")


def _deep_grey(image: Image.Image, tags: Mapping[int, Any]) -> Image.Image:
    """Grey of more than 8 bits, which Pillow neither scales nor inverts."""
    values = np.asarray(image)
    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    is_signed = tags.get(ExifTags.Base.SampleFormat, (UNSIGNED,))[0] == SIGNED
    if image.mode == "I" and bits == 32 and not is_signed:
        values = values.view(np.uint32)  # Pillow holds them as signed
    low, high = values.min(), values.max()
    is_float = image.mode == "F"
    if not low >= 0 or (is_float and (1 < high <= BRIGHTEST_HIGHLIGHT or high >= 2**16)):
        raise ValueError(
            f"its values run from {low:g} to {high:g}, so black and white are unknown; save it with 8 bits"
        )
    if is_float and high <= 1:
        grey = np.rint(values * 255)
    else:
        depth = bits - is_signed
        if is_float or bits == 32 or high >= 2**depth:  # programs widen 8 and 16 bits without scaling
            depth = 8 if high < 2**8 else 16 if high < 2**16 else 32 - (values.dtype.kind == "i")
        grey = values // 2 ** (depth - 8)
    is_inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
    return Image.fromarray((255 - grey if is_inverted else grey).astype(np.uint8))


def in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    transform = _to_srgb(bytes(profile))
    return transform.apply(image) if transform else image


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes) -> Any:
    """None for sRGB itself, and for a profile that is damaged or not for RGB, which viewers ignore too."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except ImageCms.PyCMSError:
        return None
    probe = np.array([list(product(range(45, 256, 42), repeat=3))], np.uint8)
    change = np.asarray(transform.apply(Image.fromarray(probe)), int) - probe
    return transform if np.abs(change).max() > SRGB_TOLERANCE else None
