import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pysenti.photos import decoding as images
from pysenti.photos.decoding import Preprocessing, UnreadablePhoto, load_ahead, load_pixels

ORANGE, ORANGE_BGR = (240, 120, 20), (20, 120, 240)


def palette_with_clear_colour():
    image = Image.new("P", (9, 7), 0)
    image.putpalette([0, 0, 0])
    image.info["transparency"] = 0
    return image


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("rgb.jpg", Image.new("RGB", (50, 30), ORANGE), ORANGE_BGR),
        ("large.jpg", Image.new("RGB", (900, 700), ORANGE), ORANGE_BGR),
        ("grey.jpg", Image.new("L", (50, 30), 90), (90, 90, 90)),
        ("half clear.png", Image.new("RGBA", (9, 7), (0, 0, 255, 128)), (255, 127, 127)),
        ("grey clear.png", Image.new("LA", (9, 7), (0, 0)), (255, 255, 255)),
        ("palette.gif", Image.new("RGB", (9, 7), ORANGE).quantize(4), ORANGE_BGR),
        ("palette clear.png", palette_with_clear_colour(), (255, 255, 255)),
        ("cmyk.jpg", Image.new("RGB", (16, 16), ORANGE).convert("CMYK"), ORANGE_BGR),
        ("deep.png", Image.fromarray(np.full((7, 9), 90 * 257, np.uint16)), (90, 90, 90)),
        ("deep.tif", Image.fromarray(np.full((7, 9), 90 * 257, np.uint16)), (90, 90, 90)),
        ("bits.png", Image.new("1", (9, 7), 1), (255, 255, 255)),
        ("photo.webp", Image.new("RGB", (32, 32), ORANGE), ORANGE_BGR),
        ("tiny.png", Image.new("RGB", (1, 1), ORANGE), ORANGE_BGR),
    ],
)
def test_every_kind_of_photo_gives_its_colour_in_bgr(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    pixels = load_pixels(tmp_path / name, 16)
    assert (pixels.shape, pixels.dtype) == ((16, 16, 3), np.uint8)
    assert np.abs(pixels.astype(int) - expected).max() <= 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, orientation):
    image = Image.fromarray(np.random.RandomState(0).randint(256, size=(8, 8, 3)).astype(np.uint8))
    exif = image.getexif()
    exif[0x0112] = orientation
    image.save(tmp_path / "photo.png", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "photo.png")))
    assert (orientation == 1) == np.array_equal(upright, np.asarray(image))
    assert np.array_equal(load_pixels(tmp_path / "photo.png", 8), upright[..., ::-1])


def test_fine_stripes_in_a_large_photo_average_out():
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (300, 100))
    assert np.abs(load_pixels(stripes, 20).astype(int) - 85).max() <= 1


def half_a_jpeg():
    jpeg = io.BytesIO()
    Image.effect_noise((200, 200), 60).save(jpeg, "JPEG")
    return jpeg.getvalue()[:4000]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a JPEG"),
        (b"<html>gone</html>", "not a JPEG"),
        (half_a_jpeg(), "truncated"),
        (None, "No such file"),
    ],
    ids=["empty", "page", "cut off", "missing"],
)
def test_an_unreadable_photo_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(UnreadablePhoto, match=f"bad.jpg: .*{cause}"):
        load_pixels(tmp_path / "bad.jpg", 8)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    (tmp_path / "huge.ppm").write_bytes(b"P6 20000 20000 255\n")
    with pytest.raises(UnreadablePhoto, match=f"more than {images.MAX_PIXELS:,} pixels"):
        load_pixels(tmp_path / "huge.ppm", 8)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_bytes_and_floats_of_any_size_give_the_same_tensor(height, width, seed):
    pixels = np.random.RandomState(seed).randint(256, size=(height, width, 3)).astype(np.uint8)
    view = Preprocessing(12, 9, np.ones((3, 1, 1), np.float32))
    assert view(pixels).shape == (3, 9, 9)
    assert np.array_equal(view(pixels), view(pixels / 255))


@pytest.mark.parametrize(
    "array", [np.zeros((3, 9, 9), np.uint8), np.full((9, 9, 3), 200.0), np.zeros(5, np.uint8)]
)
def test_an_ambiguous_array_is_refused(array):
    with pytest.raises(UnreadablePhoto, match=r"array: (shape|values)"):
        load_pixels(array, 8)


def test_loading_ahead_keeps_the_order_and_goes_on_after_an_error():
    def load(number):
        if number % 7 == 0:
            raise UnreadablePhoto(str(number), "bad")
        return -number

    outcomes = [(number, outcome) for number, outcome in load_ahead(load, range(50), ahead=3)]
    assert [number for number, _ in outcomes] == list(range(50))
    assert all(
        outcome.cause == "bad" if number % 7 == 0 else outcome == -number for number, outcome in outcomes
    )


@given(
    size=st.tuples(st.integers(1, 300), st.integers(1, 300)),
    mode=st.sampled_from(["RGB", "L"]),
    subsampling=st.integers(0, 2),
    progressive=st.booleans(),
)
def test_a_jpeg_gives_the_same_pixels_by_either_decoder(
    tmp_path_factory, size, mode, subsampling, progressive
):
    path = tmp_path_factory.mktemp("jpeg") / "photo.jpg"
    noise = np.random.RandomState(0).randint(256, size=(*size, 3), dtype=np.uint8)
    Image.fromarray(noise).convert(mode).save(path, subsampling=subsampling, progressive=progressive)
    assert (load_pixels(path, 16) == load_pixels(np.asarray(images.open_upright(path, 16)), 16)).all()
