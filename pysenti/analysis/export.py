"""A model for use without pysenti: a folder of plain Caffe files, or a classifier as one ONNX file."""

from __future__ import annotations

import json
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Iterable

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import exclusive, staged, write_json
from pysenti.detection.bank import BANK, Bank
from pysenti.detection.model_choice import distinct_names, open_models
from pysenti.formats.blobs import write_weights
from pysenti.models.compact import SUFFIX, read_compact
from pysenti.models.folder import SCORE_BLOB, SHIPPED, SHIPPED_BANK, ModelFolder


def export_folder(model: Path | None, out: Path) -> None:
    """With no model, both shipped ones, each in a folder of its own."""
    with exclusive(out):
        if out.exists() and (out.is_file() or any(out.iterdir())):
            raise PysentiError(f"{out}: it exists; name a new folder")
        if model and model.resolve() in out.resolve().parents:
            raise PysentiError(f"{out}: it lies inside the model; name a folder elsewhere")
        with staged(out) as draft:
            for source in [model] if model else [SHIPPED, SHIPPED_BANK]:
                _copy_plainly(ModelFolder.open(source), draft if model else draft / source.name)


def _copy_plainly(model: ModelFolder, folder: Path) -> None:
    """Compact weights become caffemodels, and a public backbone that the model only names is copied in."""
    shutil.copytree(model.path, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)  # an installed package may be read-only
    for path in folder.glob(f"*{SUFFIX}"):
        write_weights(path.with_suffix(".caffemodel"), read_compact(path))
        path.unlink()
    entries = []
    for cnn, entry in zip(model.cnns(), model.settings["cnns"]):
        if not isinstance(entry["weights"], str):
            entry = {**entry, "weights": str(Path(entry["net"]).with_suffix(".caffemodel"))}
            write_weights(folder / entry["weights"], cnn.network.weights)
        entries.append(entry)
    write_json(folder / "model.json", {**model.settings, "cnns": entries})


def export_classifier(model: Path | None, out: Path, languages: Iterable[str] = ()) -> None:
    if not find_spec("torch"):
        raise PysentiError("export needs PyTorch: use .envs/torch/bin/pysenti, or Python 3.9 or later")
    from pysenti.engines.torch.onnx_export import export_onnx

    models = open_models(model, languages)
    if len(models) > 1:
        raise PysentiError(
            f"{model or SHIPPED_BANK}: it holds the banks {some_of(distinct_names(models), 12)}; "
            "pick one with --language, or give its weights as --model"
        )
    bank = Bank.open(models[0])
    cnn, view = bank.cnn, bank.cnn.preprocessing
    if isinstance(bank.model, ModelFolder) and bank.model.kind == BANK:
        cnn = cnn.followed_by(bank.model.network(f"{BANK}.prototxt", f"{BANK}.caffemodel"))
    metadata = {
        "labels": bank.labels,
        **({"language": bank.language} if bank.language else {}),
        "resize": view.resize,
        "crop": view.crop,
        "mean_bgr": view.mean.squeeze().tolist(),
        **cnn.unusual_preprocessing(),
    }
    network = cnn.network.between({cnn.input_blob: (1, 3, view.crop, view.crop)}, [SCORE_BLOB])
    export_onnx(network, out, {key: json.dumps(value) for key, value in metadata.items()})
