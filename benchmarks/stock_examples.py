"""Run every net and solver of Caffe's models/ and examples/ on plain Caffe and on both engines.

Usage, with the torch engine's Python: python -m benchmarks.stock_examples CAFFE_SOURCE [PATTERN]

The data and the weights are random; a solver starts from its net's own fillers.
Batches have two items. Dropout, mirroring and shuffling are off, and
records have the size of the crop, because the engines draw different random numbers. Photos are PNGs,
because JPEG libraries differ.

It prints relative distances from plain Caffe: for a net, of the outputs; for a solver, of the log's
values, the weights and the change of the weights.
"""

import gc
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import cv2
import h5py
import numpy as np
import plyvel
import torch

from pysenti.engines.torch.placement import Placement, to_array
from pysenti.engines.torch.weights import make_params
from pysenti.formats.blobs import read_weights, write_mean, write_weights
from pysenti.formats.nets import resolve
from pysenti.formats.prototxt import read_net, read_solver, upgrade_net, write_prototxt
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import TEST
from pysenti.formats.shapes import infer_shapes
from pysenti.training.checks import load_solver
from tests.small_models import distance, random_weights
from tests.support import CAFFE_ENV, invoke

STEPS, ITEMS = 3, 5
RECORD_SHAPES = {"siamese": (2, 28, 28), "mnist": (1, 28, 28), "cifar10": (3, 32, 32)}
STAGE = "test-on-test"  # of the autoencoder
RANDOM = np.random.RandomState(0)


def main(source, pattern=""):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        names = [
            path.relative_to(source)
            for part in ("models", "examples")
            for path in (source / part).rglob("*.prototxt")
        ]
        for name in names:
            name.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, name)
        print("file: the caffe engine, the torch engine, plain Caffe with other BLAS kernels")
        for name in sorted(name for name in names if re.search(pattern, str(name))):
            print(f"{name}: {compare(source, name)}", flush=True)


def compare(source, path):
    text = path.read_text()
    net_path = re.search(r'(?m)^(?:train_)?net: "(.*)"', text)
    if net_path and not (source / net_path[1]).exists():
        return "left out: its net is not in the source"
    if left_out := re.search(
        "\"(Python|WindowData)\"|'Python'", (source / net_path[1]).read_text() if net_path else text
    ):
        return f"left out: {left_out[0]}"
    arguments, result = (training if "solver" in path.name else scoring)(source, path)
    programs = [
        lambda: logged(CAFFE_ENV / "bin" / "caffe", *arguments),
        lambda: logged(CAFFE_ENV / "bin" / "pysenti", *arguments),
        lambda: invoke("pysenti", *arguments, "--engine", "torch", "--precision", "fp32"),
        lambda: logged(CAFFE_ENV / "bin" / "caffe", *arguments, OPENBLAS_CORETYPE="SANDYBRIDGE"),
    ]
    expected, *found = (result(program()) for program in programs)
    return ", ".join(" ".join(f"{gap:.1e}" for gap in map(distance, own, expected)) for own in found)


def logged(*command, **variables):
    gc.collect()  # so that this process lets go of any LevelDB
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "GLOG_minloglevel": "0", **variables}
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stderr


def scoring(source, path):
    """Compares the mean of every output over two batches."""
    net = with_data(read_net(source / path))
    write_prototxt(Path("net"), net)
    start_from(resolve(net, TEST, [STAGE]))

    def outputs(log):
        return [[float(value) for value in re.findall(r" = (\S+)(?: \(|\n)", log[log.index("] Loss: ") :])]]

    return ("test", "-model", "net", "-weights", "start", "-iterations", "2", "-stage", STAGE), outputs


def training(source, path):
    """Compares every loss and accuracy in the log, the weights, and the change of the weights."""
    solver = read_solver(source / path)
    if solver.net:
        write_prototxt(Path(solver.net), with_data(read_net(source / solver.net)))
    else:
        with_data(upgrade_net(solver.net_param))
    solver.max_iter, solver.test_interval, solver.display, solver.snapshot_prefix = STEPS, STEPS, 1, "out/net"
    solver.test_iter[:] = [1] * len(solver.test_iter)
    solver.ClearField("solver_mode")
    write_prototxt(Path("solver"), solver)
    shaped = infer_shapes(load_solver(Path("solver")).train_net_param)
    torch.manual_seed(0)
    fresh = make_params(shaped, {}, Placement(torch.device("cpu"), torch.float32), learning=False)
    write_weights(Path("start"), {name: list(map(to_array, tensors)) for name, tensors in fresh.items()})
    Path("out").mkdir(exist_ok=True)

    def change_and_log(log):
        (last,), start = Path("out").glob("*.caffemodel*"), read_weights(Path("start"))
        end = read_weights(last)
        pairs = (pair for name in start for pair in zip(end[name], start[name]) if pair[0].size)
        after, before = (np.concatenate([array.ravel() for array in arrays]) for arrays in zip(*pairs))
        for file in Path("out").iterdir():
            file.unlink()
        return list(map(float, re.findall(r"net output #\d+: \S+ = (\S+)", log))), after, after - before

    return ("train", "-solver", "solver", "-weights", "start"), change_and_log


def start_from(net):
    """The first layer takes the size of the pixels out."""
    weights = random_weights(net)
    if any(layer.transform_param.mean_file or layer.transform_param.mean_value for layer in net.layer):
        next(iter(weights.values()))[0] /= 100
    write_weights(Path("start"), weights)


def with_data(net):
    for layer in net.layer:
        transform = layer.transform_param
        if layer.type == "Dropout":
            layer.dropout_param.dropout_ratio = 0
        elif layer.type == "Input":  # which would give zeros
            shapes = [(2, *shape.dim[1:]) for shape in layer.input_param.shape]
            layer.type, layer.hdf5_data_param.source = "HDF5Data", "inputs"
            layer.hdf5_data_param.batch_size = 1
            write_hdf5("inputs", {name: RANDOM.normal(size=shape) for name, shape in zip(layer.top, shapes)})
        elif layer.type == "HDF5Data":
            write_hdf5(
                layer.hdf5_data_param.source,
                {"data": RANDOM.normal(size=(ITEMS, 4)), "label": np.arange(ITEMS) % 2},
            )
        elif layer.type in ("Data", "ImageData"):
            settings = layer.data_param if layer.type == "Data" else layer.image_data_param
            known = (shape for name, shape in RECORD_SHAPES.items() if name in settings.source)
            shape = next(known, (3, transform.crop_size, transform.crop_size))
            settings.batch_size, transform.mirror = 2, False
            (write_database if layer.type == "Data" else write_photos)(settings, shape)
            if transform.mean_file:
                Path(transform.mean_file).parent.mkdir(parents=True, exist_ok=True)
                write_mean(Path(transform.mean_file), RANDOM.uniform(120, 135, shape))
    return net


def write_hdf5(list_name, arrays):
    Path(list_name).parent.mkdir(parents=True, exist_ok=True)
    Path(list_name).write_text(f"{list_name}.h5")
    with h5py.File(f"{list_name}.h5", "w") as file:
        file.update(arrays)


def write_database(settings, shape):
    settings.source += "x".join(map(str, shape))
    folder = Path(settings.source)
    if folder.exists():
        return
    folder.mkdir(parents=True)
    records = [
        (record_key(n), array_record(RANDOM.randint(256, size=shape).astype(np.uint8), n % 2))
        for n in range(ITEMS)
    ]
    if settings.backend:
        write_records(folder, records)
        return
    with plyvel.DB(settings.source, create_if_missing=True) as database:
        for record in records:
            database.put(*record)


def write_photos(settings, shape):
    settings.new_height, settings.new_width, settings.shuffle = *shape[1:], False
    for number in range(ITEMS):
        cv2.imwrite(
            f"{number}.png", cv2.resize(RANDOM.randint(256, size=(30, 40, 3)).astype(np.uint8), (400, 300))
        )
    Path(settings.source).parent.mkdir(parents=True, exist_ok=True)
    Path(settings.source).write_text("".join(f"{number}.png {number}\n" for number in range(ITEMS)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
