"""The layers that NumPy takes from Caffe give Caffe's own values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pysenti.engines.caffe.devices import pycaffe
from pysenti.formats.network import Network
from pysenti.formats.prototxt import write_prototxt
from tests.random_jobs import layer
from tests.small_models import parse_net, random_weights


@pytest.mark.caffe
@settings(max_examples=30)
@given(
    size=st.integers(4, 9),
    kernel=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    stride=st.integers(1, 3),
    pad=st.integers(0, 2),
)
def test_relus_and_max_pools_are_caffes_to_the_bit(engine, tmp_path_factory, size, kernel, stride, pad):
    window = f"kernel_h: {kernel[0]} kernel_w: {kernel[1]} stride: {min(stride, *kernel)} pad: {min(pad, min(kernel) - 1)}"
    net = parse_net(
        f'input: "data" input_dim: [1, 2, {size}, 7]'
        + layer("mixed", "Convolution", ["data"], "convolution_param { num_output: 3 kernel_size: 1 }")
        + layer("pool", "Pooling", ["mixed"], f"pooling_param {{ {window} }}")
        + layer("copy", "ReLU", ["mixed"])
        + layer("leaky", "ReLU", ["pool"], "relu_param { negative_slope: 0.5 }")
        + layer("in place", "ReLU", ["copy"], tops=["copy"])
    )
    weights, path = random_weights(net), tmp_path_factory.mktemp("net") / "net"
    write_prototxt(path, net)
    plain = pycaffe().Net(str(path), pycaffe().TEST)
    for blob, array in zip(plain.params["mixed"], weights["mixed"]):
        blob.data[...] = array
    data = np.random.RandomState(0).randn(1, 2, size, 7).astype(np.float32)
    expected = plain.forward(data=data)
    found = engine.load(Network(net, weights), {"data": data.shape}, list(expected))({"data": data})
    assert all(np.array_equal(found[name], expected[name]) for name in expected)
