"""OpenVINO's shorter way through CLIP's attention pool gives what the layers give."""

from dataclasses import replace

import numpy as np
import pytest

from pysenti.engines import choose_engine
from pysenti.formats.nets import cut
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net
from tests.small_models import distance, random_weights

pytestmark = pytest.mark.torch
GRID = {"res4_3": (3, 128, 7, 7)}


@pytest.mark.parametrize(
    ("name", "settings", "field", "value", "is_shortened"),
    [
        ("logits", "power_param", "scale", 30, True),
        ("logits", "power_param", "power", 2, False),
        ("attention", "softmax_param", "axis", 1, False),
        ("mean_match", "pooling_param", "pool", 0, False),
        ("attended", "reduction_param", "coeff", 2, False),
    ],
)
def test_only_the_usual_pool_is_shortened(name, settings, field, value, is_shortened):
    attention = pytest.importorskip("pysenti.engines.openvino.attention")
    net = cut(packaged_net("clip_resnet50"), GRID, ["embedding"])
    layers = {layer.name: layer for layer in net.layer}
    for narrowed in ("keys", "values"):
        layers[narrowed].convolution_param.num_output = 128
    layers["query"].inner_product_param.num_output = 128
    for narrowed in ("head_matches", "head_values"):
        layers[narrowed].reshape_param.shape.dim[1] = 2
    setattr(getattr(layers[name], settings), field, value)
    network, engine = Network(net, random_weights(net)), choose_engine("torch", precision="fp32")
    grid = {"res4_3": np.random.RandomState(0).randn(*GRID["res4_3"]).astype(np.float32)}
    found, expected = (
        way.load(network, GRID, ["embedding"])(grid)["embedding"]
        for way in (engine, replace(engine, uses_openvino=False))
    )
    assert bool(attention.source(network)) == is_shortened
    assert distance(found, expected) < 1e-5
