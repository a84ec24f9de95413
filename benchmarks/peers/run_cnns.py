"""A folder of photos through a model's CNNs, as a user of another tool would write it.

Usage: run_cnns.py pycaffe|openvino MODEL PHOTOS BATCH
It prints each photo's five largest outputs. For a captioner it stops at fc7, so it does less than pysenti.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

tool, model, folder, batch_size = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4])
cnns = json.loads((model / "model.json").read_text())["cnns"]
resize, crop, mean = cnns[0]["resize"], cnns[0]["crop"], np.array(cnns[0]["mean"], np.float32)
paths = sorted(map(str, folder.iterdir()))
groups = [paths[start : start + batch_size] for start in range(0, len(paths), batch_size)]


def load(path):
    centre = slice((resize - crop) // 2, (resize - crop) // 2 + crop)
    return (cv2.resize(cv2.imread(path), (resize, resize))[centre, centre] - mean).transpose(2, 0, 1)


def show(names, outputs):
    for name, best in zip(names, np.argpartition(-outputs, 5)[:, :5].tolist()):
        print(name, best)


def pycaffe():
    import caffe

    nets = [caffe.Net(str(model / cnn["net"]), str(model / cnn["weights"]), caffe.TEST) for cnn in cnns]
    for names in groups:
        photos = np.stack([load(name) for name in names])
        for net in nets:
            net.blobs["data"].reshape(*photos.shape)
            show(names, *net.forward(data=photos).values())


def openvino():
    sys.modules["openvino_telemetry"] = None  # or it would report to Intel
    import openvino as runtime

    core, queues = runtime.Core(), []
    for cnn in cnns:
        net = core.compile_model(
            (model / cnn["net"]).with_suffix(".xml"), "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}
        )
        queues.append(runtime.AsyncInferQueue(net))
        queues[-1].set_callback(lambda request, names: show(names, request.get_output_tensor().data))
    for names in groups:
        photos = np.stack([load(name) for name in names])
        photos = photos.take(range(batch_size), 0, mode="clip") if len(names) < batch_size else photos
        for queue in queues:
            queue.start_async(photos, names)
    for queue in queues:
        queue.wait_all()


{"pycaffe": pycaffe, "openvino": openvino}[tool]()
