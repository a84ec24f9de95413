"""Running a CNN in 8 bits: OpenVINO on the ONNX export, which is made once and kept."""

from __future__ import annotations

import sys
from dataclasses import replace
from importlib import import_module
from math import prod
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import Callable, Mapping, Sequence

import numpy as np
from xxhash import xxh3_128

from pysenti.base.errors import PysentiError
from pysenti.base.files import cache_folder, fingerprint, make_once, write_json
from pysenti.base.progress import note
from pysenti.base.text_files import read_json
from pysenti.engines import Engine, Runner
from pysenti.engines.torch.close_calls import close_margin, with_second_look
from pysenti.engines.torch.devices import largest_int8_weight
from pysenti.formats.network import Network
from pysenti.formats.shapes import infer_shapes

METHOD = 3  # raised when quantisation changes, so that no older file is used
MIN_PRODUCTS = 3e8  # a photo. A smaller net waits for photos to be decoded in any precision
MAX_FEATURE_ERROR = 0.12  # the relative norm of the difference from fp32
SETTINGS = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}


def load(
    engine: Engine, network: Network, outputs: Sequence[str], make_examples: Callable[[], np.ndarray]
) -> Runner:
    """A net that is small, or that rounding disturbs too much, runs in fp32."""
    shaped = infer_shapes(network.net)
    input_blob, last = shaped[0].layer.top[0], shaped[-1]
    classifies = last.layer.type in ("Softmax", "Sigmoid") and len(last.tops[0]) == 2 and last.tops[0][1] > 1

    def load_exact() -> Runner:
        return replace(engine, precision="fp32").load(network, {input_blob: shaped[0].tops[0]}, outputs)

    def convert(draft: Path) -> None:
        note(f"Converting {network.net.name or 'the net'} to int8, once; it is kept in {folder.parent}")
        _export(network, outputs, examples, draft / "net.xml")
        unseen = {input_blob: examples.swapaxes(2, 3)}  # those that set the ranges would flatter them
        rounded, exact = (
            run(unseen)[outputs[0]] for run in (_compiled(draft / "net.xml", outputs), load_exact())
        )
        margin = close_margin(rounded, exact) if classifies else 0.0
        error = float(np.linalg.norm(rounded - exact) / np.linalg.norm(exact))
        usable = margin is not None and (classifies or error < MAX_FEATURE_ERROR)
        if not usable:
            note("Rounding disturbs it too much, so it runs in fp32")
            (draft / "net.bin").unlink()
        elif margin:
            _export(network, outputs, None, draft / "unrounded.xml")
        write_json(draft / "trial.json", {"usable": usable, "margin": margin, "error": error})

    convolutions = (step for step in shaped if step.layer.type == "Convolution")
    if (
        len(outputs) > 1
        or sum(prod(step.params[0]) * prod(step.tops[0][2:]) for step in convolutions) < MIN_PRODUCTS
    ):
        return load_exact()
    examples = make_examples()
    name = fingerprint(
        METHOD,
        largest_int8_weight(),
        network.checksum(xxh3_128),
        xxh3_128(examples.data).hexdigest(),
        outputs,
        openvino().__version__,
    )
    folder = cache_folder() / "int8" / name[:32]
    make_once(folder, convert)
    trial = read_json(folder / "trial.json")
    if not trial["usable"]:
        return load_exact()
    run = _compiled(folder / "net.xml", outputs)
    if not trial["margin"]:
        return run
    return with_second_look(
        run, lambda: _compiled(folder / "unrounded.xml", outputs), outputs[0], trial["margin"]
    )


def openvino() -> ModuleType:
    """Importing it would report to Intel. Without that package, it takes its own silent stand-in."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    return import_module("openvino")


def _export(network: Network, outputs: Sequence[str], examples: np.ndarray | None, path: Path) -> None:
    """As OpenVINO's own format, which loads in a third of the time."""
    onnx = path.with_suffix(".onnx")
    import_module(f"{__package__}.onnx_export").export_onnx(network, onnx, {}, outputs, examples)
    openvino().save_model(openvino().Core().read_model(onnx), path, compress_to_fp16=False)
    onnx.unlink()


def _compiled(path: Path, outputs: Sequence[str]) -> Runner:
    try:
        model = openvino().Core().compile_model(path, "CPU", SETTINGS)
    except RuntimeError:
        raise PysentiError(
            f"{path}: OpenVINO cannot load it; delete its folder, or use --precision fp32"
        ) from None
    lanes = [
        model.create_infer_request() for _ in range(model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
    ]
    in_use = Lock()

    def run(inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Each core takes a part of the batch, which is quicker than all of them sharing each layer."""
        (batch,) = inputs.values()
        requests = lanes[: len(batch)]
        parts = np.array_split(np.ascontiguousarray(batch, np.float32), len(requests))
        with in_use:
            for request, part in zip(requests, parts):
                request.start_async(part, share_inputs=True)
            for request in requests:
                request.wait()
            return {
                name: np.concatenate([request.get_output_tensor(place).data for request in requests])
                for place, name in enumerate(outputs)
            }

    return run
