"""The part of pycaffe that inference scripts use, on the torch engine: `import pysenti.pycaffe as caffe`."""

from __future__ import annotations

from collections import OrderedDict
from pathlib import Path
from typing import Any, Sequence

import numpy as np
import torch

from pysenti.base.errors import PysentiError, about
from pysenti.engines import choose_engine
from pysenti.engines.torch.graph import Node, node_of
from pysenti.engines.torch.operation import Mode
from pysenti.engines.torch.placement import Placement, to_array
from pysenti.engines.torch.weights import make_params
from pysenti.formats.blobs import read_weights, write_weights
from pysenti.formats.nets import output_names, resolve
from pysenti.formats.network import match_weights
from pysenti.formats.prototxt import read_net
from pysenti.formats.schema import TEST, TRAIN
from pysenti.formats.shapes import ShapedLayer, infer_shapes

__all__ = ["TEST", "TRAIN", "Blob", "Net", "set_device", "set_mode_cpu", "set_mode_gpu"]

_mode = {"on_gpu": False, "device": 0}  # global, as in pycaffe


def set_mode_cpu() -> None:
    _mode["on_gpu"] = False


def set_mode_gpu() -> None:
    _mode["on_gpu"] = True


def set_device(device: int) -> None:
    _mode["device"] = device


def _legacy_axis(axis: int) -> Any:
    return property(lambda blob: (*blob.shape, 1, 1, 1, 1)[axis])


class Blob:
    def __init__(self, data: np.ndarray) -> None:
        self.data = data

    shape = property(lambda blob: blob.data.shape)
    count = property(lambda blob: blob.data.size)
    num, channels, height, width = map(_legacy_axis, range(4))

    def reshape(self, *shape: int) -> None:
        if shape != self.shape:
            self.data = np.resize(self.data, shape)


class Net:
    """Net(prototxt, caffemodel, phase) or Net(prototxt, phase, weights=caffemodel), in fp32."""

    def __init__(
        self,
        network_file: str,
        *rest: Any,
        phase: int = TEST,
        weights: str | None = None,
        level: int = 0,
        stages: Sequence[str] = (),
    ) -> None:
        if rest:
            phase = rest[-1]
            weights = rest[0] if len(rest) > 1 else weights
        net = read_net(Path(network_file))
        with about(network_file):
            self._net, self._training = resolve(net, phase, stages or (), level), phase == TRAIN
            shaped = infer_shapes(self._net)
            if any(layer.type == "Data" for layer in self._net.layer):
                raise PysentiError("this wrapper runs deploy nets; `pysenti test` runs one with a Data layer")
        self.inputs = [top for layer in self._net.layer if layer.type == "Input" for top in layer.top]
        self.outputs = output_names(self._net)
        self._nodes: dict[tuple, Node] = {}  # kept, since an LSTM remembers its last state
        self.blobs = OrderedDict(
            (name, Blob(np.zeros(shape, np.float32)))
            for step in shaped
            for name, shape in zip(step.layer.top, step.tops)
        )
        saved = self._matching(shaped, weights) if weights else {}
        tensors = make_params(shaped, saved, Placement(torch.device("cpu"), torch.float32), learning=False)
        blobs = {id(tensor): Blob(to_array(tensor)) for layer in tensors.values() for tensor in layer}
        self.params = OrderedDict(
            (name, [blobs[id(tensor)] for tensor in layer]) for name, layer in tensors.items()
        )

    def copy_from(self, path: str) -> None:
        for name, arrays in self._matching(self._shaped(), path).items():
            for blob, array in zip(self.params[name], arrays):
                blob.data[...] = array

    def save(self, path: str) -> None:
        write_weights(
            Path(path),
            {name: [blob.data for blob in blobs] for name, blobs in self.params.items()},
            self._net.name,
        )

    def reshape(self) -> None:
        for step in self._shaped():
            for name, shape in zip(step.layer.top, step.tops):
                self.blobs[name].reshape(*shape)

    @torch.no_grad()
    def forward(
        self,
        blobs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **inputs: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Run the layers from `start` to `end`. Returns the outputs, or the tops of `end`, and `blobs`."""
        if inputs and set(inputs) != set(self.inputs):
            raise PysentiError(f"the net's inputs are {self.inputs}, not {list(inputs)}")
        for name, array in inputs.items():
            if len(array) != self.blobs[name].shape[0]:
                raise PysentiError(f"'{name}' takes a batch of {self.blobs[name].shape[0]}; reshape it first")
            self.blobs[name].data[...] = array
        self.reshape()
        placement = Placement.of(choose_engine("torch", _mode["device"] if _mode["on_gpu"] else None, "fp32"))
        names = [layer.name for layer in self._net.layer]
        steps = self._shaped()[names.index(start) if start else 0 : names.index(end) + 1 if end else None]
        # A script may have written to any blob's data since the last pass, so all are read afresh.
        params = {
            name: [torch.from_numpy(blob.data).to(placement.device) for blob in layer]
            for name, layer in self.params.items()
        }
        tensors: dict[str, torch.Tensor] = {}
        for step in filter(lambda step: step.bottoms, steps):
            key = (tuple(step.layer.top), step.layer.name, tuple(step.bottoms), placement)
            if key not in self._nodes:
                self._nodes[key] = node_of(step, Mode(self._training, placement.device, placement.dtype))
            node = self._nodes[key]
            tensors.update(
                {
                    name: placement.tensor(self.blobs[name].data)
                    for name in node.bottoms
                    if name not in tensors
                }
            )
            tensors.update(zip(node.tops, node.run(tensors, params)))
        for name, tensor in tensors.items():
            self.blobs[name].data[...] = to_array(tensor)
        wanted = [*(steps[-1].layer.top if end else self.outputs), *(blobs or ())]
        return {name: self.blobs[name].data for name in wanted}

    def _shaped(self) -> list[ShapedLayer]:
        return infer_shapes(self._net, {name: self.blobs[name].shape for name in self.inputs})

    @staticmethod
    def _matching(shaped: list[ShapedLayer], path: str) -> dict[str, list[np.ndarray]]:
        saved = read_weights(Path(path))
        with about(path):
            return match_weights(shaped, saved)
