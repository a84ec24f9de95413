"""Seeded random nets, data and solvers, for comparing the engines' training.

`python -m tests.random_jobs`, in Caffe's environment, records what real Caffe makes of the first few.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.experiments.shin.captions.net import captioner_net
from pysenti.formats.blobs import read_weights, write_mean, write_weights
from pysenti.formats.nets import resolve
from pysenti.formats.prototxt import to_text
from pysenti.formats.schema import TRAIN
from pysenti.formats.shapes import blob_shapes
from tests.small_models import parse_net, random_weights, write_lmdb
from tests.support import CAFFE_ENV

RECORDED = Path(__file__).with_name("recorded_from_caffe.npz")
RECORDED_SEEDS = range(8)
FIRST_RARE_SEED = 48  # from which jobs have the rarer layers and solvers
STEPS = 20
POLICIES = [
    '"fixed"',
    '"step" gamma: 0.5 stepsize: 6',
    '"multistep" gamma: 0.3 stepvalue: [4, 4, 15]',
    '"exp" gamma: 0.9',
    '"inv" gamma: 0.2 power: 0.75',
    '"poly" power: 2',
    '"sigmoid" gamma: -0.4 stepsize: 10',
]


def layer(name, kind, bottoms, settings="", tops=None):
    blobs = [f'bottom: "{blob}"' for blob in bottoms] + [f'top: "{blob}"' for blob in tops or [name]]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(blobs)} {settings} }}\n'


def random_block(random, name, bottom):
    """Layers from `bottom` to a blob called `name`."""

    def pick(*options):
        return options[random.randint(len(options))]

    def convolution(name, sizes=None):
        sizes = sizes or (
            f"kernel_h: {pick(1, 2, 3)} kernel_w: {pick(1, 3, 4)} pad: {pick(0, 1, 2)} "
            f"stride: [{pick(1, 2)}, {pick(1, 2, 3)}] dilation: {pick(1, 1, 2)}"
        )
        rates = f"param {{ lr_mult: {pick(0, 1, 1, 3)} decay_mult: {pick(0, 1, 2)} }}"
        shape = f"num_output: 6 group: {pick(1, 2, 3)} bias_term: {pick('true', 'false')} {sizes}"
        return layer(name, "Convolution", [bottom], f"{rates} convolution_param {{ {shape} }}")

    kind, inner = (
        pick("convolution", "pool", "pool", "lrn", "residual", "branches", "norm", "crop"),
        f"{name}_in",
    )
    if kind == "convolution":
        rectifier = pick(
            ("ReLU", ""), ("ReLU", "relu_param { negative_slope: 0.1 }"), ("TanH", ""), ("Sigmoid", "")
        )
        return convolution(name) + layer(inner, rectifier[0], [name], rectifier[1], tops=[name])
    if kind == "pool":
        window = f"kernel_size: {pick(2, 3, 4)} stride: {pick(1, 2, 3)} pad: {pick(0, 0, 1, 2)}"
        return layer(name, "Pooling", [bottom], f"pooling_param {{ pool: {pick('MAX', 'AVE')} {window} }}")
    if kind == "lrn":
        settings = f"local_size: {pick(3, 5)} alpha: 0.3 beta: {pick(0.75, 0.6)} k: {pick(1, 2)}"
        return layer(name, "LRN", [bottom], f"lrn_param {{ {settings} }}")
    if kind == "norm":
        frozen = (
            f"batch_norm_param {{ use_global_stats: {pick('true', 'false')} moving_average_fraction: 0.9 }}"
        )
        scale = layer(inner, "Scale", [name], "scale_param { bias_term: true }", tops=[name])
        return layer(name, "BatchNorm", [bottom], frozen) + scale
    if kind == "crop":
        crop = layer(name, "Crop", [bottom, inner], f"crop_param {{ offset: {pick(0, 1)} }}")
        return layer(inner, "Pooling", [bottom], "pooling_param { kernel_size: 2 }") + crop
    if kind == "branches":
        halves = layer(
            f"{name}_halves", "Slice", [inner], "slice_param { slice_point: 2 }", [f"{name}_a", f"{name}_b"]
        )
        return (
            convolution(inner, "kernel_size: 1")
            + halves
            + layer(name, "Concat", [f"{name}_b", bottom, f"{name}_a"])
        )
    join = f"eltwise_param {{ {pick('', 'coeff: [0.5, -1]', 'operation: MAX', 'operation: PROD')} }}"
    return convolution(inner, "kernel_size: 3 pad: 1") + layer(name, "Eltwise", [bottom, inner], join)


def rarer_block(random, name, bottom):
    """As `random_block`, from the layers that our own nets do not use."""
    inner = f"{name}_in"
    elementwise = [
        ("PReLU", "prelu_param {{ channel_shared: {} }}".format(["true", "false"][random.randint(2)])),
        ("ELU", "elu_param { alpha: 0.5 }"),
        ("AbsVal", ""),
        ("BNLL", ""),
        ("Exp", "exp_param { base: 2 scale: 0.2 }"),
        ("Bias", "bias_param { axis: 2 num_axes: -1 }"),
        ("MVN", "mvn_param { eps: 0.1 }"),
        ("LRN", "lrn_param { local_size: 3 norm_region: WITHIN_CHANNEL }"),
        ("Deconvolution", "convolution_param { num_output: 6 group: 2 kernel_size: 3 stride: 2 pad: 1 }"),
    ]
    blocks = [layer(name, kind, [bottom], settings) for kind, settings in elementwise] + [
        layer(inner, "Reduction", [bottom], "reduction_param { axis: 2 operation: MEAN }")
        + layer(name, "Scale", [bottom, inner], "scale_param { axis: 0 bias_term: false }"),
        layer(inner, "Sigmoid", [bottom]) + layer(name, "Log", [inner], "log_param { shift: 0.5 }"),
        layer(inner, "SPP", [bottom], "spp_param { pyramid_height: 2 }")
        + layer(name, "Reshape", [inner], "reshape_param { shape { dim: [0, 1, 5, -1] } }"),
    ]
    return blocks[random.randint(len(blocks))]


def image_net(random, folder, block=random_block):
    shape = (6, random.randint(7, 14), random.randint(7, 14))
    write_lmdb(
        folder / "lmdb", random.randint(256, size=(13, *shape)).astype(np.uint8), random.randint(4, size=13)
    )
    write_mean(folder / "mean", random.uniform(100, 150, shape))
    source = f'data_param {{ source: "{folder}/lmdb" backend: LMDB batch_size: 4 }}'
    transform = f'transform_param {{ mean_file: "{folder}/mean" scale: 0.01 }}'
    text = layer("data", "Data", [], f"{source} {transform}", ["data", "label"])
    text += layer("block0", "Convolution", ["data"], "convolution_param { num_output: 6 kernel_size: 1 }")
    blocks = 0
    while blocks < 4:
        longer = text + block(random, f"block{blocks + 1}", f"block{blocks}")
        try:
            if min(blob_shapes(parse_net(longer))[f"block{blocks + 1}"][2:]) > 1:
                text, blocks = longer, blocks + 1
        except PysentiError:
            continue  # the draw does not fit this blob
    shared = 'param { name: "shared" } inner_product_param { num_output: 4 bias_term: false }'
    how = ["", "ignore_label: 1", "ignore_label: 2 normalization: FULL", "normalize: false"][
        random.randint(4)
    ]
    return parse_net(
        text
        + layer("hidden", "InnerProduct", ["block4"], "inner_product_param { num_output: 4 }")
        + layer("squashed", "TanH", ["hidden"])
        + layer("left", "InnerProduct", ["hidden"], shared)
        + layer("right", "InnerProduct", ["squashed"], shared)
        + layer("loss", "SoftmaxWithLoss", ["right", "label"], f"loss_param {{ {how} }}")
        + layer("apart", "EuclideanLoss", ["left", "squashed"], "loss_weight: 0.02")
        + layer("hinge", "HingeLoss", ["left", "label"], "hinge_loss_param { norm: L2 }")
        * (block is rarer_block)
        + layer("flags", "Threshold", ["squashed"], "threshold_param { threshold: -2 }")
        + layer(
            "binary",
            "SigmoidCrossEntropyLoss",
            ["left", "flags"],
            "loss_weight: 0.3 propagate_down: [true, false]",
        )
    )


def small_captioner(features=12, words=9, slots=2):
    """Our captioner with narrow layers, and with no dropout, whose masks the engines draw differently."""
    net = captioner_net(features, words, slots)
    net = parse_net(to_text(net).replace(": 512", ": 10").replace(": 256", ": 6"))
    for dropout in (layer for layer in net.layer if layer.type == "Dropout"):
        dropout.dropout_param.dropout_ratio = 0
    return net


def caption_net(random, folder):
    from pysenti.experiments.shin.captions.records import caption_rows

    def record():
        captions = [list(random.randint(1, 9, random.randint(1, 24))) for _ in range(random.randint(1, 3))]
        return np.concatenate([random.uniform(0, 3, 12), caption_rows(captions, 2, 20)])

    write_lmdb(folder / "lmdb", [record() for _ in range(11)], [0] * 11)
    net = resolve(small_captioner(), TRAIN)
    net.layer[0].data_param.source, net.layer[0].data_param.batch_size = f"{folder}/lmdb", 4
    return net


def write_job(folder, seed, settings=""):
    """Returns the solver's path and the starting weights' path."""
    random = np.random.RandomState(seed)
    if seed >= FIRST_RARE_SEED:
        net, kind = image_net(random, folder, rarer_block), ["AdaGrad", "RMSProp", "AdaDelta"][seed % 3]
    else:
        net = (caption_net if seed % 8 == 7 else image_net)(random, folder)
        kind = ["SGD", "Nesterov", "Adam"][seed % 3]
    momentum = [0.9, 0.5, 0][random.randint(3)] * (kind not in ("AdaGrad", "RMSProp"))
    (folder / "net.prototxt").write_text(to_text(net))
    write_weights(folder / "start.caffemodel", random_weights(net, seed))
    (folder / "solver.prototxt").write_text(
        f'net: "{folder}/net.prototxt" snapshot_prefix: "{folder}/net" max_iter: {STEPS} type: "{kind}" '
        f"base_lr: {0.3 if kind == 'AdaDelta' else 0.003} lr_policy: {POLICIES[seed % 7]} momentum: {momentum} delta: 0.001 "
        f'weight_decay: 0.02 regularization_type: "L{1 if seed % 5 == 4 else 2}" iter_size: {random.randint(1, 3)} '
        f"clip_gradients: {[-1, 2][random.randint(2)]} {settings}"
    )
    return folder / "solver.prototxt", folder / "start.caffemodel"


def weight_change(folder):
    start, end = (
        read_weights(folder / name) for name in ("start.caffemodel", f"net_iter_{STEPS}.caffemodel")
    )
    net = parse_net((folder / "net.prototxt").read_text())
    kinds = {layer.name: layer.type for layer in net.layer}
    # BatchNorm's statistics move far more than any weight, and would hide the rest.
    return np.concatenate(
        [
            (after - before).ravel() * (0.001 if kinds[name] == "BatchNorm" else 1)
            for name in start
            for before, after in zip(start[name], end[name])
        ]
    )


def plain_caffe(*arguments):
    environment = {**os.environ, "GLOG_minloglevel": "0", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [CAFFE_ENV / "bin" / "caffe", *arguments], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stderr


def change_on_caffe(folder, seed):
    solver, start = write_job(folder, seed)
    plain_caffe("train", "-solver", solver, "-weights", start)
    return weight_change(folder)


if __name__ == "__main__":
    changes = {}
    for seed in RECORDED_SEEDS:
        with tempfile.TemporaryDirectory() as name:
            changes[str(seed)] = change_on_caffe(Path(name), seed)
    np.savez_compressed(RECORDED, **changes)
