"""Scripts that run on real pycaffe and on ours. Each yields named arrays, which should agree.

Usage: pycaffe_scripts.py MODULE SCRIPT, in the folder with the script's files. It writes MODULE.npz.
"""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np


def everything(net):
    for name, blob in net.blobs.items():
        yield f"{name} data", blob.data
        yield f"{name} diff", blob.diff
    for name, blobs in net.params.items():
        for index, blob in enumerate(blobs):
            yield f"{name} {index} data", blob.data
            yield f"{name} {index} diff", blob.diff


def one_layer(caffe, path):
    random, net = np.random.RandomState(0), caffe.Net(str(path), caffe.TEST)
    for name, blobs in net.params.items():
        for blob in blobs:
            blob.data[...] = random.uniform(0.2 if name == "BatchNorm" else -1, 1, blob.data.shape)
    for _ in range(2):  # recurrent layers carry their state on, and the weights' diffs add up
        for name in net.inputs:
            values = random.uniform(0.1 if name == "positive" else -1, 1, net.blobs[name].data.shape)
            whole = {"label": np.floor(1.5 * values + 1.5), "flag": values > -0.3}
            net.blobs[name].data[...] = whole.get(name, values)
        if "flag" in net.inputs:
            net.blobs["flag"].data.flat[0] = 1  # Caffe divides by zero if a Filter passes nothing
        net.forward()
        for name in (name for name in net.outputs if "Loss" not in path.name):
            net.blobs[name].diff[...] = random.uniform(-1, 1, net.blobs[name].data.shape)
        if path.name.startswith(("Parameter", "Scale")):  # Caffe does not always add to their diffs
            net.clear_param_diffs()
            net.blobs[net.outputs[0]].diff[...] = random.uniform(-1, 1, net.blobs[net.outputs[0]].data.shape)
        net.backward()
    return everything(net)


def layers(caffe):
    for path in sorted(Path().glob("*.net")):
        Path("latest").write_text(path.name)  # for when Caffe aborts
        yield from ((f"{path.stem} {name}", array) for name, array in one_layer(caffe, path))


def surgery(caffe):
    net = caffe.Net("deploy", "start.caffemodel", caffe.TEST)
    images = np.random.RandomState(0).uniform(0, 1, (7, 3, 10, 10)).astype(np.float32)
    yield "names", [" ".join(names) for names in (net.blobs, net.params, net._layer_names, net.outputs)]
    yield "types", [layer.type for layer in net.layers]
    net.blobs["data"].reshape(3, 3, 10, 10)
    net.reshape()
    yield "sizes", [[blob.count, blob.num, blob.channels, blob.height] for blob in net.blobs.values()]
    kept = net.forward(data=images[:3])["prob"]
    yield "prob", kept
    net.params["score"][1].data[1] += 2
    net.blobs["conv"].data[2] = net.blobs["conv"].data[0]
    yield "edited", net.forward(start="pool", end="score")["score"]
    net.forward(data=images[3:6])
    yield "an array that the script kept", kept
    yield "saliency", net.backward(prob=np.eye(3, 4))["data"]
    net.blobs["score"].diff[...] = net.blobs["score"].data
    net.clear_param_diffs()
    yield "dream", net.backward(start="score", end="conv")["data"]
    yield from everything(net)
    yield "all", net.forward_all(data=images, blobs=["pool"])["pool"]
    yield "both ways", net.forward_backward_all(data=images, prob=np.eye(7, 4))[1]["data"]
    net.save("edited.caffemodel")
    other = caffe.Net("deploy", caffe.TEST)
    other.copy_from("edited.caffemodel")
    yield "copied", other.forward(blobs=["conv"])["prob"]
    net.params["score"][0].data[...] *= 2
    other.share_with(net)
    yield "shared", other.forward()["prob"]


def images(caffe):
    for path in sorted(Path().glob("photo*")):
        for color in (True, False):
            yield f"{path} {color}", caffe.io.load_image(str(path), color)
    photo = caffe.io.load_image("photo.png")
    for size in ((7, 9), (50, 11), (31, 24)):
        for channels in ([0], [0, 1, 2], [0, 1]):
            yield f"resized {size} {channels}", caffe.io.resize_image(photo[..., channels], size)
    blob = caffe.proto.caffe_pb2.BlobProto()
    blob.ParseFromString(Path("mean").read_bytes())
    mean = caffe.io.blobproto_to_array(blob)[0]
    yield "blob", list(caffe.io.array_to_blobproto(mean, mean).SerializeToString())
    for array in (mean, mean.astype(np.uint8)):
        datum = caffe.io.array_to_datum(array, 3)
        yield f"datum {array.dtype}", list(datum.SerializeToString())
        yield f"from datum {array.dtype}", caffe.io.datum_to_array(datum)
    options = {"raw_scale": 255, "input_scale": 0.02, "channel_swap": (2, 0, 1), "image_dims": (13, 15)}
    for own in (mean, mean.mean((1, 2))):
        net = caffe.Classifier("deploy", "start.caffemodel", mean=own, **options)
        for oversample in (True, False):
            yield f"scores {own.ndim} {oversample}", net.predict([photo, photo[::-1], photo**2], oversample)
        yield f"undone {own.ndim}", net.transformer.deprocess("data", net.blobs["data"].data[:1])


def solvers(caffe):
    solver = caffe.get_solver("solver.prototxt")
    solver.net.copy_from("start.caffemodel")
    solver.step(3)
    yield from everything(solver.net)
    solver.snapshot()
    next(iter(solver.net.params.values()))[0].data[...] *= 0.5
    solver.step(2)
    yield "tested", solver.test_nets[0].forward()["loss"]
    solver.restore("net_iter_3.solverstate")
    yield "iteration", solver.iter
    solver.solve()
    yield from ((f"solved {name}", blobs[0].data) for name, blobs in solver.net.params.items())


def memory_data(caffe):
    random, solver = np.random.RandomState(0), caffe.AdamSolver("solver")
    solver.net.params["score"][0].data[...] = random.normal(size=(3, 8))
    data, labels = random.normal(size=(12, 2, 2, 2)).astype("f"), random.randint(3, size=12).astype("f")
    solver.net.set_input_arrays(data, labels)
    solver.step(5)
    return everything(solver.net)


def data_layers(caffe):
    for path in sorted(Path().glob("*.net")):
        net = caffe.Net(str(path), caffe.TEST)
        for batch in range(4):
            yield from ((f"{path.stem} {batch} {name}", array) for name, array in net.forward().items())


if __name__ == "__main__":
    module, script = sys.argv[1:]
    np.savez(
        f"{module}.npz", **{name: np.array(array) for name, array in globals()[script](import_module(module))}
    )
