"""pycaffe scripts give the same results after a change of their import."""

import numpy as np
import pytest
from PIL import Image

from pysenti.base.errors import PysentiError
from pysenti.formats.blobs import write_mean, write_weights
from tests.against_pycaffe import disagreements, on_both
from tests.random_jobs import layer, write_job
from tests.small_models import parse_net, random_weights

DEPLOY = (
    'force_backward: true input: "data" input_dim: [4, 3, 10, 10]'
    + layer("conv", "Convolution", ["data"], "convolution_param { num_output: 5 kernel_size: 3 }")
    + layer("relu", "ReLU", ["conv"], tops=["conv"])
    + layer("pool", "Pooling", ["conv"], "pooling_param { kernel_size: 3 stride: 2 }")
    + layer("mean", "Pooling", ["conv"], "pooling_param { pool: AVE kernel_size: 3 stride: 2 }")
    + layer("both", "Concat", ["pool", "mean"])
    + layer("score", "InnerProduct", ["both"], "inner_product_param { num_output: 4 }")
    + layer("prob", "Softmax", ["score"])
)


@pytest.fixture
def deployed(tmp_path):
    (tmp_path / "deploy").write_text(DEPLOY)
    write_weights(tmp_path / "start.caffemodel", random_weights(parse_net(DEPLOY)))
    return tmp_path


@pytest.mark.parity
def test_editing_a_net_and_running_it_both_ways(deployed):
    expected, found = on_both("surgery", deployed)
    assert disagreements(expected, found) == []
    assert expected["saliency"].any() and "conv_relu_0_split_1" in expected["names"][0]


@pytest.mark.parity
def test_io_and_the_classifier(deployed):
    random = np.random.RandomState(0)
    photo = Image.fromarray(random.randint(256, size=(31, 24, 4)).astype(np.uint8))
    photo.save(deployed / "photo with alpha.png")
    photo.convert("RGB").save(deployed / "photo.png")
    for mode in ("L", "P"):
        photo.convert("RGB").convert(mode).save(deployed / f"photo {mode}.png")
    write_mean(deployed / "mean", random.uniform(100, 150, (3, 10, 10)))
    assert disagreements(*on_both("images", deployed)) == []


@pytest.mark.parity
@pytest.mark.parametrize("seed", [0, 1, 7, 50])
def test_stepping_editing_and_restoring_a_solver(tmp_path, seed):
    write_job(tmp_path, seed, "test_iter: 1 test_interval: 2 display: 4")
    net = tmp_path / "net.prototxt"
    net.write_text(net.read_text().replace("use_global_stats: false", "use_global_stats: true"))
    assert disagreements(*on_both("solvers", tmp_path), tolerance=1e-3) == []


@pytest.mark.parity
def test_a_solver_learns_from_arrays(tmp_path):
    memory = "memory_data_param { batch_size: 4 channels: 2 height: 2 width: 2 }"
    net = (
        layer("data", "MemoryData", [], memory, ["data", "label"])
        + layer("score", "InnerProduct", ["data"], "inner_product_param { num_output: 3 } loss_weight: 0.1")
        + layer("loss", "SoftmaxWithLoss", ["score", "label"])
    )
    (tmp_path / "solver").write_text(f'net_param {{ {net} }} base_lr: 0.1 lr_policy: "fixed" momentum: 0.9')
    assert disagreements(*on_both("memory_data", tmp_path)) == []


@pytest.mark.torch
def test_weights_go_to_the_device_again_only_after_a_script_has_had_them(deployed, monkeypatch):
    import torch

    import pysenti.pycaffe as caffe

    net = caffe.Net(str(deployed / "deploy"), str(deployed / "start.caffemodel"), caffe.TEST)
    images, sent, send = np.ones((4, 3, 10, 10)), [], torch.from_numpy
    net.forward(data=images)
    monkeypatch.setattr(torch, "from_numpy", lambda array: sent.append(array.shape) or send(array))
    net.forward(data=images)
    assert sent == [(4, 3, 10, 10), (4, 4)]  # the input and the output
    net.params["conv"][0].data[...] = 0
    net.forward(data=images)
    assert sent[2:] == [(4, 3, 10, 10), (5, 3, 3, 3), (4, 4)]


@pytest.mark.torch
def test_an_input_that_the_weights_do_not_fit_names_the_layer(deployed):
    import pysenti.pycaffe as caffe

    net = caffe.Net(str(deployed / "deploy"), caffe.TEST)
    net.blobs["data"].reshape(1, 3, 20, 20)
    with pytest.raises(PysentiError, match=r"layer 'score'.* its weights are for"):
        net.forward()
