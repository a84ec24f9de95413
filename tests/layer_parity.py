"""Comparing a net's blobs and gradients on the torch engine with real Caffe's."""

import subprocess
from pathlib import Path

import numpy as np
import torch

from pysenti.engines.torch.fusion import build_graph
from pysenti.engines.torch.graph import node_of
from pysenti.engines.torch.operation import Mode
from pysenti.engines.torch.placement import to_array
from pysenti.engines.torch.weights import make_params
from pysenti.experiments.shin.captions.net import captioner_net
from pysenti.experiments.shin.captions.records import caption_rows
from pysenti.formats.blobs import write_weights
from pysenti.formats.nets import cut, output_names, resolve
from pysenti.formats.prototxt import packaged_net, write_prototxt
from pysenti.formats.schema import TRAIN, copied
from pysenti.formats.shapes import infer_shapes
from tests.small_models import distance, random_weights
from tests.support import CAFFE_ENV

NETS = ("vgg", "caffenet", "inception", "captioner", "captioner step")


def net_and_inputs(name):
    random = np.random.RandomState(0)
    if name == "captioner":
        captions = [
            [list(random.randint(1, 4500, length)) for length in (1, 7, 12, 19, 25)] for _ in range(2)
        ]
        records = [
            np.concatenate([random.uniform(0.1, 4, 4096), caption_rows(five, 5, 20)]) for five in captions
        ]
        net = cut(resolve(captioner_net(4096, 4500, 5), TRAIN), {"record": (2, 4296)}, ["loss"])
        return net, {"record": np.array(records)}
    net = resolve(packaged_net(name.split()[0]), stages=["step"])
    inputs = {
        top: random.uniform(0.1, 1, shape.dim)
        for top, shape in zip(net.layer[0].top, net.layer[0].input_param.shape)
    }
    return net, {top: np.full((1, 1), 17.0) if top == "words" else values for top, values in inputs.items()}


def with_every_value_kept(net):
    """No layer works in place, shares a weight or is frozen, so that each one's own gradients survive."""
    net, renamed = copied(net), {}
    for layer in net.layer:
        was_in_place = layer.top[:1] == layer.bottom[:1]
        layer.bottom[:] = [renamed.get(name, name) for name in layer.bottom]
        if was_in_place:
            layer.top[0] = renamed[layer.top[0]] = f"{layer.name} out"
        layer.ClearField("param")
    # Caffe computes gradients only for what leads to a loss.
    for name in output_names(net):
        if name not in ("loss", "hidden_after", "cell_after"):
            probe = net.layer.add(
                name=f"{name} probe",
                type="InnerProduct",
                bottom=[name],
                top=[f"{name} probe"],
                loss_weight=[1],
            )
            probe.inner_product_param.num_output = 1
    return net


def compare_with_caffe(name, folder: Path, placement):
    """The largest relative distance among the blobs, the layers' own gradients and the end-to-end ones."""
    net, inputs = net_and_inputs(name)
    net = with_every_value_kept(net)
    weights, shaped = random_weights(net), infer_shapes(net)
    write_prototxt(folder / "net.prototxt", net)
    write_weights(folder / "net.caffemodel", weights)
    np.savez(folder / "inputs.npz", **inputs)
    subprocess.run(
        [CAFFE_ENV / "bin" / "python", Path(__file__).with_name("caffe_oracle.py"), folder], check=True
    )
    caffe = dict(np.load(folder / "outputs.npz"))
    for large in ("net.caffemodel", "outputs.npz"):
        (folder / large).unlink()

    mode = Mode(False, placement.device, placement.dtype)
    params = make_params(shaped, weights, placement, learning=True)
    graph = build_graph(shaped, mode, [top for layer in net.layer for top in layer.top])
    blobs, loss = graph({top: placement.tensor(values) for top, values in inputs.items()}, params)
    loss.backward()
    end_to_end = {
        (layer, index): distance(to_array(tensor.grad), caffe[f"param {layer} {index}"])
        for layer, tensors in params.items()
        for index, tensor in enumerate(tensors)
    }
    return {
        "blobs": max(
            distance(to_array(blob), caffe[f"data {top}"])
            for top, blob in blobs.items()
            if "probe" not in top
        ),
        "layer gradients": max(
            gap for step in shaped for gap in _own_gradients(step, caffe, params, placement, mode)
        ),
        "end to end": max(end_to_end.values()),
    }


def _own_gradients(step, caffe, params, placement, mode):
    layer = step.layer
    bottoms = {name: placement.tensor(caffe[f"data {name}"]).requires_grad_() for name in layer.bottom}
    expected = {f"param {layer.name} {n}": tensor for n, tensor in enumerate(params.get(layer.name, []))}
    expected.update(
        (f"bottom {layer.name} {n}", bottoms[name])
        for n, name in enumerate(layer.bottom)
        if caffe[f"bottom {layer.name} {n}"].any()  # Caffe sends none to the data
    )
    if expected:
        top = node_of(step, mode).run(bottoms, params)[0]
        given = placement.tensor(caffe[f"diff {layer.top[0]}"]).reshape(top.shape)
        gradients = torch.autograd.grad(top, list(expected.values()), given)
        yield from (distance(to_array(gradient), caffe[key]) for key, gradient in zip(expected, gradients))
