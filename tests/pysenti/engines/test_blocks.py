"""A row's result is the same in any batch, and OpenVINO's layers compute what PyTorch's do."""

import subprocess
import sys
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pysenti.base.errors import PysentiError
from pysenti.engines import choose_engine
from pysenti.engines.blocks import find_rows, in_blocks
from pysenti.formats.nets import output_names
from pysenti.formats.network import Network
from pysenti.formats.shapes import blob_shapes
from tests.random_jobs import layer
from tests.small_models import distance, parse_net, random_weights
from tests.support import ROOT


def inputs_of(**shapes):
    dims = " ".join(f"shape {{ dim: {list(shape)} }}" for shape in shapes.values())
    return layer("in", "Input", [], f"input_param {{ {dims} }}", list(shapes))


def product(name, bottom, size, settings=""):
    return layer(name, "InnerProduct", [bottom], f"inner_product_param {{ num_output: {size} {settings} }}")


def convolution(name, bottom, settings):
    return layer(name, "Convolution", [bottom], f"convolution_param {{ {settings} }}")


NETS = {
    "classifier": inputs_of(data=(1, 3, 23, 23))
    + convolution("first", "data", "num_output: 12 kernel_size: 5 stride: 2 pad: 1")
    + layer("relu", "ReLU", ["first"], tops=["first"])
    + layer("norm", "LRN", ["first"], "lrn_param { alpha: 0.5 }")
    + convolution("second", "norm", "num_output: 18 kernel_size: 3 pad: 2 dilation: 2 group: 2")
    + layer("statistics", "BatchNorm", ["second"], tops=["second"])
    + layer("scale", "Scale", ["second"], "scale_param { bias_term: true }", ["second"])
    + layer("pool", "Pooling", ["second"], "pooling_param { kernel_size: 3 stride: 2 }")
    + product("hidden", "pool", 301)
    + layer("leaky", "ReLU", ["hidden"], "relu_param { negative_slope: 0.1 }", ["hidden"])
    + product("scores", "hidden", 37, "transpose: true")
    + layer("prob", "Softmax", ["scores"]),
    "attention": inputs_of(data=(1, 3, 8, 8))
    + convolution("keys", "data", "num_output: 6 kernel_h: 3 kernel_w: 2 bias_term: false")
    + layer("placed", "Bias", ["keys"], "bias_param { num_axes: -1 }")
    + product("query", "data", 6)
    + layer("matches", "Scale", ["placed", "query"], "scale_param { axis: 0 }")
    + layer("halves", "Slice", ["matches"], "slice_param { slice_point: 3 }", ["left", "right"])
    + layer("larger", "Eltwise", ["left", "right"], "eltwise_param { operation: MAX }")
    + layer("mixed", "Eltwise", ["larger", "right"], "eltwise_param { coeff: 2 coeff: -1 }")
    + layer("tiled", "Tile", ["mixed"], "tile_param { axis: 2 tiles: 2 }")
    + layer("cropped", "Crop", ["tiled", "left"], "crop_param { offset: [2, 0] }")
    + layer("both", "Concat", ["cropped", "matches"])
    + layer("shares", "Softmax", ["both"], "softmax_param { axis: 3 }")
    + layer("squares", "Reduction", ["shares"], "reduction_param { operation: SUMSQ axis: 3 }")
    + layer("flat", "Flatten", ["squares"]),
    "head": inputs_of(features=(1, 515))
    + layer("root", "Power", ["features"], "power_param { power: 0.5 scale: 2 shift: 0.1 }")
    + layer("standard", "MVN", ["root"], "mvn_param { across_channels: true }")
    + product("hidden", "standard", 67)
    + layer("squashed", "TanH", ["hidden"])
    + product("score", "squashed", 1)
    + layer("mood", "Sigmoid", ["score"]),
    "step": inputs_of(words=(1, 1), photo=(1, 33), before=(1, 1, 50), cell=(1, 1, 50))
    + layer("vectors", "Embed", ["words"], "embed_param { num_output: 20 input_dim: 7 }")
    + layer("continues", "Threshold", ["words"])
    + layer(
        "lstm",
        "LSTM",
        ["vectors", "continues", "photo", "before", "cell"],
        "recurrent_param { num_output: 50 expose_hidden: true }",
        ["hidden", "after", "cell_after"],
    )
    + product("scores", "hidden", 203, "axis: 2"),
}
ROWS = 70  # more than two blocks


def network_of(text):
    net = parse_net(text)
    return Network(net, random_weights(net))


def loaded(engine, network):
    shapes = blob_shapes(network.net)
    inputs = {name: shapes[name] for name in network.net.layer[0].top}
    return engine.load(network, inputs, output_names(network.net))


def random_inputs(rows, names):
    random = np.random.RandomState(0)
    draws = {name: random.uniform(0, 7, rows.shape(name, ROWS)) for name in names}
    return {name: np.floor(values) if name == "words" else values / 7 for name, values in draws.items()}


@lru_cache(maxsize=None)
def case(name, engine):
    network = network_of(NETS[name])
    rows, run = find_rows(network.net), loaded(engine, network)
    inputs = random_inputs(rows, network.net.layer[0].top)
    return run, rows.axes, inputs, run(inputs)


@pytest.mark.parametrize("name", NETS)
@pytest.mark.parametrize("way", ["fp32", "bf16", "fp32 on PyTorch", "bf16 on PyTorch"])
@settings(max_examples=8)
@given(chosen=st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=40))
def test_a_row_is_the_same_to_the_bit_in_any_batch(engine, name, way, chosen):
    if engine.name == "caffe" and way != "fp32":
        pytest.skip("Caffe has one way")
    engine = choose_engine(precision=way[:4])
    run, axes, inputs, whole = case(
        name, replace(engine, uses_openvino=False) if "PyTorch" in way else engine
    )
    found = run({blob: array.take(chosen, axes[blob]) for blob, array in inputs.items()})
    for blob, array in whole.items():
        assert np.array_equal(found[blob], array.take(chosen, axes[blob]))


@pytest.mark.torch
@pytest.mark.parametrize("name", NETS)
def test_openvino_agrees_with_pytorch(engine, name):
    found, expected = (
        case(name, replace(engine, uses_openvino=uses))[-1] for uses in (engine.uses_openvino, False)
    )
    assert max(distance(found[blob], expected[blob]) for blob in expected) < 1e-5


@pytest.mark.torch
@settings(max_examples=15)
@given(
    kind=st.sampled_from(["MAX", "AVE"]),
    size=st.integers(4, 9),
    kernel=st.integers(3, 4),
    stride=st.integers(1, 3),
    pad=st.integers(0, 2),
)
def test_openvino_pools_at_the_edges_as_pytorch_does(engine, kind, size, kernel, stride, pad):
    pooling = f"pooling_param {{ pool: {kind} kernel_size: {kernel} stride: {stride} pad: {pad} }}"
    network = network_of(inputs_of(data=(1, 2, size, 7)) + layer("pool", "Pooling", ["data"], pooling))
    inputs = {"data": np.random.RandomState(0).normal(size=(2, 2, size, 7))}
    found, expected = (
        loaded(way, network)(inputs)["pool"] for way in (engine, replace(engine, uses_openvino=False))
    )
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.torch
def test_a_head_stays_in_fp32(engine):
    assert np.array_equal(
        case("head", choose_engine(precision="bf16"))[-1]["mood"], case("head", engine)[-1]["mood"]
    )


@pytest.mark.torch
def test_the_common_layers_run_without_pytorch(engine):
    if not engine.uses_openvino:
        pytest.skip("OpenVINO is not installed")
    script = """
import sys
from tests.pysenti.engines.test_blocks import NETS, case, choose_engine
for name in NETS:
    case(name, choose_engine())
assert "torch" not in sys.modules and not sys.modules["openvino_telemetry"]
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    "mixing",
    [
        layer("y", "Softmax", ["x"], "softmax_param { axis: 0 }"),
        layer("y", "BatchNorm", ["x"], "batch_norm_param { use_global_stats: false }"),
        layer("y", "Reshape", ["x"], "reshape_param { shape { dim: [3, -1] } }"),
        layer("y", "Reduction", ["x"]),
    ],
)
def test_a_net_that_mixes_its_rows_sees_the_whole_batch(engine, mixing):
    network, values = network_of(inputs_of(x=(4, 3)) + mixing), np.arange(12.0).reshape(4, 3)
    expected = {
        "Softmax": np.exp(values) / np.exp(values).sum(0),
        "BatchNorm": (values - values.mean(0)) / values.std(0),
        "Reshape": values.reshape(3, 4),
        "Reduction": values.sum(),
    }[network.net.layer[1].type]
    assert loaded(engine, network)({"x": values})["y"] == pytest.approx(expected, abs=1e-4)


def test_a_net_written_for_one_row_takes_them_one_by_one(engine):
    network = network_of(
        inputs_of(x=(1, 6)) + layer("y", "Reshape", ["x"], "reshape_param { shape { dim: [1, 2, 3] } }")
    )
    values = np.arange(18.0).reshape(3, 6)
    assert np.array_equal(loaded(engine, network)({"x": values})["y"], values.reshape(3, 2, 3))


def test_a_library_that_rounds_by_place_gets_each_row_alone():
    def load(network, outputs):
        return lambda blocks: [
            {"y": block["x"] + 1e-6 * np.arange(len(block["x"]))[:, None]} for block in blocks
        ]

    run = in_blocks(load, network_of(inputs_of(x=(1, 2)) + layer("y", "ReLU", ["x"])), ["y"], 8)
    assert np.array_equal(run({"x": np.ones((5, 2))})["y"], np.ones((5, 2)))


def test_an_input_of_another_shape_is_refused(engine):
    with pytest.raises(PysentiError, match=r"'features' takes the shape \(2, 515\), not \(2, 9\)"):
        case("head", engine)[0]({"features": np.ones((2, 9))})
