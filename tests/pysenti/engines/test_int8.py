"""The 8-bit path, on a net that has each kind of layer that it treats apart."""

from dataclasses import replace

import numpy as np
import pytest

from pysenti.base.errors import PysentiError
from pysenti.encoders.backbones import backbone_cnn
from pysenti.encoders.cnn import Cnn
from pysenti.encoders.encoder import Encoder
from pysenti.engines import choose_engine
from pysenti.engines.torch import devices
from pysenti.formats.network import Network
from pysenti.photos.decoding import Preprocessing
from tests.random_jobs import layer
from tests.small_models import distance, parse_net, random_weights


def convolution(name, bottom, settings):
    return layer(name, "Convolution", [bottom], f"convolution_param {{ {settings} }}")


def relu(name):
    return layer(f"{name} relu", "ReLU", [name], tops=[name])


NET = (
    'input: "data" input_dim: [1, 3, 48, 48]'
    + convolution("first", "data", "num_output: 16 kernel_size: 5 stride: 2")
    + relu("first")
    + layer("norm", "LRN", ["first"], "lrn_param { alpha: 0.01 }")
    + convolution("left", "norm", "num_output: 8 kernel_size: 3 pad: 1 group: 2")
    + relu("left")
    + convolution("right", "norm", "num_output: 8 kernel_size: 1 bias_term: false")
    + layer("statistics", "BatchNorm", ["right"], tops=["right"])
    + layer("scale", "Scale", ["right"], "scale_param { bias_term: true }", ["right"])
    + relu("right")
    + layer("both", "Concat", ["left", "right"])
    + layer("pool", "Pooling", ["both"], "pooling_param { kernel_size: 3 stride: 2 }")
    + convolution("change", "pool", "num_output: 16 kernel_size: 3 pad: 1 group: 2")
    + layer("sum", "Eltwise", ["pool", "change"])
    + relu("sum")
    + layer("scores", "InnerProduct", ["sum"], "inner_product_param { num_output: 30 }")
    + layer("prob", "Softmax", ["scores"])
)


@pytest.fixture
def rounding(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSENTI_CACHE", str(tmp_path))
    try:
        return choose_engine("torch", precision="int8", results="classes")
    except PysentiError as error:
        pytest.skip(str(error))


@pytest.fixture
def cnn():
    net = parse_net(NET)
    weights = random_weights(net)
    weights["first"][0] /= 64
    return Cnn(Network(net, weights), Preprocessing(48, 48, np.full((3, 1, 1), 115, np.float32)))


def scores_of(cnn, engine, count=300):
    from skimage.data import stereo_motorcycle

    scene, corners = stereo_motorcycle()[0], np.random.RandomState(0).randint(300, size=(count, 2))
    return np.array(
        list(Encoder([cnn], "prob", engine).encode(scene[y : y + 200, x : x + 400] for y, x in corners))
    )


@pytest.mark.torch
def test_a_rounded_net_keeps_its_top_class_and_is_converted_once(
    cnn, rounding, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("pysenti.engines.openvino.int8.MIN_MULTIPLICATIONS", 0)
    exact, rounded = (scores_of(cnn, engine) for engine in (replace(rounding, precision="fp32"), rounding))
    assert 1e-4 < distance(rounded, exact) < 0.08
    assert (rounded.argmax(1) == exact.argmax(1)).mean() >= 0.95
    assert np.array_equal(scores_of(cnn, rounding, count=1), rounded[:1])  # whatever else is in its batch
    assert capsys.readouterr().err.count("Converting") == 1

    blob = max(tmp_path.glob("int8/*/*.blob"), key=lambda path: path.stat().st_size)
    whole = blob.read_bytes()
    for length in (0, 7, len(whole) // 2, len(whole) - 9):
        blob.unlink()  # it is still mapped
        blob.write_bytes(whole[:length])
        with pytest.raises(PysentiError, match="blob: it is cut off"):
            scores_of(cnn, rounding, count=1)

    cnn.network.weights["scores"][1][7] += 50
    assert set(scores_of(cnn, rounding, count=8).argmax(1)) == {7}


@pytest.mark.torch
def test_a_net_that_rounding_disturbs_keeps_floats(cnn, rounding, monkeypatch, capsys):
    monkeypatch.setattr("pysenti.engines.openvino.int8.MIN_MULTIPLICATIONS", 0)
    cnn.network.weights["first"][0][0] *= 1e4  # one loud channel, which nothing reads, takes the whole range
    cnn.network.net.layer[3].lrn_param.alpha = 0
    for name in ("left", "right"):
        cnn.network.weights[name][0][:, 0] = 0
    floats = replace(rounding, precision=rounding.float_precision)
    assert distance(scores_of(cnn, rounding, 4), scores_of(cnn, floats, 4)) == 0
    assert "disturbs it too much" in capsys.readouterr().err


@pytest.mark.torch
def test_clip_is_rounded_by_its_shipped_calibration(clip, monkeypatch):
    from skimage.data import stereo_motorcycle

    from pysenti.engines.openvino import int8

    if not devices.has_vnni():
        pytest.skip("CLIP keeps floats on this CPU")
    monkeypatch.delattr(int8, "calibrate")
    clip = backbone_cnn("clip")
    photos = [stereo_motorcycle()[0], *np.split(stereo_motorcycle()[1], 4)]
    default = Encoder([clip], None, choose_engine("torch", results="captions"))
    rounded, exact = (
        np.array(list(encoder.encode(photos)))
        for encoder in (default, Encoder([clip], None, choose_engine("torch", precision="fp32")))
    )
    assert default.engine.precision == "int8"
    assert 0.985 < (rounded * exact).sum(1).min() < 0.9999
    assert np.array_equal(next(default.encode(photos[3:])), rounded[3])

    tuned = {**clip.network.weights, "conv3": [1.1 * array for array in clip.network.weights["conv3"]]}
    assert not int8._shipped_scales(replace(clip.network, weights=tuned))


@pytest.mark.torch
def test_a_small_net_stays_exact(cnn, rounding, tmp_path):
    assert (
        distance(
            scores_of(cnn, rounding, 4),
            scores_of(cnn, replace(rounding, precision=rounding.float_precision), 4),
        )
        == 0
    )
    assert not (tmp_path / "int8").exists()


@pytest.mark.torch
@pytest.mark.parametrize(
    ("flags", "captions", "classes", "largest_weight"),
    [("sse2", "fp32", "fp32", 63), ("avx2", "fp32", "int8", 63), ("avx2 avx_vnni", "int8", "int8", 127)],
)
def test_the_default_follows_the_cpu(tmp_path, monkeypatch, flags, captions, classes, largest_weight):
    (tmp_path / "cpuinfo").write_text(f"flags : fpu {flags}\n")
    monkeypatch.setattr(devices, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    plain, residual = (
        Network(parse_net(text), {}) for text in (NET[: NET.index('layer { name: "sum"')], NET)
    )
    engines = [choose_engine("torch", results=results) for results in ("captions", "classes", "")]
    assert [engine.for_network(plain).precision for engine in engines] == [captions, classes, "fp32"]
    assert {engine.for_network(residual).numerics for engine in engines} == {("torch", "fp32")}
    assert devices.largest_int8_weight() == largest_weight
