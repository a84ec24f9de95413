"""What a bank starts from: its weights and its mean."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError, about, some_of
from pysenti.base.progress import note
from pysenti.encoders.backbones import BACKBONES
from pysenti.encoders.encoder import backbone_cnn
from pysenti.experiments.mvso.ilsvrc import MEAN_NAME, ilsvrc_mean, ilsvrc_weights
from pysenti.experiments.mvso.nets import BankNet
from pysenti.experiments.shin.classifiers.results import STORED_SIZE
from pysenti.formats.blobs import Weights, read_mean, read_weights
from pysenti.formats.network import match_weights
from pysenti.formats.shapes import ShapedLayer, infer_shapes

SCRATCH, ILSVRC = "scratch", "ilsvrc"


@dataclass(frozen=True, eq=False)
class Start:
    name: str  # as the tables give it
    weights: Weights
    mean: np.ndarray | None  # None for that of the training photos


def choose_start(
    bank: BankNet,
    architecture: str,
    heads: list[str],
    weights: str | None,
    mean: Path | None,
    true_mean: bool,
) -> Start:
    """`heads` are those that may be kept: all below them must come from the weights."""
    given_mean = _mean_image(mean) if mean else None
    if weights == SCRATCH:
        if architecture in BACKBONES:
            raise PysentiError(
                f"{architecture} is a pretrained backbone; only the report's nets start from scratch"
            )
        return Start(SCRATCH, {}, given_mean)
    path = None if weights in (None, ILSVRC) else Path(str(weights))
    if path and not path.is_file():
        raise PysentiError(f"{path}: no such file. The weights are a caffemodel, {ILSVRC} or {SCRATCH}")
    if architecture in BACKBONES:
        cnn = backbone_cnn(architecture, path)
        own_mean = cnn.preprocessing.mean if given_mean is None else given_mean
        return Start(
            path.name if path else BACKBONES[architecture].source, _trunk(bank, cnn.network.weights), own_mean
        )
    if weights is None and architecture == "caffenet":
        note("The report starts from DeepSentiBank, which WEIGHTS=file gives. This run starts from ILSVRC's.")
    source = path or ilsvrc_weights(architecture)
    saved = read_weights(source)
    with about(source):
        copied = _trunk(bank, saved)
        _check_complete(bank, heads, copied)
    if given_mean is None and not true_mean:
        beside = source.with_name(MEAN_NAME)  # as in DeepSentiBank's folder
        given_mean = _mean_image(beside if beside.is_file() else ilsvrc_mean())
    return Start(path.name if path else "ILSVRC", copied, given_mean)


def _trunk(bank: BankNet, saved: Weights) -> Weights:
    """The last layers start fresh even if the file has some of their name: its classes are others."""
    shaped = [step for step in infer_shapes(bank.body) if step.layer.name not in bank.heads.values()]
    resized = {step.layer.name for step in shaped if _is_other_width(step, saved)}
    return match_weights(shaped, {name: blobs for name, blobs in saved.items() if name not in resized})


def _is_other_width(step: ShapedLayer, saved: Weights) -> bool:
    name = step.layer.name
    return name.endswith("/fc_expand") and name in saved and saved[name][-1].size != step.params[-1][0]


def _check_complete(bank: BankNet, heads: list[str], weights: Weights) -> None:
    needed = {
        step.layer.name: None for head in heads for step in infer_shapes(bank.deploy(head)) if step.params
    }
    fresh = [name for name in needed if name not in weights and name not in bank.heads.values()]
    if missing := [name for name in fresh if not name.startswith(("loss1/", "loss2/"))]:
        raise PysentiError(f"it has no weights for {some_of(missing)}, so it is not a {bank.body.name}'s")


def _mean_image(path: Path) -> np.ndarray:
    mean = read_mean(path)
    if mean.shape != (3, STORED_SIZE, STORED_SIZE):
        raise PysentiError(f"{path}: the mean is {mean.shape}, but photos are stored as {STORED_SIZE} square")
    return mean
