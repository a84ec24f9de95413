"""A classifier's model folder as one ONNX file."""

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path

from pysenti.detector import SCORE_BLOB, Detector
from pysenti.errors import PysentiError
from pysenti.model_folder import ModelFolder


def export_classifier(model: Path, out: Path) -> None:
    if not (find_spec("torch") and find_spec("onnxscript")):
        raise PysentiError(
            "export needs PyTorch and onnxscript: use .envs/torch/bin/pysenti, or install the [onnx] extra"
        )
    from pysenti.engines.torch.onnx_export import export_onnx

    ModelFolder.open(model).require_kind("classifier")
    detector = Detector.load(model, "torch", precision="fp32")
    (cnn,) = detector.encoder.cnns
    view = cnn.preprocessing
    metadata = {
        "labels": detector.labels,
        "resize": view.resize,
        "crop": view.crop,
        "mean_bgr": view.mean.squeeze().tolist(),
    }
    network = cnn.network.between({cnn.input_blob: (1, 3, view.crop, view.crop)}, [SCORE_BLOB])
    export_onnx(network, out, {key: json.dumps(value) for key, value in metadata.items()})
