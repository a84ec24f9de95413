"""A classifier as one ONNX file."""

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Iterable

from pysenti.analysis.detector import Bank
from pysenti.base.errors import PysentiError, some_of
from pysenti.detection.model_choice import distinct_names, open_models
from pysenti.models.folder import SCORE_BLOB


def export_classifier(model: Path, out: Path, languages: Iterable[str] = ()) -> None:
    if not find_spec("torch"):
        raise PysentiError("export needs PyTorch: use .envs/torch/bin/pysenti, or Python 3.9 or later")
    from pysenti.engines.torch.onnx_export import export_onnx

    models = open_models(model, languages)
    if len(models) > 1:
        raise PysentiError(
            f"{model}: it holds the banks {some_of(distinct_names(models), 12)}; "
            "pick one with --language, or give its weights as --model"
        )
    bank = Bank.open(models[0])
    cnn, view = bank.cnn, bank.cnn.preprocessing
    metadata = {
        "labels": bank.labels,
        **({"language": bank.language} if bank.language else {}),
        "resize": view.resize,
        "crop": view.crop,
        "mean_bgr": view.mean.squeeze().tolist(),
    }
    network = cnn.network.between({cnn.input_blob: (1, 3, view.crop, view.crop)}, [SCORE_BLOB])
    export_onnx(network, out, {key: json.dumps(value) for key, value in metadata.items()})
