"""The learned part of fluent insertion, as three files in a captioner's model folder."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Mapping, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.base.files import write_json
from pysenti.base.text_files import read_json
from pysenti.captioning.fluent.choice import Feeling
from pysenti.captioning.memory import has_memory
from pysenti.encoders.cnn import Cnn
from pysenti.engines import Engine
from pysenti.formats.nets import find_layer
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message
from pysenti.formats.shapes import blob_shapes
from pysenti.models.folder import ModelFolder, write_network

NAME = "fluent"
KEEP_SIGNS = ("Concat", "Crop", "Dropout", "Flatten", "LRN", "Pooling", "Reshape", "Split")
PairScores = Mapping[str, Mapping[str, float]]  # by noun, or by "<kind>" for nouns with no row; then by term


class FluentModel:
    def __init__(self, model: ModelFolder, engine: Engine) -> None:
        network = model.network(f"{NAME}.prototxt", f"{NAME}.caffemodel")
        self.pair_scores = _read_pair_scores(model.file(f"{NAME}.json"), network)
        shapes = blob_shapes(network.net)
        with about(model.path / f"{NAME}.prototxt"):
            # The sign decides the polarity, and one row of products costs nothing: no need to round.
            exact = replace(engine, precision="fp32")
            self._rate = exact.load(network, {"features": shapes.get("features", ())}, ["mood"])
            if shapes["mood"][1:] != (2,):
                raise PysentiError("'mood' must be two numbers a photo")

    def feelings(self, features: np.ndarray) -> list[Feeling]:
        rows = np.nan_to_num(self._rate({"features": features.reshape(len(features), -1)})["mood"])
        return [Feeling(*row) for row in rows.tolist()]


def require_fluent(model: ModelFolder) -> None:
    if NAME not in model.settings and not has_memory(model):
        raise PysentiError(
            f"{model.path}: this captioner has not learned the feelings of photos; `make fluent` teaches it"
        )


def fluent_net(cnns: Sequence[Cnn], nouns: int = 1, terms: int = 1) -> Message:
    net = packaged_net(NAME)
    find_layer(net, "input").input_param.shape[0].dim[1] = sum(prod(cnn.shape(cnn.blob)) for cnn in cnns)
    fit_root(net, cnns)
    table = find_layer(net, "pair").embed_param
    table.input_dim, table.num_output = nouns, terms
    return net


def fit_root(net: Message, cnns: Sequence[Cnn]) -> None:
    """A head's square root suits features that come out of a ReLU. Signed ones, such as CLIP's, skip it."""
    if not all(map(_is_rectified, cnns)):
        find_layer(net, "root").power_param.power = 1


def _is_rectified(cnn: Cnn) -> bool:
    rectified: dict[str, bool] = {}
    for layer in cnn.network.net.layer:
        passes_on = layer.type in KEEP_SIGNS and all(rectified[blob] for blob in layer.bottom)
        is_relu = layer.type == "ReLU" and not layer.relu_param.negative_slope
        rectified.update(dict.fromkeys(layer.top, is_relu or passes_on))
    return rectified[cnn.blob]


def write_fluent(
    folder: Path,
    cnns: Sequence[Cnn],
    rate: Sequence[np.ndarray],
    nouns: Sequence[str],
    terms: Sequence[str],
    scores: np.ndarray,
) -> None:
    """`rate` is the weight and the bias of the layer of that name."""
    net = fluent_net(cnns, len(nouns), len(terms))
    write_network(folder, NAME, Network(net, {"rate": list(rate), "pair": [scores]}))
    write_json(folder / f"{NAME}.json", {"nouns": nouns, "terms": terms})


def _read_pair_scores(path: Path, network: Network) -> PairScores:
    stored = read_json(path)
    try:
        (table,), nouns, terms = network.weights["pair"], stored["nouns"], stored["terms"]
        if table.shape == (len(nouns), len(terms)):
            return {noun: dict(zip(terms, row)) for noun, row in zip(nouns, table.tolist())}
    except (KeyError, TypeError, ValueError):
        pass
    raise PysentiError(
        f'{path}: its "nouns" and "terms" do not name the rows and columns of the layer "pair"'
    )
