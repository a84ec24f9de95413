"""Embed a folder of photos with open_clip's net on OpenVINO: asynchronous, in its default precision.

Usage: openvino_embed.py NET.xml PHOTOS OUT.npy
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

sys.modules["openvino_telemetry"] = None  # or it would report to Intel
import openvino  # noqa: E402

MEAN, DEVIATION = 255 * np.array([[0.4815, 0.4578, 0.4082], [0.2686, 0.2613, 0.2758]], np.float32)
paths = sorted(Path(sys.argv[2]).iterdir())
rows = np.empty((len(paths), 1024), np.float32)


def keep(request, place):
    rows[place] = request.get_output_tensor().data


queue = openvino.AsyncInferQueue(
    openvino.compile_model(sys.argv[1], "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
)
queue.set_callback(keep)
for place, path in enumerate(paths):
    pixels = np.asarray(ImageOps.fit(Image.open(path).convert("RGB"), (224, 224)))
    queue.start_async(((pixels - MEAN) / DEVIATION).transpose(2, 0, 1)[None], place)
queue.wait_all()
np.save(sys.argv[3], rows)
