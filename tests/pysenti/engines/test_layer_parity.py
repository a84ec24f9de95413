"""Every type of layer with seeded random settings, against real Caffe."""

from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest

from pysenti.formats.blobs import write_mean
from pysenti.formats.layers import LAYER_TYPES
from pysenti.formats.records import array_record, record_key, write_records
from pysenti.formats.schema import Datum
from tests.against_pycaffe import disagreements, on_both
from tests.random_jobs import layer
from tests.random_layers import random_layer_nets

pytestmark = pytest.mark.parity

DATA_TYPES = {"Data", "DummyData", "HDF5Data", "HDF5Output", "ImageData", "Input", "MemoryData"}
AFTER_THE_RELEASE = {"Clip", "Swish"}  # Caffe 1.0 lacks them


def test_every_layer_agrees_forwards_and_backwards(tmp_path):
    nets = random_layer_nets(seed=0, rounds=24)
    assert set(nets) == set(LAYER_TYPES) - DATA_TYPES - AFTER_THE_RELEASE
    for kind, texts in nets.items():
        for number, text in enumerate(texts):
            (tmp_path / f"{kind}-{number}.net").write_text(text)
    expected, found = on_both("layers", tmp_path)
    assert disagreements(expected, found) == []
    moved = {name.split("-")[0] for name, array in expected.items() if name.endswith(" diff") and array.any()}
    assert moved >= set(nets) - {"Silence"}


def write_data(random):
    sizes = [(9, 8), (7, 12), (10, 10)]
    photos = [random.randint(256, size=(*size, 3)).astype(np.uint8) for size in sizes]
    for number, photo in enumerate(photos):
        cv2.imwrite(f"a photo {number}.png", photo if number else photo[..., 0])
    Path("list").write_text("".join(f"a photo {number}.png {number + 4}\n" for number in range(3)))
    encoded = [Datum(data=Path(f"a photo {n}.png").read_bytes(), encoded=True, label=n) for n in range(3)]
    databases = {
        "encoded": [datum.SerializeToString() for datum in encoded],
        "sizes": [array_record(photo.transpose(2, 0, 1), 1) for photo in photos],
        "floats": [array_record(random.normal(size=(3, 6, 5)), label) for label in range(5)],
    }
    for name, records in databases.items():
        write_records(Path(name), zip(map(record_key, range(5)), records))
    write_mean(Path("mean"), random.uniform(0, 255, (3, 6, 5)))
    for name, rows in (("a.h5", 3), ("b.h5", 2)):
        with h5py.File(name, "w") as file:
            file["data"], file["label"] = random.normal(size=(rows, 2, 3)), random.randint(9, size=rows)
    Path("files").write_text("a.h5\r\nb.h5\n")


def data_nets():
    def fed(kind, settings, transform=""):
        return layer(
            "d",
            kind,
            [],
            settings + f"transform_param {{ {transform} }}" * bool(transform),
            ["data", "label"],
        )

    def lmdb(name, batch):
        return f'data_param {{ source: "{name}" backend: LMDB batch_size: {batch} }}'

    old = 'source: "list" new_height: 6 new_width: 5 scale: 0.5 batch_size: 2'
    resized = 'image_data_param { source: "list" batch_size: 2 new_height: 6 new_width: 5 %s }'
    return [
        fed("Data", lmdb("encoded", 2), "force_color: true crop_size: 5 mean_value: [1, 2, 3]"),
        fed("Data", lmdb("encoded", 1), "force_gray: true scale: 0.5"),
        fed("Data", lmdb("sizes", 1), "mean_value: 7")
        + layer("p", "Pooling", ["data"], "pooling_param { kernel_size: 3 }"),
        fed("Data", lmdb("floats", 3), 'mean_file: "mean" crop_size: 4'),
        fed("ImageData", resized % 'root_folder: "./"', 'mean_file: "mean" crop_size: 3 scale: 2'),
        fed("ImageData", resized % "is_color: false"),
        fed("ImageData", 'image_data_param { source: "list" }'),
        fed("HDF5Data", 'hdf5_data_param { source: "files" batch_size: 2 }'),
        fed(
            "DummyData",
            "dummy_data_param { num: 2 channels: [3, 1] height: 1 width: 2 data_filler { value: 3 } }",
        ),
        fed("DummyData", 'dummy_data_param { shape { dim: [2, 1, 4, 4] } data_filler { type: "bilinear" } }'),
        fed("DummyData", 'dummy_data_param { shape { dim: [1, 2, 5, 5] } data_filler { type: "bilinear" } }'),
        f'layers {{ type: IMAGE_DATA top: ["data", "label"] image_data_param {{ {old} mean_file: "mean" crop_size: 3 }} }}',
        """layers { top: ["data", "label"] layer { type: "images" source: "list" batchsize: 2 cropsize: 6 scale: 2 } }
        layers { bottom: "data" top: "padded" layer { type: "padding" pad: 1 } }
        layers { bottom: "padded" top: "pool" layer { type: "pool" pool: AVE kernelsize: 3 stride: 2 } }
        layers { bottom: "pool" top: "norm" layer { type: "lrn" local_size: 3 alpha: 0.01 } }
        layers { bottom: "norm" top: "conv" layer { name: "conv" type: "conv" num_output: 2 kernelsize: 2 pad: 1
            weight_filler { value: 0.5 } biasterm: false blobs_lr: 1 } }""",
    ]


def test_the_data_layers_and_the_old_syntaxes_give_caffes_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_data(np.random.RandomState(0))
    for number, text in enumerate(data_nets()):
        Path(f"{number}.net").write_text(text)
    assert disagreements(*on_both("data_layers", tmp_path)) == []
