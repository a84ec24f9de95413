"""Rebuild the shipped int8 calibration of CLIP's ResNet-50, from 32 photos of each folder.

Usage: calibrate_clip.py FOLDER_OR_LIST...
Afterwards, raise METHOD in pysenti/engines/openvino/int8.py.
"""

import random
import sys

import numpy as np

from pysenti.encoders.backbones import backbone_cnn
from pysenti.engines import shipped_calibration
from pysenti.engines.openvino.int8 import NORMS, weight_norms
from pysenti.engines.openvino.quantisation import calibrate
from pysenti.photos.finding import photo_paths

PHOTOS, SMOOTHING = 32, 0.75

if __name__ == "__main__":
    cnn = backbone_cnn("clip")
    photos = [
        photo
        for source in sys.argv[1:]
        for photo in random.Random(0).sample(list(photo_paths([source])), PHOTOS)
    ]
    network = cnn.network.between(cnn.one_photo(), [cnn.blob])
    scales = calibrate(network, np.stack([cnn.preprocessing(photo) for photo in photos]), SMOOTHING)
    # The first two convolutions and the attention pool would cause most of the error, so they keep floats.
    trunk = [layer for layer in network.net.layer if layer.name.startswith(("res", "conv3", "pool1"))]
    read = {layer.bottom[0] for layer in trunk if layer.type == "Convolution"}
    keys = {top: f"{layer.name} {top}" for layer in network.net.layer for top in layer.top if top in read}
    kept = {key: scales[key] for key in keys.values()}
    np.savez_compressed(shipped_calibration(network), **kept, **{NORMS: weight_norms(network)})
