"""Nets unlike our own: other data, layers that only the installed Caffe knows, and faults in their files."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest

from pysenti.base.errors import PysentiError
from pysenti.formats.blobs import read_weights, write_weights
from pysenti.formats.layers import LAYER_TYPES
from pysenti.formats.nets import check_self_contained
from pysenti.formats.network import Network
from pysenti.formats.prototxt import read_net
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import Datum
from tests.random_jobs import layer, plain_caffe
from tests.small_models import distance, parse_net, random_weights, write_lmdb
from tests.support import invoke
from tests.three_classes import DENSE, training_command

HEAD = layer("head", "InnerProduct", ["data"], DENSE) + layer("loss", "SoftmaxWithLoss", ["head", "label"])
DOUBLING_LAYER = """
import caffe

class Twice(caffe.Layer):
    def setup(self, bottom, top): assert self.param_str == 'a "b" # c'
    def reshape(self, bottom, top): top[0].reshape(*bottom[0].data.shape)
    def forward(self, bottom, top): top[0].data[...] = 2 * bottom[0].data
    def backward(self, top, propagate_down, bottom): bottom[0].diff[...] = 2 * top[0].diff
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(net, settings="", status=0):
    command = training_command(f"max_iter: 4 base_lr: 0.001 {settings}")
    Path("net").write_text(net)
    return invoke(*command, "--precision", "fp32", status=status)


def data(source, batch=2, tops=("data", "label"), backend="backend: LMDB"):
    return layer(
        tops[0], "Data", [], f'data_param {{ source: "{source}" {backend} batch_size: {batch} }}', tops
    )


def png(*shape):
    return cv2.imencode(".png", np.full(shape, 3, np.uint8))[1].tobytes()


def write_encoded(photos):
    records = [Datum(data=photo, encoded=True).SerializeToString() for photo in photos]
    write_records(Path("photos"), ((b"%d.png" % number, record) for number, record in enumerate(records)))


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (b"no photo", r"photos: record '2.png' holds a photo that cannot be decoded"),
        (png(4, 4), r"photos: record '2.png' and the first differ .* add `force_color: true`"),
    ],
    ids=["undecodable", "grey"],
)
def test_a_record_that_stops_training_is_named(odd, message):
    write_encoded([png(4, 4, 3), png(4, 4, 3), odd, png(4, 4, 3)])
    assert re.search(message, train(data("photos") + HEAD, status=1))


def test_a_missing_photo_of_a_list_is_named_before_training():
    Path("a.png").write_bytes(png(4, 4, 3))
    Path("list").write_text("a.png 0\nb.png 1\n")
    net = layer("data", "ImageData", [], 'image_data_param { source: "list" }', ["data", "label"]) + HEAD
    shown = train(net, status=1)
    assert "list, line 2: 'b.png' is not a file" in shown and "Solving" not in shown


def test_an_lmdb_given_without_its_backend_is_told_from_a_leveldb():
    assert "write `backend: LMDB`" in train(data("lmdb", backend="") + HEAD, status=1)


@pytest.mark.torch
def test_a_leveldb_trains_as_the_same_lmdb_does():
    plyvel = pytest.importorskip("plyvel")
    arrays, labels = np.random.RandomState(0).normal(size=(5, 4)), [0, 2, 1, 1, 0]
    write_lmdb(Path("lmdb"), arrays, labels)
    with plyvel.DB("level", create_if_missing=True) as database:
        for number, pair in enumerate(zip(arrays, labels)):
            database.put(record_key(number), array_record(*pair))
    heads = []
    for source in (data("lmdb"), data("level", backend="")):
        train(source + HEAD)
        heads.append(read_weights(Path("out/net_iter_4.caffemodel"))["head"][0].tolist())
    assert heads[0] == heads[1]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_an_lmdb_too_large_for_the_address_space_is_named():
    script = """
import resource, pathlib
from pysenti.formats.records import open_records
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**23,) * 2)
open_records(pathlib.Path("lmdb"))
"""
    write_lmdb(Path("lmdb"), [np.zeros(2**20)] * 6, [0] * 6)
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "lmdb: the LMDB's map cannot be allocated" in said


def test_a_fully_convolutional_net_learns_from_photos_of_several_sizes():
    random, sizes = np.random.RandomState(0), [(6, 9), (8, 7), (11, 6)]
    masks = [random.choice([0, 1, 255], (1, *size)).astype(np.uint8) for size in sizes]
    write_lmdb(Path("photos"), [random.normal(size=(3, *size)) for size in sizes], [0] * 3)
    write_lmdb(Path("masks"), masks, [0] * 3)
    filters = 'num_output: 2 stride: 2 kernel_size: 4 weight_filler { type: "bilinear" }'
    net = (
        data("photos", 1, ["data"])
        + data("masks", 1, ["label"])
        + layer("down", "Convolution", ["data"], f"convolution_param {{ {filters} pad: 3 }}")
        + layer("up", "Deconvolution", ["down"], f"convolution_param {{ {filters} }}")
        + layer("score", "Crop", ["up", "data"], "crop_param { offset: 3 }")
        + layer("loss", "SoftmaxWithLoss", ["score", "label"], "loss_param { ignore_label: 255 }")
    )
    train(net)
    # As recorded from Caffe.
    assert read_weights(Path("out/net_iter_4.caffemodel"))["up"][1][0] == pytest.approx(4.07394e-4, rel=1e-4)


@pytest.mark.parity
def test_a_net_in_the_manner_of_lrcn_trains_as_on_caffe():
    """Photos from a list, and sentences from HDF5 with time along the rows."""
    random = np.random.RandomState(0)
    for number in range(3):
        cv2.imwrite(f"{number}.png", random.randint(256, size=(9, 7, 3)).astype(np.uint8))
    Path("list").write_text("0.png 0\n1.png 0\n2.png 0\n")
    with h5py.File("sentences.h5", "w") as file:
        file["cont"] = (np.arange(8)[:, None] % 4 > [0, 0]).astype(float)
        file["input"], file["target"] = random.randint(5, size=(8, 2)), random.randint(-1, 5, size=(8, 2))
    Path("files").write_text("sentences.h5\n")
    photos = 'image_data_param { source: "list" batch_size: 2 new_height: 4 new_width: 4 }'
    net = (
        layer("data", "ImageData", [], photos + "transform_param { scale: 0.01 }", ["data", "label"])
        + layer(
            "data",
            "HDF5Data",
            [],
            'hdf5_data_param { source: "files" batch_size: 4 }',
            ["cont", "input", "target"],
        )
        + 'layer { name: "silence" type: "Silence" bottom: "label" }'
        + layer("fc", "InnerProduct", ["data"], DENSE)
        + layer("words", "Embed", ["input"], "embed_param { input_dim: 5 num_output: 3 bias_term: false }")
        + layer("lstm", "LSTM", ["words", "cont", "fc"], "recurrent_param { num_output: 3 }")
        + layer("rnn", "RNN", ["lstm", "cont"], "recurrent_param { num_output: 3 }")
        + layer("next", "InnerProduct", ["rnn"], "inner_product_param { num_output: 5 axis: 2 }")
        + layer(
            "loss",
            "SoftmaxWithLoss",
            ["next", "target"],
            "loss_weight: 4 loss_param { ignore_label: -1 } softmax_param { axis: 2 }",
        )
        + layer("right", "Accuracy", ["next", "target"], "accuracy_param { axis: 2 ignore_label: -1 }")
    )
    write_weights(Path("start"), random_weights(parse_net(net)))
    train(net, 'clip_gradients: 3 weights: "start"')
    ours = read_weights(Path("out/net_iter_4.caffemodel").rename("ours"))
    Path("solver").write_text(Path("solver").read_text().replace('weights: "start"', ""))
    plain_caffe("train", "-solver", "solver", "-weights", "start")
    start = read_weights(Path("start"))
    for name, arrays in read_weights(Path("out/net_iter_4.caffemodel")).items():
        assert distance(ours[name][0] - start[name][0], arrays[0] - start[name][0]) < 1e-3, name


@pytest.mark.caffe
def test_window_data_trains_on_caffe():
    Path("a.png").write_bytes(png(20, 20, 3))
    Path("windows").write_text("# 0\na.png\n3\n20\n20\n2\n1 0.9 2 2 12 12\n0 0.1 5 5 15 15\n")
    settings = 'window_data_param { source: "windows" batch_size: 4 } transform_param { crop_size: 5 }'
    assert "Optimization Done" in train(layer("data", "WindowData", [], settings, ["data", "label"]) + HEAD)


def test_a_solver_may_name_its_own_weights():
    write_weights(Path("start"), {"head": [np.ones((3, 4)), np.ones(3)]})
    assert "Copied from start: head" in train(data("lmdb") + HEAD, 'weights: "start"')


@pytest.mark.torch
def test_a_label_that_the_net_computes_out_of_range_names_the_layer():
    shifted = layer("shift", "Power", ["label"], "power_param { shift: 1 }", ["label"])
    assert "layer 'loss' got a label" in train(data("lmdb") + shifted + HEAD, status=1)


def test_a_python_layer_trains_on_caffe_and_is_refused_on_torch(engine, monkeypatch):
    Path("own.py").write_text(DOUBLING_LAYER)
    monkeypatch.setenv("PYTHONPATH", os.getcwd(), os.pathsep)
    settings = r"""python_param { module: "own" layer: "Twice" param_str: 'a "b" # c' }"""
    net = data("lmdb") + layer("twice", "Python", ["data"], settings) + HEAD.replace('"data"', '"twice"')
    if engine.name == "caffe":
        assert "Optimization Done" in train(net)
    else:
        assert "'python_param' is not a net field that pysenti implements" in train(net, status=1)


@pytest.mark.caffe
def test_a_layer_that_only_the_installed_caffe_knows_runs(engine, monkeypatch):
    monkeypatch.delitem(LAYER_TYPES, "PReLU")
    Path("net").write_text(
        'input: "x" input_dim: [1, 2, 1, 1]' + layer("only theirs", "PReLU", ["x"], tops=["y"])
    )
    network = Network.checked(read_net(Path("net")), {"only theirs": [np.array([0.5, 3], "f")]}, Path())
    run = engine.load(network, {"x": (1, 2, 1, 1)}, ["y"])
    assert run({"x": -np.ones((3, 2, 1, 1), "f")})["y"].ravel().tolist() == [-0.5, -3] * 3


@pytest.mark.caffe
@pytest.mark.parametrize(
    ("kind", "settings"),
    [("Swish", ""), ("Pooling", "pooling_param { kernel_size: 1 pool: STOCHASTIC }")],
)
def test_a_layer_that_the_installed_caffe_lacks_is_named(kind, settings):
    assert f"layer 'new' ({kind})" in train(
        data("lmdb") + layer("new", kind, ["data"], settings) + HEAD, status=1
    )


@pytest.mark.parametrize(
    "text",
    [
        layer("a", "Python", ["x"]),
        layer("a", "ImageData", []),
        layer("a", "HDF5Output", ["x", "x"], 'hdf5_output_param { file_name: "out" }'),
        layer("a", "InfogainLoss", ["x", "x"], 'infogain_loss_param { source: "matrix" }'),
        layer("a", "Own", ["x"], r'unknown_field: "own_param { table: \"secrets\" }"'),
    ],
)
def test_a_strangers_net_can_neither_run_code_nor_name_a_file(text):
    with pytest.raises(PysentiError, match="layer 'a'"):
        check_self_contained(parse_net(text).layer)
