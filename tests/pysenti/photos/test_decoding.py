import io
import os
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from pysenti.base.errors import PysentiError
from pysenti.photos import decoding as images
from pysenti.photos.decoding import Preprocessing, UnreadablePhoto, load_ahead, load_pixels, preprocess_for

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
        ("photo.jp2", Image.new("RGB", (32, 32), ORANGE), ORANGE_BGR),
        ("photo.pnm", Image.new("RGB", (32, 32), ORANGE), ORANGE_BGR),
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


CENTRE = Preprocessing(32, 32, np.zeros((3, 1, 1), np.float32), interpolation="bicubic", fit="centre")


def noise(height, width):
    return Image.fromarray(np.random.RandomState(0).randint(256, size=(height, width, 3), dtype=np.uint8))


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def difference(pixels, expected):
    return np.abs(pixels.astype(int) - expected).max()


@given(st.integers(38, 127), st.integers(16, 300), st.booleans(), st.integers(27, 32))
def test_the_centre_fit_is_torchvisions_resize_and_crop(short, long, is_tall, crop):
    jpeg = saved(noise(long, short) if is_tall else noise(short, long), "JPEG")
    image = Image.open(io.BytesIO(jpeg))
    width, height = (int(32 * side / min(image.size)) for side in image.size)
    left, top = round((width - crop) / 2), round((height - crop) / 2)
    whole = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    expected = whole[top : top + crop, left : left + crop, ::-1]
    assert np.array_equal(replace(CENTRE, crop=crop).pixels(jpeg), expected)


def test_a_large_jpeg_is_decoded_at_reduced_scale(monkeypatch):
    smooth = noise(6, 8).resize((640, 480), Image.Resampling.BICUBIC)
    expected, sizes, resize = CENTRE.pixels(smooth), [], Image.Image.resize
    monkeypatch.setattr(
        Image.Image, "resize", lambda image, *a: sizes.append(image.size) or resize(image, *a)
    )
    assert difference(CENTRE.pixels(saved(smooth, "JPEG", quality=95)), expected) <= 6
    assert sizes == [(80, 60)]


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(1_000_000, 1), (1, 1_000_000)])
def test_a_strip_is_not_enlarged_whole(size, interpolation):
    view = replace(CENTRE, resize=224, crop=224, interpolation=interpolation)  # whole, it would take 200 GB
    strip, (x, y) = Image.new("RGB", size), (size[0] // 2, size[1] // 2)
    strip.paste(ORANGE, (x - 4, y - 4, x + 4, y + 4))
    assert difference(view.pixels(strip), ORANGE_BGR) == 0


def test_nets_that_resize_alike_share_a_decoding(monkeypatch):
    squash = Preprocessing(32, 28, CENTRE.mean)
    nets = [squash, replace(squash, crop=24, mean=CENTRE.mean + 1), CENTRE, replace(CENTRE, crop=24)]
    content = saved(noise(40, 50), "PNG")
    expected, decoded, pixels = [net(content) for net in nets], [], Preprocessing.pixels
    monkeypatch.setattr(Preprocessing, "pixels", lambda net, photo: decoded.append(net) or pixels(net, photo))
    reader, writer = os.pipe()
    os.write(writer, content)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert all(map(np.array_equal, preprocess_for(nets, pipe), expected))
    assert len(decoded) == 3


def test_a_photo_in_memory_gives_the_files_pixels(tmp_path):
    path, exif = tmp_path / "photo.jpg", Image.Exif()
    exif[0x0112] = 6
    noise(30, 50).save(path, exif=exif)
    with path.open("rb") as file, Image.open(path) as image:
        for photo in (path.read_bytes(), bytearray(path.read_bytes()), file, file, image, image):
            assert images.is_photo(photo)
            assert np.array_equal(CENTRE(photo), CENTRE(path))
            assert np.array_equal(load_pixels(photo, 16), load_pixels(path, 16))
        assert image.size == (50, 30)


def test_a_tensor_has_its_channels_first_or_last():
    torch = pytest.importorskip("torch")
    array = np.array(noise(30, 50))
    last = torch.from_numpy(array)
    for tensor in (last, last.permute(2, 0, 1), (last.permute(2, 0, 1) / 255).requires_grad_()):
        assert np.array_equal(CENTRE(tensor), CENTRE(array))
    assert not images.is_photo(last[None])


@pytest.mark.parametrize("value", [None, 3, {"image": "a.jpg"}, [[0]], io.StringIO("text")])
def test_any_other_value_is_refused(value):
    with pytest.raises(PysentiError, match=f"a photo is a path, .* not {type(value).__name__}"):
        CENTRE(value)


@pytest.mark.parametrize("name", ["turned.heic", "turned.avif"])
def test_heic_and_avif_are_read_upright(name):
    """Each stores a black left half and an orange right half, with a quarter turn to the right."""
    path = Path(__file__).with_name("samples") / name
    pixels = load_pixels(path, 16)
    assert difference(pixels[:6], 0) <= 8
    assert difference(pixels[10:], ORANGE_BGR) <= 8
    with pytest.raises(UnreadablePhoto):
        load_pixels(path.read_bytes()[:250], 16)


def test_a_jpeg_loads_no_plugin(tmp_path):
    noise(9, 9).save(tmp_path / "photo.jpg")
    code = (
        "import sys; from pysenti.photos.decoding import open_upright; open_upright('photo.jpg', 8); "
        "sys.exit(bool({'pillow_heif', 'PIL.ImageCms', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_more(tmp_path, mode, progressive):
    jpeg = saved(noise(90, 70).convert(mode), "JPEG", progressive=progressive)
    for cut in (1, 2):
        (tmp_path / "photo.jpg").write_bytes(jpeg[:-cut])
        assert np.array_equal(load_pixels(tmp_path / "photo.jpg", 16), load_pixels(jpeg, 16))
        assert np.array_equal(CENTRE(tmp_path / "photo.jpg"), CENTRE(jpeg))
    with pytest.raises(UnreadablePhoto, match="truncated"):
        load_pixels(jpeg[:-40], 16)


def test_a_raw_file_is_not_taken_for_its_thumbnail(tmp_path):
    noise(12, 16).save(tmp_path / "DSC_1.NEF", "TIFF")
    with pytest.raises(UnreadablePhoto, match="camera raw file"):
        load_pixels(tmp_path / "DSC_1.NEF", 8)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# With the tags of two primaries swapped, a photo's first channel is blue.
SWAPPED = SRGB.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize(("mode", "name"), [("RGB", "a.jpg"), ("RGBA", "a.png")])
def test_a_colour_profile_counts_only_where_it_is_asked_for(tmp_path, mode, name, interpolation):
    view, path = replace(CENTRE, interpolation=interpolation), tmp_path / name
    Image.new(mode, (40, 40), ORANGE).save(path, icc_profile=SWAPPED)
    assert difference(view.pixels(path), ORANGE_BGR) <= 3
    assert difference(load_pixels(path, 8), ORANGE_BGR) <= 3
    assert difference(replace(view, colour_profiles=True).pixels(path), ORANGE) <= 3
    assert difference(np.asarray(images.open_upright(path, 8, colour_profiles=True)), ORANGE_BGR) <= 3


@pytest.mark.parametrize("profile", [SRGB, SWAPPED[:90], SWAPPED.replace(b"RGB ", b"GRAY", 1)], ids=range(3))
def test_a_profile_that_is_srgb_or_unusable_changes_nothing(profile):
    png = saved(noise(40, 40), "PNG", icc_profile=profile)
    assert np.array_equal(replace(CENTRE, colour_profiles=True)(png), CENTRE(png))


def grey_tiff(value, kind, photometric=1):
    """One pixel. Pillow cannot write most of these kinds."""
    sample = np.array([value], kind)
    tags = {256: 1, 257: 1, 258: 8 * sample.nbytes, 259: 1, 262: photometric, 273: 8, 278: 1}
    tags.update({279: sample.nbytes, 339: "uif".index(sample.dtype.kind) + 1})
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, number) for tag, number in tags.items())
    return b"II*\0" + struct.pack("<I4sH", 12, sample.tobytes(), len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(
    ("value", "kind", "photometric"),
    [
        (55, "u1", 0),
        (55 * 257, "u2", 0),
        (55 / 255, "f4", 0),
        (200 << 7, "i2", 1),
        (200 << 24, "u4", 1),
        (200 << 23, "i4", 1),
        (200 * 257, "i4", 1),
        (200, "i4", 1),
        (200 / 255, "f4", 1),
        (200, "f4", 1),
    ],
)
def test_a_grey_tiff_of_any_depth_keeps_its_brightness(tmp_path, value, kind, photometric):
    (tmp_path / "grey.tif").write_bytes(grey_tiff(value, kind, photometric))
    assert (load_pixels(tmp_path / "grey.tif", 2) == 200).all()


@pytest.mark.parametrize(("value", "kind"), [(-5, "i4"), (2.5, "f4"), (np.nan, "f4")])
def test_a_tiff_whose_white_is_unknown_is_refused(value, kind):
    with pytest.raises(UnreadablePhoto, match="black and white are unknown"):
        load_pixels(grey_tiff(value, kind), 2)
