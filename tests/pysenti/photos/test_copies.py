import os
import shutil

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pysenti.photos import copies
from pysenti.photos.copies import SIGNATURE, copy_groups, group_signatures


def scene(seed):
    coarse = np.random.RandomState(seed).randint(256, size=(6, 8, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((160, 120), Image.Resampling.BICUBIC)


def save(folder, images, suffix=".png", **options):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{number}{suffix}" for number in range(len(images))]
    for image, path in zip(images, paths):
        image.save(path, **options)
    return paths


def test_resized_and_recompressed_copies_join_their_original(tmp_path):
    scenes = [scene(seed) for seed in range(20)]
    paths = save(tmp_path / "a", scenes) + save(tmp_path / "b", scenes, ".jpg", quality=40)
    paths += save(tmp_path / "c", [image.resize((64, 64)) for image in scenes], ".webp")
    assert copy_groups(paths) == [*range(20)] * 3
    assert copy_groups(paths[::-1]) == [*range(20)] * 3


def test_flat_photos_join_only_their_exact_copies(tmp_path):
    colours = ["red", "blue", "black", (0, 0, 3), "white", "red"]
    assert copy_groups(save(tmp_path, [Image.new("RGB", (9, 9), c) for c in colours])) == [0, 1, 2, 3, 4, 0]


def test_one_shape_in_other_colours_is_no_copy(tmp_path):
    grey, black = scene(0).convert("L"), Image.new("L", (160, 120))
    tints = [Image.merge("RGB", bands) for bands in ([grey, black, black], [black, grey, black])]
    assert copy_groups(save(tmp_path, tints)) == [0, 1]


def test_a_slow_fade_does_not_join_its_ends(tmp_path):
    groups = copy_groups(save(tmp_path, [Image.blend(scene(0), scene(1), step / 60) for step in range(61)]))
    assert len({groups[0], groups[30], groups[60]}) == 3
    assert len(set(groups)) < 15


def test_unreadable_photos_stand_alone(tmp_path):
    (tmp_path / "empty.jpg").touch()
    bad = [tmp_path / "empty.jpg", tmp_path / "missing.jpg"]
    assert copy_groups(bad * 2 + save(tmp_path, [scene(0)] * 2)) == [0, 1, 2, 3, 4, 4]
    assert copy_groups(bad) == [0, 1]
    assert copy_groups([]) == []


def test_a_photo_is_decoded_once_and_again_when_its_bytes_change(tmp_path, monkeypatch):
    paths = save(tmp_path, [scene(100), scene(101)], ".bmp")
    assert copy_groups(paths) == [0, 1]
    monkeypatch.setattr(copies, "open_upright", None)
    before = paths[1].stat()
    shutil.copy(*paths)
    os.utime(paths[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert copy_groups(paths) == [0, 0]


def random_signatures(count):
    return np.frombuffer(bytearray(np.random.RandomState(0).bytes(count * SIGNATURE.itemsize)), SIGNATURE)


@given(st.sets(st.integers(0, 62), max_size=6))
def test_hashes_within_six_bits_are_always_compared(bits):
    signatures = random_signatures(50)
    for field in ("hash", "grey", "colours"):
        signatures[field][40] = signatures[field][7]
    signatures["hash"][40] ^= np.uint64(sum(1 << bit for bit in bits))
    assert group_signatures(signatures).tolist() == [*range(40), 7, *range(41, 50)]


def test_many_equal_hashes_are_not_compared_in_all_pairs(monkeypatch):
    signatures, compared, distances = random_signatures(1000), [], copies._distances
    signatures["hash"] = 1
    monkeypatch.setattr(copies, "_distances", lambda a, b: compared.append(len(a)) or distances(a, b))
    assert group_signatures(signatures).tolist() == list(range(1000))
    assert sum(compared) <= 1000 * copies.NEIGHBOURS
