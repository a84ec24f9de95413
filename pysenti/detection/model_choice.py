"""From what users name (model folders, released files and languages) to models."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Iterable, Sequence, Union

from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note
from pysenti.detection.names import language_name
from pysenti.detection.released import ReleasedBank, find_released
from pysenti.encoders.backbones import BACKBONES, backbone_cnn
from pysenti.encoders.cnn import Cnn
from pysenti.formats.shapes import blob_shapes
from pysenti.models.folder import SHIPPED_BANK, ModelFolder, needed_file

Model = Union[ModelFolder, ReleasedBank]
ModelPaths = Union[str, Path, Iterable[Union[str, Path]], None]


def open_models(paths: ModelPaths = None, languages: str | Iterable[str] = ()) -> list[Model]:
    """The shipped bank, unless some are named. With `languages`, only the banks in those."""
    named = [paths] if isinstance(paths, (str, os.PathLike)) else list(paths or ())
    found = [model for path in named or [SHIPPED_BANK] for model in _models_at(Path(path))]
    models = list({tuple(map(os.path.realpath, model.files)): model for model in found}.values())
    words = ",".join([languages] if isinstance(languages, str) else languages).replace(",", " ").split()
    known = list(dict.fromkeys(language for model in models for language in _languages(model)))
    wanted = list(
        dict.fromkeys(word.lower() if word.lower() in known else language_name(word) for word in words)
    )
    for language in wanted:
        if language not in known:
            there_are = f"the models have {some_of(known, 12)}" if known else "no model has a language"
            raise PysentiError(f"there is no bank in '{language}': {there_are}")
    if wanted:
        models = [
            model.in_language(language) if isinstance(model, ModelFolder) else model
            for model in models
            for language in wanted
            if language in _languages(model)
        ]
    return _with_weights(models, wanted)


def feature_cnns(paths: ModelPaths, languages: str | Iterable[str], blob: str | None) -> list[Cnn]:
    """Those of the models. With none named, a blob such as fc7 is VGG16's, as in the paper."""
    if blob and not paths and not languages and blob in blob_shapes(BACKBONES["vgg16"].net()):
        return [backbone_cnn("vgg16")]
    return [cnn for model in open_models(paths, languages) for cnn in model.cnns()]


def _languages(model: Model) -> list[str]:
    return model.languages if isinstance(model, ModelFolder) else [model.language]


def distinct_names(models: Sequence[Model]) -> list[str]:
    """Each model's language if it alone has it, and otherwise its own name, numbered if need be."""
    banks_in = Counter(model.language for model in models)
    names: list[str] = []
    for place, model in enumerate(models, start=1):
        name = model.language if model.language and banks_in[model.language] == 1 else model.name
        while name in names:
            name += f"-{place}"
        names.append(name)
    return names


def _models_at(path: Path) -> Sequence[Model]:
    banks = [] if (path / "model.json").is_file() else find_released(path)
    if not banks and path.is_file():
        raise PysentiError(f"{path}: not the weights of a released bank; name the model's folder")
    if not banks and path.is_dir() and not any((path / name).exists() for name in ("model.json", "model")):
        raise PysentiError(
            f"{path}: not a model folder: it has no model.json, no MVSO files such as "
            "english_inception_mvso-hybrid.caffemodel, and none of DeepSentiBank's"
        )
    if banks and not any(bank.weights_file.exists() for bank in banks):
        needed_file(banks[0].weights_file)
    return banks or [ModelFolder.open(path)]


def _with_weights(models: Sequence[Model], wanted: Sequence[str]) -> list[Model]:
    """People fetch every language's small files, and only the weights that they need."""
    absent = [
        model for model in models if isinstance(model, ReleasedBank) and not model.weights_file.exists()
    ]
    kept = [model for model in models if model not in absent]
    for bank in absent:
        if wanted and not any(model.language == bank.language for model in kept):
            needed_file(bank.weights_file)
        note(f"Passed over {bank.net_file}: there is no {bank.weights_file.name}")
    return kept
