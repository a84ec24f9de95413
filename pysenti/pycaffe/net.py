"""`caffe.Net`."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from pysenti.base.errors import PysentiError, about
from pysenti.engines.torch.fillers import filled
from pysenti.engines.torch.graph import loss_weights
from pysenti.engines.torch.placement import naming_lack_of_memory
from pysenti.formats.blobs import Weights, read_weights, write_hdf5_weights, write_weights
from pysenti.formats.layers import LAYER_TYPES
from pysenti.formats.nets import output_names, resolve, with_splits
from pysenti.formats.network import match_weights
from pysenti.formats.params import learnables
from pysenti.formats.prototxt import read_net
from pysenti.formats.schema import TEST, TRAIN, Message
from pysenti.formats.shapes import check_implemented, infer_shapes
from pysenti.pycaffe.blob import Blob
from pysenti.pycaffe.layer import Layer
from pysenti.pycaffe.mode import current_placement

Arrays = Mapping[str, np.ndarray]


def layer_type_list() -> list[str]:
    return sorted(LAYER_TYPES)


class Net:
    """Net(prototxt, caffemodel, phase) or Net(prototxt, phase, weights=caffemodel)."""

    def __init__(
        self,
        network_file: str,
        *rest: Any,
        phase: int = TEST,
        weights: str | None = None,
        level: int = 0,
        stages: Sequence[str] | None = None,
    ) -> None:
        if rest and not isinstance(rest[0], int):
            weights, rest = rest[0], rest[1:]
        named: tuple[Any, ...] = phase, level, stages, weights
        phase, level, stages, weights = rest + named[len(rest) :]
        net = read_net(Path(network_file))
        with about(network_file):
            net = resolve(net, phase, stages or (), level)
            infer_shapes(net)  # so that an error has the file's own names for blobs
        self._set_up(net, phase, weights)

    @classmethod
    def of(cls, net: Message, phase: int) -> Net:
        """From a resolved net."""
        made = cls.__new__(cls)
        made._set_up(net, phase, None)
        return made

    def _set_up(self, net: Message, phase: int, weights_path: str | None) -> None:
        net = with_splits(net)
        self.name, self.shaped = net.name, infer_shapes(net)
        self.params = self._first_params(self._matching(weights_path) if weights_path else {})
        self.blobs: dict[str, Blob] = OrderedDict()
        self.blob_loss_weights: dict[str, float] = OrderedDict()
        self.layers: list[Layer] = []
        for step in self.shaped:
            check_implemented(step)
            layer, bottoms = step.layer, [self.blobs[name] for name in step.layer.bottom]
            tops = [self.blobs.setdefault(name, Blob(shape)) for name, shape in zip(layer.top, step.tops)]
            for top in tops if layer.type == "Split" else ():
                top.values = bottoms[0].values
            self.blob_loss_weights.update(zip(layer.top, (*loss_weights(step), *[0.0] * len(tops))))
            self.layers.append(Layer(step, bottoms, tops, self.params.get(layer.name, []), phase == TRAIN))
        self._layer_names = [layer.name for layer in net.layer]
        self.layer_dict = OrderedDict(zip(self._layer_names, self.layers))
        self.top_names = OrderedDict((layer.name, list(layer.top)) for layer in net.layer)
        self.bottom_names = OrderedDict((layer.name, list(layer.bottom)) for layer in net.layer)
        self.inputs = [top for layer in net.layer if layer.type == "Input" for top in layer.top]
        self.outputs = output_names(net)
        self._plan_gradients(net.force_backward)

    def _first_params(self, saved: Weights) -> dict[str, list[Blob]]:
        steps, slots = {step.layer.name: step for step in self.shaped}, {}
        for learnable in learnables(self.shaped):
            blob, (owner, index) = Blob(learnable.shape), learnable.users[0]
            found = [saved[name][place] for name, place in learnable.users if name in saved]
            blob.data[...] = found[-1] if found else filled(steps[owner].fillers[index], blob.shape).numpy()
            slots.update(dict.fromkeys(learnable.users, blob))
        return OrderedDict(
            (name, [slots[name, index] for index in range(len(step.params))])
            for name, step in steps.items()
            if step.params
        )

    def _plan_gradients(self, forced: bool) -> None:
        """Caffe computes those between a loss and weights that learn, unless it is forced to do all."""
        after_weights: set[str] = set()
        for layer in self.layers:
            spec = layer.step.layer
            rates = [*(param.lr_mult for param in spec.param), *[1] * len(layer.blobs)][: len(layer.blobs)]
            learns = [layer.type != "BatchNorm" and (forced or rate != 0) for rate in rates]
            follows = [name in after_weights for name in spec.bottom]
            layer.gets_gradient = [*(forced or passes for passes in spec.propagate_down or follows), *learns]
            if any(follows + learns):
                after_weights.update(spec.top)
        before_loss: set[str] = set()
        for layer in reversed(self.layers):
            spec = layer.step.layer
            if forced or any(loss_weights(layer.step)) or before_loss.intersection(spec.top):
                before_loss.update(name for name, passes in zip(spec.bottom, layer.gets_gradient) if passes)
            else:
                layer.gets_gradient = ()

    def weights(self) -> Weights:
        return {name: [blob.data for blob in blobs] for name, blobs in self.params.items()}

    def set_weights(self, weights: Weights) -> None:
        for name, arrays in weights.items():
            for blob, array in zip(self.params[name], arrays):
                blob.data[...] = array

    def copy_from(self, path: str) -> None:
        self.set_weights(self._matching(path))

    load_hdf5 = copy_from

    def save(self, path: str) -> None:
        write_weights(Path(path), self.weights(), self.name)

    def save_hdf5(self, path: str) -> None:
        write_hdf5_weights(Path(path), self.weights())

    def share_with(self, other: Net) -> None:
        """Layers of the same name use the other net's weights from now on."""
        for name in match_weights(self.shaped, other.weights()):
            for own, shared in zip(self.params.get(name, ()), other.params.get(name, ())):
                own.values = shared.values

    def clear_param_diffs(self) -> None:
        device = current_placement().device
        for blob in (blob for blobs in self.params.values() for blob in blobs):
            blob.gradient.tensor(device).zero_()

    def set_input_arrays(self, data: np.ndarray, labels: np.ndarray) -> None:
        if self.layers[0].type != "MemoryData":
            raise PysentiError("set_input_arrays needs a net whose first layer is MemoryData")
        self.layers[0].set_arrays(data, labels)

    def reshape(self) -> None:
        for layer in self.layers:
            layer.reshape()

    def forward(
        self,
        blobs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **inputs: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Run the layers from `start` to `end`. Returns the outputs, or the tops of `end`, and `blobs`."""
        self._write("data", inputs, self.inputs)
        self._forward(self._position(start, 0), self._position(end, len(self.layers) - 1))
        wanted = [*(self.top_names[end] if end else self.outputs), *(blobs or ())]
        return {name: self.blobs[name].data for name in wanted}

    def backward(
        self,
        diffs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **outputs: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """From `start` down to `end`. Returns the diffs of the inputs, or of `end`'s bottoms, and `diffs`."""
        self._write("diff", outputs, self.outputs)
        self._backward(self._position(start, len(self.layers) - 1), self._position(end, 0))
        wanted = [*(self.bottom_names[end] if end else self.inputs), *(diffs or ())]
        return {name: self.blobs[name].diff for name in wanted}

    def forward_all(self, blobs: Sequence[str] | None = None, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """`forward` for any number of items."""
        return self._in_batches(inputs, lambda batch: [self.forward(blobs, None, None, **batch)])[0]

    def forward_backward_all(
        self, blobs: Sequence[str] | None = None, diffs: Sequence[str] | None = None, **arrays: np.ndarray
    ) -> tuple[dict[str, np.ndarray], ...]:
        """For any number of items. `arrays` has the inputs, and may have the outputs' diffs."""

        def both_ways(batch: Arrays) -> list[Arrays]:
            inputs = {name: array for name, array in batch.items() if name in self.inputs}
            given = {name: array for name, array in batch.items() if name not in inputs}
            return [self.forward(blobs, None, None, **inputs), self.backward(diffs, None, None, **given)]

        return self._in_batches(arrays, both_ways)

    @naming_lack_of_memory()
    @torch.enable_grad()
    def _forward(self, first: int, last: int) -> Tensor | float:
        placement = current_placement()
        return sum(layer.forward(placement) for layer in self.layers[first : last + 1])

    @naming_lack_of_memory()
    def _backward(self, last: int, first: int) -> None:
        device = current_placement().device
        for layer in reversed(self.layers[first : last + 1]):
            layer.backward(device)

    def _position(self, layer: str | None, default: int) -> int:
        return default if layer is None else self._layer_names.index(layer)

    def _write(self, part: str, arrays: Arrays, names: list[str]) -> None:
        if arrays and set(arrays) != set(names):
            raise PysentiError(f"this call takes the blobs {names}, not {list(arrays)}")
        for name, array in arrays.items():
            if len(array) != self.blobs[name].num:
                raise PysentiError(f"'{name}' takes a batch of {self.blobs[name].num}; reshape it first")
            getattr(self.blobs[name], part)[...] = array

    def _in_batches(self, arrays: Arrays, run: Callable[[Arrays], list]) -> tuple[dict[str, np.ndarray], ...]:
        """The last batch is filled up with zeros."""
        size, count = self.blobs[self.inputs[0]].num, len(next(iter(arrays.values())))
        parts: dict[int, dict[str, list]] = defaultdict(lambda: defaultdict(list))
        for batch in zip(*(_batches(np.asarray(array), size) for array in arrays.values())):
            for place, result in enumerate(run(dict(zip(arrays, batch)))):
                for name, array in result.items():
                    parts[place][name].extend(np.atleast_1d(array).copy())
        return tuple({name: np.array(rows[:count]) for name, rows in part.items()} for part in parts.values())

    def _matching(self, path: str) -> Weights:
        saved = read_weights(Path(path))
        with about(path):
            return match_weights(self.shaped, saved)


def _batches(array: np.ndarray, size: int) -> Iterator[np.ndarray]:
    for start in range(0, len(array), size):
        part = array[start : start + size]
        yield np.pad(part, [(0, size - len(part))] + [(0, 0)] * (part.ndim - 1))
