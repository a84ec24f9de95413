"""Nets, weights, photos and datasets that are small enough to train in a test."""

import numpy as np
from google.protobuf import text_format
from PIL import Image

from pysenti.formats.nets import resolve
from pysenti.formats.prototxt import packaged_net, upgrade_net
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import NetParameter
from pysenti.formats.shapes import infer_shapes

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 40), "blue": (30, 40, 220)}
CAPTIONS = {
    "red": ["A happy dog runs on the grass.", "A dog runs on the grass."],
    "green": ["A sad man sits on a bench.", "A man sits on a bench."],
    "blue": ["The lovely girl holds a ball.", "The girl holds a ball."],
}


def parse_net(text):
    return upgrade_net(text_format.Parse(text, NetParameter()))


def random_weights(net, seed=0):
    """Scaled so that values neither vanish nor grow through a deep net."""
    random = np.random.RandomState(seed)

    def draw(step, shape):
        if step.layer.type == "BatchNorm":
            return random.uniform(0.5, 1.5, shape)
        spread = np.sqrt(6 / np.prod(shape[1:])) if len(shape) > 1 else 0.3
        return random.uniform(-spread, spread, shape)

    return {
        step.layer.name: [draw(step, shape).astype(np.float32) for shape in step.params]
        for step in infer_shapes(net)
        if step.params
    }


def slim_vgg(stages=("depth16",)):
    net = resolve(packaged_net("vgg"), stages=stages)
    for layer in net.layer:
        if layer.type == "Convolution":
            layer.convolution_param.num_output = 4
        if layer.type == "InnerProduct":
            layer.inner_product_param.num_output = 64
    return net


def slim_vgg_weights(net, seed=0):
    """Each convolution passes the three colours on, so that the features tell the photos apart."""
    weights = random_weights(net, seed)
    for name, (kernel, bias) in weights.items():
        bias[...] = 0
        if name.startswith("conv"):
            kernel *= 0.05
            kernel[range(3), range(3), 1, 1] = 1
    weights["conv1_1"][0] /= 100
    return weights


def write_photos(folder, each=1, size=(40, 30)):
    """Noisy photos in three colours. Returns each one's path and colour."""
    folder.mkdir(parents=True, exist_ok=True)
    random, photos = np.random.RandomState(0), {}
    for number in range(each):
        for colour, rgb in COLOURS.items():
            path = folder / f"{colour} {number}.png"
            pixels = np.clip(rgb + random.normal(0, 12, (size[1], size[0], 3)), 0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(path)
            photos[path] = colour
    return photos


def write_caption_data(folder, each=7):
    rows = [
        f"{path.name},{caption}"
        for path, colour in write_photos(folder / "images", each).items()
        for caption in CAPTIONS[colour]
    ]
    (folder / "captions.csv").write_text("\n".join(["image,caption", *rows]))
    return folder


def write_lmdb(folder, arrays, labels):
    write_records(
        folder, ((record_key(n), array_record(*pair)) for n, pair in enumerate(zip(arrays, labels)))
    )
    return folder


def distance(found, expected):
    """The relative norm of the difference."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    return np.linalg.norm(found.ravel() - expected.ravel()) / max(np.linalg.norm(expected), 1e-30)
