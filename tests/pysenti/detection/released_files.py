"""Folders laid out as MVSO and DeepSentiBank released theirs, with thin nets and random weights."""

import json

import numpy as np
from PIL import Image

from pysenti.detection.scores import EMOTIONS
from pysenti.formats.blobs import write_mean
from pysenti.formats.nets import cut
from pysenti.formats.schema import NetParameter
from tests.small_models import parse_net, random_weights

LABELS = {
    "english": ["old_house", "happy_dog", "sad_eyes", "dark_night"],
    "spanish": ["niño_feliz", "casa_vieja", "Día_gris"],
    "chinese": ["老_房子", "小_狗"],
}
SENTIBANK_LABELS = ["abandoned_asylum", "happy_dog", "misty_woods", "sad_eyes", "young_fan"]
SENTIBANK_WEIGHTS = "caffe_sentibank_train_iter_250000"
PHOTO_LIST = 'source: "test.txt" batch_size: 1 new_height: 256 new_width: 256'
VIEW = 'mirror: false crop_size: 227 mean_file: "imagenet_mean.binaryproto"'
DATA = 'layers { top: "data" top: "label" name: "data" '
STARTS = {
    "released": f"{DATA} type: IMAGE_DATA image_data_param {{ {PHOTO_LIST} {VIEW} }} }}",
    "transform": f"{DATA} type: IMAGE_DATA image_data_param {{ {PHOTO_LIST} }} transform_param {{ {VIEW} }} }}",
    "database": f'{DATA} type: DATA data_param {{ source: "gone" batch_size: 50 }} transform_param {{ {VIEW} }} }}',
    "deploy": 'input: "data" input_dim: 10 input_dim: 3 input_dim: 227 input_dim: 227',
}
SOFTMAX = 'layers { bottom: "fc8-t" top: "prob" name: "prob" type: SOFTMAX }'
ENDS = {
    "released": SOFTMAX
    + 'layers { bottom: "prob" bottom: "label" top: "accuracy" name: "accuracy" type: ACCURACY }',
    "loss": 'layers { bottom: "fc8-t" bottom: "label" name: "loss" type: SOFTMAX_LOSS }',
    "deploy": SOFTMAX,
}
V1_TYPES = {"Convolution": "CONVOLUTION", "InnerProduct": "INNER_PRODUCT"}
FILLER = 'weight_filler { type: "xavier" } bias_filler { type: "constant" value: 0.2 }'


def layer(kind, name, bottoms, settings="", top=None):
    """In V1 syntax if the kind is in capitals."""
    is_old = kind.isupper()
    rates = "blobs_lr: 1 blobs_lr: 2 weight_decay: 1 weight_decay: 0" if is_old else "param { lr_mult: 10 }"
    start = f"layers {{ type: {kind}" if is_old else f'layer {{ type: "{kind}"'
    wiring = " ".join(f'bottom: "{bottom}"' for bottom in bottoms.split())
    learning = rates if "num_output" in settings else ""
    return f'{start} name: "{name}" {wiring} top: "{top or name}" {learning} {settings} }}\n'


def convolution(size, stride=1):
    return f"convolution_param {{ num_output: 4 kernel_size: {size} stride: {stride} {FILLER} }}"


def pooling(method, size, stride):
    return f"pooling_param {{ pool: {method} kernel_size: {size} stride: {stride} }}"


def product(outputs):
    return f"inner_product_param {{ num_output: {outputs} {FILLER} }}"


def sentibank_net(classes, start="released", end="released"):
    layers = [
        layer("CONVOLUTION", "conv1", "data", convolution(11, 4)),
        layer("RELU", "relu1", "conv1", top="conv1"),
        layer("LRN", "norm1", "conv1", "lrn_param { local_size: 3 alpha: 0.0001 beta: 0.75 }"),
        layer("POOLING", "pool5", "norm1", pooling("MAX", 11, 11)),
        layer("INNER_PRODUCT", "fc7", "pool5", product(16)),
        layer("RELU", "relu7", "fc7", top="fc7"),
        layer("DROPOUT", "drop7", "fc7", "dropout_param { dropout_ratio: 0.5 }", top="fc7"),
        layer("INNER_PRODUCT", "fc8-t", "fc7", product(classes)),
    ]
    return f'name: "CaffeNet"\n{STARTS[start]}\n{"".join(layers)}{ENDS[end]}\n'


def inception_net(language, classes):
    """English ends in the second auxiliary head, and the others in the main one."""
    layers = [
        'layer { name: "data" type: "Input" top: "data" input_param { shape: { dim: 10 dim: 3 dim: 224 dim: 224 } } }',
        layer("Convolution", "conv1/7x7_s2", "data", convolution(7, 8)),
        layer("Pooling", "pool1/3x3_s2", "conv1/7x7_s2", pooling("MAX", 3, 2)),
        layer("Convolution", "inception_4d/1x1", "pool1/3x3_s2", convolution(1)),
        layer("Concat", "inception_4d/output", "inception_4d/1x1 pool1/3x3_s2"),
    ]
    if language == "english":
        last = "loss2/classifier_en_expand"
        layers += [
            layer("Pooling", "loss2/ave_pool", "inception_4d/output", pooling("AVE", 5, 3)),
            layer("Convolution", "loss2/conv", "loss2/ave_pool", convolution(1)),
            layer("InnerProduct", "loss2/fc_expand", "loss2/conv", product(12)),
            layer("ReLU", "loss2/relu_fc", "loss2/fc_expand", top="loss2/fc_expand"),
            layer("InnerProduct", last, "loss2/fc_expand", product(classes)),
        ]
    else:
        last = "loss3/classifier"
        layers += [
            layer("Pooling", "pool5/7x7_s1", "inception_4d/output", pooling("AVE", 14, 1)),
            layer("InnerProduct", last, "pool5/7x7_s1", product(classes)),
        ]
    return "".join(layers) + layer("Softmax", "prob", last)


def write_net(prototxt, caffemodel, text, crop, seed):
    """The weights are saved as in 2014: V1 layers, and four axes to every blob."""
    prototxt.parent.mkdir(parents=True, exist_ok=True)
    prototxt.write_text(text)
    net = parse_net(text)
    kinds = {layer.name: layer.type for layer in net.layer if layer.type in V1_TYPES}
    weights = random_weights(cut(net, {"data": (1, 3, crop, crop)}, [list(kinds)[-1]]), seed)
    next(iter(weights.values()))[0] /= 100  # or one class would take all the probability
    saved = NetParameter()
    for name, arrays in weights.items():
        old = saved.layers.add(name=name, type=V1_TYPES[kinds[name]])
        for array in arrays:
            axes = zip(("num", "channels", "height", "width"), (1, 1, 1, *array.shape)[-4:])
            old.blobs.add(data=array.tobytes(), **dict(axes))
    caffemodel.write_bytes(saved.SerializeToString())
    return weights


def write_mean_image(path, seed=0, size=256):
    mean = np.random.RandomState(seed).uniform(60, 180, (3, size, size)).astype(np.float32)
    write_mean(path, mean)
    return mean


def write_sentibank(folder, labels=SENTIBANK_LABELS, **ends):
    """Returns the weights and the mean."""
    text = sentibank_net(len(labels), **ends)
    weights = write_net(folder / "test.prototxt", folder / SENTIBANK_WEIGHTS, text, 227, seed=0)
    (folder / "classes.json").write_text(json.dumps(labels, indent=4))
    return weights, write_mean_image(folder / "imagenet_mean.binaryproto")


def write_mvso(folder, language, labels=None):
    labels, stem, seed = labels or LABELS[language], f"{language}_inception_mvso-hybrid", ord(language[0])
    text = inception_net(language, len(labels))
    write_net(folder / f"{stem}.prototxt", folder / f"{stem}.caffemodel", text, 224, seed)
    write_mean_image(folder / f"{language}_meanimage.binaryproto", seed)
    (folder / f"{language}_label.txt").write_text("\n".join(labels) + "\n", encoding="utf-8")


def write_scores(folder, language):
    """Returns each ANP's sentiment, then its emotions. The files are not in the labels' order."""
    random = np.random.RandomState(1)
    values = {
        label: [random.uniform(-2, 2), *random.dirichlet(np.ones(24)).tolist()]
        for label in reversed(LABELS[language])
    }
    tables = {
        f"mvso_sentiment/{language}.csv": [[label.lower(), row[0]] for label, row in values.items()],
        f"ANP_emotion_scores/ANP_emotion_mapping_{language}.csv": [
            ["ANP", *EMOTIONS],
            *([label, *row[1:]] for label, row in values.items()),
        ],
    }
    for name, rows in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return values


def write_square_photo(path):
    """256 pixels a side, so that no resampling comes between it and the net. Returns its BGR planes."""
    pixels = np.random.RandomState(2).randint(0, 256, (256, 256, 3), np.uint8)
    Image.fromarray(pixels).save(path)
    return pixels[:, :, ::-1].transpose(2, 0, 1)


def scores_by_label(result):
    return {label["label"]: label["score"] for label in result["labels"]}
