"""Running a CNN in 8 bits. Its conversion is made once, tried against fp32, and kept."""

from __future__ import annotations

from functools import partial
from math import prod
from pathlib import Path
from typing import Callable, Sequence

import numpy as np
from openvino import get_version
from xxhash import xxh3_128

from pysenti.base.files import cache_folder, fingerprint, make_once
from pysenti.base.progress import note
from pysenti.engines import Runner, shipped_calibration
from pysenti.engines.openvino import inference
from pysenti.engines.openvino.quantisation import Scales, calibrate, rounded_nodes
from pysenti.engines.torch.devices import cpu_flags
from pysenti.formats.network import Network
from pysenti.formats.shapes import infer_shapes

METHOD = 5  # raised when quantisation or a shipped calibration changes, so that no older file is used
MIN_MULTIPLICATIONS = 3e8  # a photo. A smaller net waits for photos to be decoded in any precision
# The relative norm of the difference from fp32: of features, and of a classifier's centred log scores.
MAX_FEATURE_ERROR, MAX_SCORE_ERROR = 0.12, 0.06
NORMS = "norms of the weights"  # in a shipped calibration, which is for those weights alone


def load(
    network: Network, outputs: Sequence[str], make_examples: Callable[[], np.ndarray], rest: str
) -> Runner | None:
    """None for a net that is small, or that rounding disturbs too much. `rest` is the precision of floats."""
    shaped = infer_shapes(network.net)
    convolutions = (step for step in shaped if step.layer.type == "Convolution")
    work = sum(prod(step.params[0]) * prod(step.tops[0][2:]) for step in convolutions)
    if len(outputs) > 1 or work < MIN_MULTIPLICATIONS:
        return None
    (name,), is_shipped = shaped[0].layer.top, shipped_calibration(network)
    classifies = shaped[-1].layer.type in ("Softmax", "Sigmoid") and prod(shaped[-1].tops[0][1:]) > 1

    def rounded(scales: Scales, folder: Path) -> Runner:
        return inference.load(network, outputs, rest, partial(rounded_nodes, scales=scales), folder)

    def convert(draft: Path) -> None:
        note(f"Converting {network.net.name or 'the net'} to int8, once; it is kept in {folder.parent}")
        draft.mkdir()
        if scales := _shipped_scales(network):
            rounded(scales, draft)
            return
        examples = make_examples()
        scales = calibrate(network.between({name: examples[:1].shape}, outputs), examples)
        unseen = {name: examples.swapaxes(2, 3)}  # those that set the scales would flatter them
        exact = inference.load(network, outputs, "fp32")(unseen)[outputs[0]]
        if not _is_close(rounded(scales, draft)(unseen)[outputs[0]], exact, classifies):
            note("Rounding disturbs it too much, so it does not run in int8")
            (draft / "unusable").touch()

    # The examples differ only with the net's way of preparing photos, which a shipped calibration fixes.
    examples_id = "" if is_shipped else xxh3_128(make_examples().data).hexdigest()
    runtime = METHOD, get_version(), sorted(cpu_flags()), rest
    folder = (
        cache_folder() / "int8" / fingerprint(runtime, network.checksum(xxh3_128), examples_id, outputs)[:32]
    )
    make_once(folder, convert)
    return None if (folder / "unusable").exists() else rounded({}, folder)


def weight_norms(network: Network) -> np.ndarray:
    """A checksum would not do: importing a backbone rounds a little differently on each CPU."""
    return np.array([np.linalg.norm(arrays[0]) for arrays in network.weights.values()])


def _shipped_scales(network: Network) -> Scales:
    path = shipped_calibration(network)
    scales = dict(np.load(path)) if path else {}
    norms, own = scales.get(NORMS, ()), weight_norms(network) if path else ()
    return scales if len(norms) == len(own) and np.allclose(norms, own, rtol=1e-3) else {}


def _is_close(rounded: np.ndarray, exact: np.ndarray, classifies: bool) -> bool:
    if classifies:
        logs = np.log(np.maximum([rounded, exact], 1e-37)).reshape(2, len(exact), -1)
        rounded, exact = logs - logs.mean(2, keepdims=True)
    limit = MAX_SCORE_ERROR if classifies else MAX_FEATURE_ERROR
    return bool(np.linalg.norm(rounded - exact) < limit * np.linalg.norm(exact))
