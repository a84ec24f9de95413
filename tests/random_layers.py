"""Seeded random settings for every type of layer. A bottom's name says what values it needs."""

from collections import defaultdict

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.formats.shapes import check_implemented, infer_shapes
from tests.random_jobs import layer
from tests.small_models import parse_net

# Caffe aborts if `force_backward` asks these for a gradient, or for that of their indices.
WITHOUT_GRADIENT = ("Accuracy", "ArgMax", "Threshold")
WITH_INDICES = ("BatchReindex", "Embed", "Filter", "InfogainLoss")
SAFE_IN_PLACE = ("BatchNorm", "Bias", "Dropout", "ELU", "Exp", "PReLU", "ReLU", "Scale", "Sigmoid", "TanH")


def settings(random, name, **choices):
    """A field takes one of a list's values or, if None is among them, may be left out."""
    drawn = {field: values[random.randint(len(values))] for field, values in choices.items()}
    return f"{name}_param {{ {' '.join(f'{field}: {value}' for field, value in drawn.items() if value is not None)} }}"


def draws(random):
    """For each type: the shapes of its bottoms by name, the number of its tops, and its settings."""

    def pick(*options):
        return options[random.randint(len(options))]

    def some(name, **choices):
        return settings(random, name, **choices)

    def sizes(count, low=2, high=5):
        return tuple(random.randint(low, high, count).tolist())

    def window(**more):
        square = {"kernel_size": [1, 2, 3, 4], "stride": [None, 2, 3], "pad": [None, 1, 2]}
        sides = {
            "kernel_h": [1, 3],
            "kernel_w": [2, 3],
            "stride_h": [1, 2],
            "stride_w": [1, 3],
            "pad_h": [0, 1],
            "pad_w": [0, 2],
        }
        return {**pick(square, sides), **more}

    flag, axes = [None, "true", "false"], [None, 0, 1, 2, -1, -2]
    image, blob = (pick(1, 2), pick(2, 4, 6), *sizes(2, 1, 12)), sizes(pick(1, 2, 3, 4, 4))
    axis, rows, hidden = random.randint(len(blob)), sizes(2), pick(2, 3)
    one, filters = (
        {"x": blob},
        {"num_output": [2, 4], "group": [None, 2], "bias_term": flag, "dilation": [None, None, 2]},
    )
    classes = {"x": (*blob[:axis], 3, *blob[axis:]), "label": blob if axis else (1, *blob)}
    vectors = {"x": (rows[0], 3, *pick((), (1, 1))), "label": rows[:1]}
    normalising = {"ignore_label": [None, 1], "normalization": [None, "FULL", "VALID", "BATCH_SIZE", "NONE"]}
    affine = {"scale": [None, 0.5, 2], "shift": [None, 0.3]}
    operand = pick(one, {**one, "y": blob[axis : axis + pick(0, 1, 2)]})
    volumes = {"x": (*sizes(pick(3, 5), 3, 7)[:1], 4, *sizes(pick(1, 3), 3, 7))}

    def convolution():
        lists = dict(kernel_size=[2, 3], stride=[None, 2], pad=[None, 1], force_nd_im2col=flag, **filters)
        return pick(
            ({"x": image}, 1, some("convolution", **window(**filters))),
            ({"x": image, "y": image}, 2, some("convolution", **window(**filters))),
            ({"x": (2, *image)}, 1, some("convolution", axis=[2, -3], **lists)),
            (volumes, 1, some("convolution", **lists)),
        )

    def recurrent(states):
        static, exposed = pick({}, {"static": (rows[1], *sizes(pick(1, 2)))}), pick(0, states)
        bottoms = {"x": (*rows, *sizes(pick(1, 2))), "flag": rows, **static}
        bottoms.update({f"state{number}": (1, rows[1], hidden) for number in range(exposed)})
        return bottoms, 1 + exposed, some("recurrent", num_output=[hidden], expose_hidden=[bool(exposed)])

    return {
        **dict.fromkeys(("AbsVal", "BNLL", "Dropout", "Sigmoid", "TanH"), (one, 1, "")),
        "Accuracy": (
            classes,
            pick(1, 2),
            some("accuracy", axis=[axis], top_k=[None, 2], ignore_label=[None, 0]),
        ),
        "ArgMax": (
            {pick("x", "label"): blob},
            1,
            some("argmax", axis=axes, top_k=[None, 2], out_max_val=flag),
        ),
        "BatchNorm": ({"x": blob + rows}, 1, some("batch_norm", use_global_stats=flag, eps=[None, 0.1])),
        "BatchReindex": ({"x": (3, *blob), "label": rows[:1]}, 1, ""),
        "Bias": (operand, 1, some("bias", axis=[axis, axis - len(blob)], num_axes=[None, 0, -1, 2])),
        "Concat": ({"x": blob, "y": blob}, 1, some("concat", **{pick("axis", "concat_dim"): [None, axis]})),
        "ContrastiveLoss": (
            {"x": rows, "y": rows, "flag": rows[:1]},
            1,
            some("contrastive_loss", margin=[None, 3], legacy_version=flag),
        ),
        "Convolution": convolution(),
        "Crop": ({"x": image, "y": (1, 1, *rows)}, 1, some("crop", axis=axes, offset=[None, 1, [2, 1]])),
        "Deconvolution": convolution(),
        "ELU": (one, 1, some("elu", alpha=[None, 0.3])),
        "Eltwise": (
            dict.fromkeys("xyz", blob),
            1,
            some("eltwise", **pick({"operation": ["SUM", "PROD", "MAX"]}, {"coeff": [[2, -1, 0.5]]})),
        ),
        "Embed": ({"label": blob}, 1, some("embed", num_output=[2], input_dim=[3], bias_term=flag)),
        "EuclideanLoss": ({"x": blob, "y": blob}, 1, ""),
        "Exp": (one, 1, some("exp", base=[None, 2, 0.5], **affine)),
        "Filter": ({"x": blob, "y": blob[:1], "flag": (blob[0], *pick((), (1, 1)))}, 2, ""),
        "Flatten": (one, 1, some("flatten", axis=axes, end_axis=axes)),
        "HingeLoss": (vectors, 1, some("hinge_loss", norm=[None, "L2"])),
        "Im2col": ({"x": image}, 1, some("convolution", **window(dilation=[None, 2]))),
        "InfogainLoss": (
            {**classes, "positive": pick((3, 3), (1, 1, 3, 3))},
            1,
            some("infogain_loss", axis=[axis]) + some("loss", **normalising),
        ),
        "InnerProduct": (
            one,
            1,
            some("inner_product", num_output=[3], axis=axes, transpose=flag, bias_term=flag),
        ),
        "LRN": (
            {"x": image},
            1,
            some("lrn", local_size=[None, 1, 3], beta=[None, 0.4], k=[None, 2], norm_region=[0, 1]),
        ),
        "LSTM": recurrent(2),
        "LSTMUnit": ({"x": (1, *rows), "y": (1, rows[0], 4 * rows[1]), "flag": (1, rows[0])}, 2, ""),
        "Log": ({"positive": blob}, 1, some("log", base=[None, 10], **affine)),
        "MVN": ({"x": image}, 1, some("mvn", normalize_variance=flag, across_channels=flag, eps=[None, 0.1])),
        "MultinomialLogisticLoss": ({"positive": vectors["x"], "label": rows[:1]}, 1, ""),
        "PReLU": (one, 1, some("prelu", channel_shared=flag)),
        "Parameter": ({}, 1, f"parameter_param {{ shape {{ dim: {list(blob)} }} }}"),
        "Pooling": (
            {"x": image},
            pick(1, 1, 2),
            some("pooling", pool=["MAX", "AVE"], **pick(window(), window(), {"global_pooling": ["true"]})),
        ),
        "Power": ({"positive": blob}, 1, some("power", power=[None, 0, 2, -0.5], **affine)),
        "RNN": recurrent(1),
        "ReLU": (one, 1, some("relu", negative_slope=[None, 0.2])),
        "Reduction": (one, 1, some("reduction", operation=[1, 2, 3, 4], axis=axes, coeff=[None, -2])),
        "Reshape": (
            one,
            1,
            some(
                "reshape",
                shape=["{ dim: -1 }", "{ dim: [0, -1, 1] }", "{ dim: [2, -1] }", "{ dim: 1 }"],
                axis=axes,
                num_axes=[None, 0, 1, 2],
            ),
        ),
        "SPP": ({"x": image}, 1, some("spp", pyramid_height=[1, 2, 3], pool=["MAX", "AVE"])),
        "Scale": (operand, 1, some("scale", axis=[axis], num_axes=[None, 0, -1, 2], bias_term=flag)),
        "SigmoidCrossEntropyLoss": (
            {"x": blob, "flag": blob},
            1,
            some("loss", normalize=flag, **normalising),
        ),
        "Silence": ({"x": blob, "y": rows}, 0, ""),
        "Slice": (one, 2, some("slice", **{pick("axis", "slice_dim"): [None, axis]}, slice_point=[None, 1])),
        "Softmax": (one, 1, some("softmax", axis=axes)),
        "SoftmaxWithLoss": (
            classes,
            1,
            some("softmax", axis=[axis]) + some("loss", normalize=flag, **normalising),
        ),
        "Split": (one, 2, ""),
        "Threshold": (one, 1, some("threshold", threshold=[None, 0.3])),
        "Tile": (one, 1, some("tile", axis=axes, tiles=[1, 3])),
    }


def one_layer_net(random, kind, bottoms, count, text):
    shapes = " ".join(f"shape {{ dim: {list(shape)} }}".replace("dim: []", "") for shape in bottoms.values())
    net = f"force_backward: {kind not in WITHOUT_GRADIENT + WITH_INDICES}\n"
    net += layer("in", "Input", [], f"input_param {{ {shapes} }}", list(bottoms)) if bottoms else ""
    tops = ["x"] if kind in SAFE_IN_PLACE and random.rand() < 0.3 else [f"top{n}" for n in range(count)]
    text += " loss_weight: 0.5" * (kind.endswith("Loss") and random.rand() < 0.5)
    if kind in WITH_INDICES:
        net += layer("factor", "Scale", ["x"], "scale_param { axis: 0 num_axes: 0 }", ["x"]) * (
            "x" in bottoms
        )
        text += "" if kind.endswith("Loss") else " loss_weight: 1" * count
    return net + layer(kind, kind, bottoms, text, tops).replace(f'top: "{kind}"', "")


def random_layer_nets(seed, rounds):
    """By type, the nets that our checks accept."""
    random, nets = np.random.RandomState(seed), defaultdict(list)
    for _ in range(rounds):
        for kind, drawn in draws(random).items():
            text = one_layer_net(random, kind, *drawn)
            try:
                check_implemented(infer_shapes(parse_net(text))[-1])
            except PysentiError:
                continue
            nets[kind].append(text)
    return nets
