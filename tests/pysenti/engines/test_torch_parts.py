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
    assert (values.mean().item(), values.std().item()) == pytest.approx((mean, spread), rel=0.02, abs=1e-3)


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
