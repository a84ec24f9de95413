"""A copy of a captioner's model folder, with fluent insertion learned and made its default."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from data_tools.fluent.mood import (
    Cuts,
    balanced_accuracy,
    check_enough,
    default_cuts,
    fit_energy,
    fit_sentiment,
    polarities,
)
from data_tools.fluent.pairs import count_pairs, pair_table
from data_tools.fluent.ratings import Rating, held_out_groups, read_ratings
from pysenti.captioning.dataset import VOCABULARY_FILE
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.cnn import FEATURE_BLOB
from pysenti.engines import Engine
from pysenti.errors import PysentiError, about
from pysenti.experiments.features import cached_features
from pysenti.files import exclusive, file_sha256, staged, write_json
from pysenti.fluent.model import NAME, FluentModel, fluent_net, write_fluent
from pysenti.formats.network import Network
from pysenti.model_folder import ModelFolder


@dataclass(frozen=True)
class Lessons:
    ratings: Path
    images: Path
    pairs: Sequence[Path] = ()  # with none, the shipped model's pair scores are kept
    cuts: Cuts | None = None
    hold_out: float = 0.0  # the share of the groups that is only tested on
    seed: int = 0
    encoding: str | None = None


def build_fluent(
    model: ModelFolder, lessons: Lessons, out: Path, engine: Engine, cache: Path, overwrite: bool = False
) -> dict[str, Any]:
    """Returns what model.json records under "fluent"."""
    model.require_kind("captioner")
    _check_out(model, out, overwrite)
    ratings = read_ratings(lessons.ratings, lessons.images, lessons.encoding)
    cuts = lessons.cuts or default_cuts(ratings)
    held_out = held_out_groups(ratings, lessons.hold_out, lessons.seed)
    with about(lessons.ratings):  # before the photos take their minutes
        check_enough([rating for rating in ratings if rating.group not in held_out], cuts)
    nouns, terms, scores = _pair_scores(model, lessons, engine)

    ratings, features = _standard_features(model, ratings, engine, cache)
    trains = np.array([rating.group not in held_out for rating in ratings])
    training = [rating for rating in ratings if rating.group not in held_out]
    with about(lessons.ratings):
        check_enough(training, cuts)
    sentiment = fit_sentiment(features[trains], training, cuts, lessons.seed)
    energy = fit_energy(features[trains], training, lessons.seed)
    signs = polarities(ratings, cuts)
    record = {
        "ratings": _source(lessons.ratings),
        "pairs": [_source(path) for path in lessons.pairs] or "as in the shipped model",
        "cuts": list(cuts),
        "seed": lessons.seed,
        "hold_out": lessons.hold_out,
        "training_photos": len(training),
        "held_out_photos": len(ratings) - len(training),
        "cross_validated_accuracy": balanced_accuracy(signs[trains], sentiment.unseen),
        "held_out_accuracy": balanced_accuracy(
            signs[~trains], features[~trains] @ sentiment.weight + sentiment.bias
        ),
    }
    rate = [np.stack([sentiment.weight, energy.weight]), np.array([sentiment.bias, energy.bias])]
    with exclusive(out), staged(out) as draft:
        draft.mkdir()
        for path in filter(Path.is_file, model.path.iterdir()):
            shutil.copyfile(path, draft / path.name)
        write_fluent(draft, rate, nouns, terms, scores)
        write_json(draft / "model.json", {**model.settings, "insert": "fluent", NAME: record})
    return record


def _check_out(model: ModelFolder, out: Path, overwrite: bool) -> None:
    if out.resolve() in (model.path.resolve(), *model.path.resolve().parents):
        raise PysentiError(f"{out}: the captioner keeps its own folder; name another for the new model")
    if out.exists() and any(out.iterdir()):
        if not (out / f"{NAME}.json").is_file():
            raise PysentiError(f"{out}: it has files that are not a fluent model's; name another folder")
        if not overwrite:
            raise PysentiError(f"{out}: it exists; name another or add --overwrite")


def _pair_scores(
    model: ModelFolder, lessons: Lessons, engine: Engine
) -> tuple[list[str], list[str], np.ndarray]:
    if lessons.pairs:
        nouns = Vocabulary.load(model.file(VOCABULARY_FILE)).nouns
        return pair_table([count_pairs(path, nouns, lessons.encoding) for path in lessons.pairs])
    shipped = FluentModel(ModelFolder.open(), engine).pair_scores
    rows = list(shipped.values())
    return list(shipped), list(rows[0]), np.array([list(row.values()) for row in rows])


def _standard_features(
    model: ModelFolder, ratings: Sequence[Rating], engine: Engine, cache: Path
) -> tuple[list[Rating], np.ndarray]:
    """The ratings of the readable photos, and what the layer "rate" sees of each."""
    by_path = {rating.path: rating for rating in ratings}
    paths, batches = zip(*cached_features(model.cnns(), FEATURE_BLOB, list(by_path), engine, cache))
    features = np.concatenate(batches)
    network = Network(fluent_net(features.shape[1]), {})
    standardise = engine.load(network, {"features": features.shape}, ["standard"])
    readable = [by_path[path] for batch in paths for path in batch]
    return readable, standardise({"features": features})["standard"].reshape(features.shape).astype(float)


def _source(path: Path) -> dict[str, str]:
    return {"file": path.name, "sha256": file_sha256(path)}
