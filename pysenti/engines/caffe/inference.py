"""Running a net through pycaffe."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Mapping, Sequence

import numpy as np

from pysenti.engines import Engine, Runner
from pysenti.engines.caffe.devices import pycaffe
from pysenti.formats.network import Network
from pysenti.formats.prototxt import write_prototxt
from pysenti.formats.schema import Message, copied
from pysenti.formats.shapes import infer_shapes


def load(engine: Engine, network: Network, outputs: Sequence[str]) -> Runner:
    caffe = pycaffe()
    if engine.gpus:
        caffe.set_device(engine.own_gpu())
        caffe.set_mode_gpu()
    with tempfile.TemporaryDirectory() as folder:
        prototxt = Path(folder, "net.prototxt")
        write_prototxt(prototxt, _without_fillers(network.net))
        net = caffe.Net(str(prototxt), caffe.TEST)
    for name, arrays in network.weights.items():
        for blob, array in zip(net.params[name], arrays):
            blob.data[...] = array
    definition = network.net  # the closure must not keep the weights alive a second time

    def run(inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if any(net.blobs[name].data.shape != array.shape for name, array in inputs.items()):
            infer_shapes(definition, {name: array.shape for name, array in inputs.items()})
        for name, array in inputs.items():
            net.blobs[name].reshape(*array.shape)
            net.blobs[name].data[...] = array
        net.forward()
        return {name: net.blobs[name].data.copy() for name in outputs}

    return run


def _without_fillers(net: Message) -> Message:
    """Drawing random weights only to overwrite them takes seconds."""
    bare = copied(net)
    for layer in bare.layer:
        for field, settings in layer.ListFields():
            if field.message_type and "weight_filler" in field.message_type.fields_by_name:
                settings.ClearField("weight_filler")
    return bare
