"""Whatever settings of a layer OpenVINO accepts, it computes what PyTorch does."""

from dataclasses import replace

import numpy as np
import pytest

from pysenti.engines import choose_engine
from pysenti.formats.network import Network
from tests.random_layers import random_layer_nets
from tests.small_models import parse_net, random_weights

pytestmark = pytest.mark.torch


def values_for(name, shape, random):
    whole = {"label": 3, "flag": 2}.get(name)
    values = random.randint(whole, size=shape) if whole else random.normal(size=shape)
    return np.array(np.abs(values) + 0.1 if name == "positive" else values, np.float32)


def test_every_accepted_layer_agrees_with_pytorch():
    inference = pytest.importorskip("pysenti.engines.openvino.inference")
    from pysenti.engines.openvino.layers import TRANSLATIONS
    from pysenti.engines.torch.inference import load

    engine = replace(choose_engine("torch", precision="fp32"), uses_openvino=False)
    random, tried, wrong = np.random.RandomState(0), {"Input"}, []
    for kind, texts in random_layer_nets(seed=0, rounds=6).items():
        for text in texts if kind in TRANSLATIONS else ():
            net = parse_net(text)
            network, first, tops = Network(net, random_weights(net)), net.layer[0], list(net.layer[-1].top)
            if not inference.runs(network):
                continue
            shapes = zip(first.top, first.input_param.shape)
            block = {name: values_for(name, tuple(shape.dim), random) for name, shape in shapes}
            inputs, blobs = inference.nodes_of(network)
            (found,) = inference.compiled(inputs, {name: blobs[name] for name in tops}, "fp32")([block])
            (expected,) = load(engine, network, tops)([block])
            tried.add(kind)
            wrong += [text for top in tops if found[top] != pytest.approx(expected[top], rel=1e-4, abs=1e-5)]
    assert not wrong
    assert tried >= set(TRANSLATIONS) - {"LSTM"}  # whose one step test_blocks.py tries
