import subprocess
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from data_tools.image_lmdb import build_lmdb
from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, sibling
from pysenti.formats import photo_lmdb
from pysenti.formats.blobs import read_mean
from pysenti.formats.records import open_records
from pysenti.photos.decoding import Preprocessing, load_pixels
from tests.support import CAFFE_ENV, run

SIZE = 32


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Six colourful photos of different sizes."""
    folder, random = tmp_path_factory.mktemp("my photos"), np.random.default_rng(0)
    paths = [str(folder / f"photo {index}.jpg") for index in range(6)]
    for index, path in enumerate(paths):
        patches = Image.fromarray(random.integers(0, 256, (4, 4, 3), np.uint8))
        patches.resize((40 + 9 * index, 50), Image.BILINEAR).save(path)
    return paths


@pytest.fixture
def pairs(photos):
    return [(path, label) for label, path in enumerate(photos)]


def stored(folder):
    records = open_records(folder)
    return [records.decode(record) for record in records]


def planes(path):
    return load_pixels(path, SIZE).transpose(2, 0, 1)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), min_size=1), st.booleans(), st.integers(0, 9)
)
def test_each_pair_is_one_record_and_the_mean_is_theirs(tmp_path_factory, photos, rows, raw, seed):
    out = tmp_path_factory.mktemp("out")
    summary = build_lmdb(
        [(photos[index], label) for index, label in rows], out, size=SIZE, raw=raw, seed=seed
    )
    originals, found = np.array([planes(path) for path in photos], float), []
    for pixels, label in stored(out):
        errors = np.abs(originals - pixels).mean(axis=(1, 2, 3))
        assert errors.min() <= (0 if raw else 4)
        found.append((errors.argmin(), label))
    assert Counter(found) == Counter(rows)
    assert (summary.records, summary.photos) == (len(rows), len(dict(rows)))
    mean = np.mean([pixels for pixels, _ in stored(out)], axis=0)
    np.testing.assert_allclose(read_mean(out / "mean.binaryproto"), mean, atol=1e-4)


def test_the_seed_shuffles_records_and_a_photo_is_decoded_once(tmp_path, photos, monkeypatch):
    decoded = []
    monkeypatch.setattr(
        photo_lmdb, "load_pixels", lambda path, size: decoded.append(path) or load_pixels(path, size)
    )
    pairs = [(photos[label // 5], label) for label in range(10)]
    orders = []
    for seed in (0, 1):
        build_lmdb(pairs, tmp_path / str(seed), size=SIZE, seed=seed)
        orders.append([label for _, label in stored(tmp_path / str(seed))])
    assert orders[0] == [8, 4, 0, 7, 2, 9, 5, 6, 1, 3] != orders[1]  # the same on every machine
    assert Counter(decoded) == {photos[0]: 2, photos[1]: 2}


def test_an_existing_lmdb_is_replaced_only_when_asked(tmp_path, pairs):
    out = tmp_path / "lmdb"
    build_lmdb(pairs, out, size=SIZE, multi_hot=6)
    with pytest.raises(PysentiError, match="--overwrite"):
        build_lmdb(pairs[:2], out, size=SIZE)
    assert len(stored(out)) == 6
    build_lmdb(pairs[:2], out, size=SIZE, overwrite=True)
    assert len(stored(out)) == 2
    assert not (out / "labels").exists()


@pytest.mark.parametrize(
    "names", [["out"], ["out/a.jpg"], ["out/data.mdb", "out/a.txt"], ["out/data.mdb", "out/labels/a"]]
)
def test_overwrite_spares_anything_else(tmp_path, pairs, names):
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("mine")
    with pytest.raises(PysentiError, match="other than an LMDB"):
        build_lmdb(pairs, tmp_path / "out", overwrite=True)
    assert all((tmp_path / name).read_text() == "mine" for name in names)


def test_an_interrupted_build_leaves_the_old_lmdb_and_no_draft(tmp_path, pairs, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    out = tmp_path / "lmdb [1]"
    build_lmdb(pairs, out, size=SIZE)
    sibling(out, "draft1").mkdir()  # as a killed run leaves it
    monkeypatch.setattr(photo_lmdb, "write_mean", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build_lmdb(pairs[:1], out, size=SIZE, overwrite=True)
    assert len(stored(out)) == 6
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [out]


def test_two_builds_do_not_share_an_output(tmp_path, pairs):
    with exclusive(tmp_path / "lmdb"), pytest.raises(PysentiError, match="another command"):
        build_lmdb(pairs, tmp_path / "lmdb")


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "no photos"),
        ([("absent.jpg", 0)], "--root"),
        ([(__file__, 0)], "none of the photos can be read"),
        ([(__file__, 3)], "label 3 is outside the classes 0 to 2"),
    ],
)
def test_nothing_is_written_from_unusable_pairs(tmp_path, pairs, message):
    with pytest.raises(PysentiError, match=message):
        build_lmdb(pairs, tmp_path / "lmdb", multi_hot=3)
    assert not (tmp_path / "lmdb").exists()


def test_the_command_names_and_skips_unreadable_photos(tmp_path, photos):
    (tmp_path / "broken.jpg").write_bytes(b"<html>")
    (tmp_path / "list.txt").write_text(
        f"{photos[0]} 0 \nbroken.jpg 1\ngone.jpg 1\n{photos[0]} 2\n{photos[1]} 3\n"
    )
    out = tmp_path / "my lmdb"
    done = run(
        "pysenti-data",
        "lmdb",
        tmp_path / "list.txt",
        out,
        "--size",
        SIZE,
        "--raw",
        "--multi-hot",
        4,
        status=1,
    )
    assert "broken.jpg" in done.stderr and "gone.jpg" in done.stderr
    assert done.stdout == f"{out}: 2 records of 2 photos; skipped 2 unreadable\n"
    flags = {
        pixels.tobytes(): hot.tolist() for (pixels, _), (hot, _) in zip(stored(out), stored(out / "labels"))
    }
    assert flags == {
        planes(photos[0]).tobytes(): [[[1]], [[0]], [[1]], [[0]]],
        planes(photos[1]).tobytes(): [[[0]], [[0]], [[0]], [[1]]],
    }


def first_batch_in_caffe(folder, batch_size, transform=""):
    import caffe

    net_file = folder.parent / "net.prototxt"
    net_file.write_text(
        f"""layer {{ name: "data" type: "Data" top: "data" top: "label" transform_param {{ {transform} }}
            data_param {{ source: "{folder}" backend: LMDB batch_size: {batch_size} }} }}"""
    )
    net = caffe.Net(str(net_file), caffe.TEST)
    batch = net.forward()
    return batch["data"].copy(), batch["label"].astype(int).tolist()


@pytest.mark.caffe
@pytest.mark.parametrize("raw", [True, False])
def test_caffe_reads_the_records_and_computes_the_same_mean(tmp_path, pairs, raw):
    out = tmp_path / "my lmdb"
    build_lmdb([*pairs, (pairs[0][0], 9)], out, size=SIZE, raw=raw)
    pixels, labels = zip(*stored(out))
    data, caffe_labels = first_batch_in_caffe(out, 7)
    assert caffe_labels == list(labels)
    np.testing.assert_allclose(data, pixels, atol=0 if raw else 1)
    subprocess.run([CAFFE_ENV / "bin" / "compute_image_mean", out, tmp_path / "mean"], check=True)
    ours, caffes = read_mean(out / "mean.binaryproto"), read_mean(tmp_path / "mean")
    np.testing.assert_allclose(ours, caffes, atol=1e-4 if raw else 0.5)


@pytest.mark.caffe
def test_a_photo_gives_the_same_tensor_from_its_file_as_through_caffes_data_layer(tmp_path, photos, pairs):
    out = tmp_path / "lmdb"
    build_lmdb(pairs, out, size=SIZE, raw=True)
    data, labels = first_batch_in_caffe(out, 6, f'crop_size: 27 mean_file: "{out}/mean.binaryproto"')
    preprocess = Preprocessing(SIZE, 27, read_mean(out / "mean.binaryproto"))
    np.testing.assert_array_equal(data, [preprocess(photos[label]) for label in labels])


@pytest.mark.caffe
def test_caffe_reads_multi_hot_labels_in_step_with_the_photos(tmp_path, photos, pairs):
    out = tmp_path / "lmdb"
    build_lmdb([*pairs, (photos[2], 6)], out, size=SIZE, raw=True, multi_hot=7)
    data, flags = first_batch_in_caffe(out, 6)[0], first_batch_in_caffe(out / "labels", 6)[0]
    assert flags.shape == (6, 7, 1, 1)
    for pixels, hot in zip(data, flags):
        np.testing.assert_array_equal(pixels, planes(photos[hot.argmax()]))
        assert hot[6] == hot[2]
