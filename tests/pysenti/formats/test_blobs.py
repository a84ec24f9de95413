import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from pysenti.base.errors import PysentiError
from pysenti.formats.blobs import (
    read_mean,
    read_weights,
    release_mapped_weights,
    write_message,
    write_weights,
)
from pysenti.formats.network import Network
from pysenti.formats.records import open_records, record_key, write_records
from pysenti.formats.schema import NetParameter
from tests.small_models import parse_net

DENSE = """
input: "data" input_dim: [1, 3, 1, 1]
layers { name: "fc" type: INNER_PRODUCT bottom: "data" top: "fc" inner_product_param { num_output: 2 } }
"""


@given(arrays(np.float32, array_shapes(min_dims=0, max_dims=4)))
def test_weights_survive_a_round_trip(tmp_path_factory, array):
    path = tmp_path_factory.mktemp("weights") / "net.caffemodel"
    write_weights(path, {"layer/one": [array]})
    np.testing.assert_array_equal(read_weights(path)["layer/one"][0], array, strict=True)


def test_released_weights_are_read_again_though_their_file_was_replaced(tmp_path):
    path, values = tmp_path / "net.caffemodel", np.arange(50_000)
    write_weights(path, {"fc": [values]})
    (mapped,) = read_weights(path)["fc"]
    write_weights(path, {"fc": [-values]})
    release_mapped_weights()
    np.testing.assert_array_equal(mapped, values)


def test_v1_weights_with_four_axes_load(tmp_path):
    net = NetParameter()
    layer = net.layers.add(name="fc")
    layer.blobs.add(num=1, channels=1, height=2, width=3, data=np.arange(6, dtype="<f4").tobytes())
    layer.blobs.add(num=1, channels=1, height=1, width=2, data=bytes(8))
    write_message(tmp_path / "old", net)
    weight, bias = Network.checked(parse_net(DENSE), read_weights(tmp_path / "old"), tmp_path).weights["fc"]
    assert (weight.tolist(), bias.shape) == ([[0, 1, 2], [3, 4, 5]], (2,))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda good: good[:-9], "cut off"),
        (lambda good: b"", "no weights"),
        (lambda good: b"\n<!DOCTYPE html><p>404", "web page"),
    ],
)
def test_a_bad_caffemodel_is_named(tmp_path, spoil, cause):
    path = tmp_path / "net.caffemodel"
    write_weights(path, {"fc": [np.ones(50)]})
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(PysentiError, match=f"net.caffemodel: .*{cause}"):
        read_weights(path)


def test_the_ilsvrc_mean_is_read(shared_data):
    mean = read_mean(shared_data / "caffe-files" / "imagenet_mean.binaryproto")
    assert mean.shape == (3, 256, 256)
    assert mean.mean(axis=(1, 2)) == pytest.approx([104.0, 116.7, 122.7], abs=0.1)


@pytest.mark.caffe
def test_float_records_that_pycaffe_wrote_are_read(tmp_path):
    import caffe

    array = np.arange(6, dtype=float).reshape(1, 2, 3)
    write_records(tmp_path, [(record_key(0), caffe.io.array_to_datum(array, 4).SerializeToString())])
    records = open_records(tmp_path)
    values, label = records.decode(next(iter(records)))
    assert (values.tolist(), label) == (array.tolist(), 4)
