from math import prod

import pytest

from pysenti.base.errors import PysentiError
from pysenti.formats.nets import cut, resolve
from pysenti.formats.prototxt import packaged_net, read_net
from pysenti.formats.schema import TEST, TRAIN
from pysenti.formats.shapes import infer_shapes
from tests.small_models import parse_net

INPUT = 'input: "data" input_dim: [1, 4, 8, 8]\n'


@pytest.mark.parametrize(
    ("name", "stages", "output", "parameters"),
    [
        ("vgg", [], "prob", 143_667_240),
        ("vgg", ["depth16"], "prob", 138_357_544),
        ("caffenet", [], "prob", 60_965_224 + 4097 * (4342 - 1000)),  # for MVSO's pairs, not ImageNet
        ("inception", [], "prob", 6_998_552 + 1025 * (4342 - 1000)),
    ],
)
def test_our_nets_have_the_published_number_of_parameters(name, stages, output, parameters):
    net = resolve(packaged_net(name), stages=stages)
    net = cut(net, {"data": net.layer[0].input_param.shape[0].dim}, [output])
    assert sum(prod(shape) for step in infer_shapes(net) for shape in step.params) == parameters


@pytest.mark.parametrize(
    ("rule", "state", "kept"),
    [
        ("include { phase: TRAIN }", (TEST,), False),
        ("include { phase: TRAIN } include { stage: 'a' }", (TEST, ["a"]), True),
        ("include { stage: 'a' stage: 'b' }", (TEST, ["a"]), False),
        ("include { not_stage: 'a' }", (TRAIN, ["b"]), True),
        ("exclude { stage: 'a' phase: TRAIN }", (TRAIN, ["a"]), False),
        ("include { min_level: 1 max_level: 2 }", (TEST, [], 2), True),
        ("include { min_level: 1 }", (TEST,), False),
    ],
)
def test_phase_stage_and_level_rules(rule, state, kept):
    assert len(resolve(parse_net(f"layer {{ {rule} }}"), *state).layer) == kept


def test_v1_layers_keep_their_rates_and_shared_names():
    (layer,) = parse_net(
        "layers { type: SOFTMAX_LOSS blobs_lr: [1, 2] weight_decay: [1, 0] param: 'w' }"
    ).layer
    assert layer.type == "SoftmaxWithLoss"
    assert [(spec.name, spec.lr_mult, spec.decay_mult) for spec in layer.param] == [("w", 1, 1), ("", 2, 0)]


def test_a_cut_that_starts_after_an_in_place_layer_leaves_it_out():
    names = [layer.name for layer in cut(resolve(packaged_net("vgg")), {"fc6": (1, 4096)}, ["fc7"]).layer]
    assert names == ["input", "fc7", "relu7", "drop7"]


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ('type: "Permute" bottom: "data" top: "x"', r"Permute\): .*(implement this type|Unknown layer type)"),
        ('type: "Permute" permute_param { order: 1 }', "line 2: 'permute_param' is not a net field"),
        ('type: "Pooling" pooling_param { pool: MEDIAN }', "'MEDIAN' is not a net value"),
        (
            'type: "Eltwise" bottom: ["data", "data"] top: "x" eltwise_param { operation: PROD coeff: [1, 2] }',
            "only a SUM",
        ),
        (
            'type: "Pooling" bottom: "data" top: "x" pooling_param { global_pooling: true kernel_size: 2 }',
            "takes no kernel",
        ),
        (
            'type: "Pooling" bottom: "data" top: "x" pooling_param { kernel_size: 2 pad_h: 1 }',
            "both pad_h and pad_w",
        ),
        (
            'type: "Scale" bottom: "data" top: "x" } layer { name: "x" type: "ReLU" bottom: "x" top: "x"',
            "has this name",
        ),
        ('type: "ReLU" bottom: "other" top: "x"', "no earlier layer makes its bottom 'other'"),
        (
            'type: "Convolution" bottom: "data" top: "data" convolution_param { num_output: 4 kernel_size: 1 }',
            "in place",
        ),
        (
            'type: "Convolution" bottom: "data" top: "x" convolution_param { num_output: 4 kernel_size: 9 }',
            "empty shape",
        ),
        (
            'type: "Convolution" bottom: "data" top: "x" convolution_param { num_output: 4 kernel_size: 1 group: 3 }',
            "group",
        ),
        (
            'type: "Reshape" bottom: "data" top: "x" reshape_param { shape { dim: [3, -1] } }',
            "cannot reshape",
        ),
        (
            'type: "InnerProduct" bottom: "data" top: "x" '
            'inner_product_param { num_output: 1 weight_filler { type: "bilinear" } }',
            "the filler 'bilinear'",
        ),
    ],
)
def test_what_is_not_implemented_or_does_not_fit_is_refused_by_name(tmp_path, layer, message):
    (tmp_path / "net").write_text(f'{INPUT}layer {{ name: "x" {layer} }}')
    with pytest.raises(PysentiError, match=message):
        infer_shapes(read_net(tmp_path / "net"))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
def test_comments_may_be_in_any_encoding(tmp_path, encoding):
    text = f'# 输入的大小 "\r\n{INPUT}name: "a # b" # 网络\r\n'
    (tmp_path / "net").write_bytes(text.encode(encoding))
    assert read_net(tmp_path / "net") == parse_net(INPUT + 'name: "a # b"')


def test_an_empty_file_is_not_a_net(tmp_path):
    (tmp_path / "net").touch()
    with pytest.raises(PysentiError, match="it has no layers"):
        read_net(tmp_path / "net")
