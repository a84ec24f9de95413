from math import sqrt

import numpy as np
import pytest

from pysenti.base.workers import Workers
from pysenti.formats.shapes import infer_shapes
from tests.random_jobs import RECORDED, layer, weight_change, write_job
from tests.small_models import distance, parse_net, random_weights, write_lmdb
from tests.support import invoke

pytestmark = pytest.mark.torch


@pytest.mark.parametrize(
    ("filler", "mean", "spread"),
    [
        ("value: 0.2", 0.2, 0),
        ('type: "gaussian" mean: 1 std: 0.5', 1, 0.5),
        ('type: "uniform" min: 1 max: 4', 2.5, 3 / sqrt(12)),
        ('type: "gaussian" sparse: 50', 0, 0.5),
        ('type: "positive_unitball"', 1 / 450, 1 / 450 / sqrt(3)),
        ('type: "xavier"', 0, sqrt(1 / (50 * 9))),
        ('type: "xavier" variance_norm: FAN_OUT', 0, sqrt(1 / (200 * 9))),
        ('type: "msra" variance_norm: AVERAGE', 0, sqrt(2 / (125 * 9))),
    ],
)
def test_fillers_draw_caffes_distributions(filler, mean, spread):
    from pysenti.engines.torch.fillers import filled

    (convolution,) = parse_net(
        layer("c", "Convolution", [], f"convolution_param {{ weight_filler {{ {filler} }} }}")
    ).layer
    values = filled(convolution.convolution_param.weight_filler, (200, 50, 3, 3))
    assert (values.mean().item(), values.std().item()) == pytest.approx(
        (mean, spread), rel=0.02, abs=spread / 100 + 1e-6
    )


@pytest.mark.parametrize("widths", [(6, 6), (6, 7)])
def test_training_sees_every_crop_and_mirror_and_nothing_else(tmp_path, widths):
    import torch

    from pysenti.engines.torch.feeding import feed
    from pysenti.engines.torch.placement import Placement

    photos = [
        np.arange(3 * 5 * width, dtype=np.uint8).reshape(3, 5, width) + 100 * n
        for n, width in enumerate(widths)
    ]
    source = (
        f'data_param {{ source: "{write_lmdb(tmp_path, photos, [0, 1])}" backend: LMDB batch_size: 500 }}'
    )
    net = parse_net(
        layer(
            "d",
            "Data",
            [],
            source + "transform_param { crop_size: 4 mirror: true mean_value: 7 }",
            ["data", "label"],
        )
    )
    torch.manual_seed(0)
    batch = next(feed(infer_shapes(net), Placement(torch.device("cpu"), torch.float32), True, Workers()))
    seen = {
        (int(label), (crop + 7).byte().numpy().tobytes())
        for crop, label in zip(batch["data"], batch["label"])
    }
    assert seen == {
        (label, photo[:, y : y + 4, x : x + 4][..., ::way].tobytes())
        for label, photo in enumerate(photos)
        for y in range(2)
        for x in range(photo.shape[2] - 3)
        for way in (1, -1)
    }


def test_the_torch_engine_builds_every_layer_type_that_passes_the_checks():
    from pysenti.engines.torch.layers import BUILDERS
    from pysenti.formats.layers import LAYER_TYPES

    assert set(BUILDERS) == set(LAYER_TYPES) - {"Data", "HDF5Data", "ImageData", "Input", "MemoryData"}


@pytest.mark.parametrize("ratio", [0.1, 0.5, 0.7])
def test_dropout_drops_its_share_and_keeps_the_mean(ratio):
    import torch

    from pysenti.engines.torch.layers.activations import dropout
    from pysenti.engines.torch.operation import Mode

    net = parse_net(
        'input: "x" input_dim: [1, 1, 1, 1]'
        + layer("d", "Dropout", ["x"], f"dropout_param {{ dropout_ratio: {ratio} }}")
    )
    torch.manual_seed(0)
    values = dropout(infer_shapes(net)[1], Mode(True, torch.device("cpu"), torch.float32))(
        torch.ones(50_001, 4)
    )
    assert (values == 0).float().mean(0).tolist() == pytest.approx([ratio] * 4, abs=0.01)
    assert values.mean().item() == pytest.approx(1, abs=0.02)


def test_a_compiled_net_trains_as_caffe_did(tmp_path, monkeypatch):
    from pysenti.engines.torch import training, tuning

    monkeypatch.setattr(training, "tune_for_training", lambda net, *_: tuning.compile_net(net, "aot_eager"))
    solver, start = write_job(tmp_path, 1)
    invoke("pysenti", "train", "-solver", solver, "-weights", start, "--precision", "fp32")
    assert distance(weight_change(tmp_path), np.load(RECORDED)["1"]) < 1e-3


def test_folding_frozen_batch_norm_changes_neither_values_nor_gradients():
    import torch

    from pysenti.engines.torch.fusion import build_graph
    from pysenti.engines.torch.graph import Graph, node_of
    from pysenti.engines.torch.operation import Mode
    from pysenti.engines.torch.placement import Placement
    from pysenti.engines.torch.weights import make_params

    net = parse_net(
        'input: "x" input_dim: [2, 3, 6, 6]'
        + layer(
            "c", "Convolution", ["x"], "convolution_param { num_output: 4 kernel_size: 3 bias_term: false }"
        )
        + layer("n", "BatchNorm", ["c"], "batch_norm_param { use_global_stats: true }", ["c"])
        + layer("s", "Scale", ["c"], "scale_param { bias_term: true }", ["c"])
        + layer("r", "ReLU", ["c"], tops=["c"])
    )
    shaped, mode = infer_shapes(net), Mode(True, torch.device("cpu"), torch.float32)
    params = make_params(shaped, random_weights(net), Placement(mode.device, mode.dtype), learning=True)
    fused, plain = (
        build_graph(shaped, mode, ["c"]),
        Graph([node_of(step, mode) for step in shaped[1:]], ["c"]),
    )
    assert len(fused.nodes) == 2
    inputs = {"x": torch.randn(2, 3, 6, 6, generator=torch.manual_seed(0))}
    tops = [graph(inputs, params)[0]["c"] for graph in (fused, plain)]
    gradients = [torch.autograd.grad(top.square().sum(), [*params["c"], *params["s"]]) for top in tops]
    for found, expected in (tops, *zip(*gradients)):
        assert distance(found.detach(), expected.detach()) < 1e-5


def alone(kind, settings, shape, training=False):
    """A layer's operation."""
    import torch

    from pysenti.engines.torch.graph import node_of
    from pysenti.engines.torch.operation import Mode

    net = parse_net(f'input: "x" input_dim: {list(shape)}' + layer("y", kind, ["x"], settings))
    return node_of(infer_shapes(net)[1], Mode(training, torch.device("cpu"), torch.float32)).operation


@pytest.mark.parametrize("rate", [1e-7, 1e-9])
def test_a_small_rate_survives_kernels_that_round_their_settings_to_fp32(monkeypatch, rate):
    """As CUDA's fused SGD does."""
    import torch

    from pysenti.engines.torch import updates
    from pysenti.formats.params import Learnable
    from pysenti.formats.schema import SolverParameter

    def rounding(*tensors, real=updates.sgd, **settings):
        floats = {
            name: float(np.float32(value)) for name, value in settings.items() if isinstance(value, float)
        }
        real(*tensors, **{**settings, **floats})

    monkeypatch.setattr(updates, "sgd", rounding)
    weight = torch.zeros(3)
    weight.grad = torch.ones(3)
    updates.Updater(SolverParameter(momentum=0.9), [Learnable((3,))], [weight]).apply(0, rate)
    assert weight.tolist() == pytest.approx([-rate] * 3, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Pooling", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }"),
        ("LRN", "lrn_param { norm_region: WITHIN_CHANNEL }"),
    ],
)
def test_average_pools_use_neither_pytorchs_padding_nor_its_ceil_mode(monkeypatch, kind, settings):
    """On CUDA their gradients are wrong."""
    import torch

    calls, real = [], torch.nn.functional.avg_pool2d
    monkeypatch.setattr(
        torch.nn.functional,
        "avg_pool2d",
        lambda images, kernel, stride: calls.append(kernel) or real(images, kernel, stride),
    )
    alone(kind, settings, (1, 2, 6, 6))(torch.ones(1, 2, 6, 6))
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("Clip", "clip_param { min: 1 max: 2.5 }", [1, 1, 2, 2.5]),
        ("Swish", "swish_param { beta: 2 }", [value / (1 + np.exp(-2 * value)) for value in range(4)]),
        ("Pooling", "pooling_param { kernel_h: 1 kernel_w: 3 stride: 2 round_mode: FLOOR }", [2]),
        ("Pooling", "pooling_param { pool: STOCHASTIC kernel_h: 1 kernel_w: 3 stride: 2 }", [5 / 3, 13 / 5]),
    ],
)
def test_layers_that_the_packaged_caffe_lacks_follow_their_formulas(kind, settings, expected):
    import torch

    found = alone(kind, settings, (1, 1, 1, 4))(torch.arange(4.0).view(1, 1, 1, 4))
    assert found.flatten().tolist() == pytest.approx(expected)


def test_a_huge_softmax_loss_is_shown_at_caffes_limit_and_keeps_its_gradient():
    import torch

    from pysenti.engines.torch.graph import node_of
    from pysenti.engines.torch.operation import Mode

    inputs = 'input: ["x", "label"] input_dim: [1, 2, 1, 1, 1, 1, 1, 1]'
    step = infer_shapes(parse_net(inputs + layer("loss", "SoftmaxWithLoss", ["x", "label"])))[1]
    scores = torch.tensor([0, 1e12]).view(1, 2, 1, 1).requires_grad_()
    loss = node_of(step, Mode(True, torch.device("cpu"), torch.float32)).operation(scores, torch.zeros(1))
    loss.backward()
    assert (loss.item(), *scores.grad.flatten().tolist()) == pytest.approx((87.3365, -1, 1))


def test_stochastic_pooling_draws_in_proportion():
    import torch

    torch.manual_seed(0)
    pool = alone(
        "Pooling", "pooling_param { pool: STOCHASTIC kernel_size: 2 }", (9000, 1, 2, 2), training=True
    )
    drawn = pool(torch.arange(4.0).view(2, 2).expand(9000, 1, 2, 2)).flatten().long()
    assert (drawn.bincount() / 9000).tolist() == pytest.approx([0, 1 / 6, 2 / 6, 3 / 6], abs=0.02)


def test_hdf5_output_keeps_every_batch(tmp_path):
    import h5py

    dummy = "dummy_data_param { shape { dim: [2, 3] } shape { dim: 2 } data_filler { value: 4 } }"
    (tmp_path / "net").write_text(
        layer("in", "DummyData", [], dummy, ["x", "y"])
        + f'layer {{ type: "HDF5Output" bottom: ["x", "y"] hdf5_output_param {{ file_name: "{tmp_path}/h5" }} }}'
    )
    invoke("pysenti", "time", "-model", tmp_path / "net", "-iterations", 2)
    with h5py.File(tmp_path / "h5") as file:
        assert (file["data"].shape, file["label"][:].ravel().tolist()) == ((6, 3, 1, 1), [4] * 6)
