"""Run by Caffe's Python: a forward and a backward pass, with every layer's values saved.

Usage: caffe_oracle.py FOLDER, which holds net.prototxt, net.caffemodel and inputs.npz.
"""

import os
import sys

import caffe
import numpy as np

os.chdir(sys.argv[1])
net = caffe.Net("net.prototxt", "net.caffemodel", caffe.TEST)
for name, array in np.load("inputs.npz").items():
    net.blobs[name].data[...] = array
net.forward()
saved = {f"data {name}": blob.data.copy() for name, blob in net.blobs.items()}
net.backward()
saved.update({f"diff {name}": blob.diff for name, blob in net.blobs.items()})
for name, layer in net.layer_dict.items():
    # Where a blob has several readers, Caffe gives each a copy with a gradient of its own.
    saved.update(
        {f"bottom {name} {n}": net.blobs[blob].diff for n, blob in enumerate(net.bottom_names[name])}
    )
    saved.update({f"param {name} {n}": blob.diff for n, blob in enumerate(layer.blobs)})
np.savez("outputs.npz", **saved)
