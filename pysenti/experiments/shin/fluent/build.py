"""A copy of a captioner's model folder, with fluent insertion learned and made its default."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from pysenti.base.errors import PysentiError, about, refuse_to_replace
from pysenti.base.files import exclusive, file_sha256, staged, write_json
from pysenti.captioning.dataset import DATASET_FILE, VOCABULARY_FILE, load_dataset
from pysenti.captioning.fluent.model import NAME, fluent_net, write_fluent
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.encoders.cached_features import cached_features
from pysenti.encoders.cnn import Cnn
from pysenti.engines import Engine
from pysenti.experiments.polarity.ratings import held_out_groups, read_ratings
from pysenti.experiments.shin.fluent.mood import (
    Cuts,
    balanced_accuracy,
    check_enough,
    default_cuts,
    fit_energy,
    fit_sentiment,
    polarities,
)
from pysenti.experiments.shin.fluent.pairs import count_pairs, pair_table, shipped_pair_table
from pysenti.formats.network import Network
from pysenti.models.folder import ModelFolder
from pysenti.photos.finding import photo_paths
from pysenti.photos.splits import shuffled

MAX_EVERYDAY = 512


@dataclass(frozen=True)
class FluentSettings:
    ratings: Path
    images: Path
    pairs: Sequence[Path] = ()  # with none, the shipped model's way of pairing terms and nouns is kept
    everyday: Path | None = None  # unrated photos that are mostly pleasant
    cuts: Cuts | None = None
    hold_out: float = 0.0  # the share of the groups that is only tested on
    seed: int = 0
    encoding: str | None = None


def build_fluent(
    model: ModelFolder,
    settings: FluentSettings,
    out: Path,
    engine: Engine,
    cache: Path,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Returns what model.json records under "fluent"."""
    model.require_kind("captioner")
    _check_out(model, out, overwrite)
    ratings = read_ratings(settings.ratings, settings.images, settings.encoding)
    cuts = settings.cuts or default_cuts(ratings)
    held_out = held_out_groups(ratings, settings.hold_out, settings.seed)
    with about(settings.ratings):  # before the photos take their minutes
        check_enough([rating for rating in ratings if rating.group not in held_out], cuts)
    nouns, terms, scores = _pair_scores(model, settings)
    unrated = _everyday_photos(settings.everyday) if settings.everyday else []

    cnns, by_path = model.cnns(), {rating.path: rating for rating in ratings}
    readable, features = _standard_features(cnns, list(by_path), engine, cache)
    everyday = _standard_features(cnns, unrated, engine, cache)[1] if unrated else features[:0]
    ratings = [by_path[path] for path in readable]
    trains = np.array([rating.group not in held_out for rating in ratings])
    training = [rating for rating in ratings if rating.group not in held_out]
    with about(settings.ratings):
        check_enough(training, cuts)
    sentiment = fit_sentiment(features[trains], training, cuts, settings.seed, everyday)
    energy = fit_energy(features[trains], training, settings.seed)
    signs = polarities(ratings, cuts)
    record = {
        "ratings": _source(settings.ratings),
        "pairs": [_source(path) for path in settings.pairs],
        "cuts": list(cuts),
        "seed": settings.seed,
        "hold_out": settings.hold_out,
        "training_photos": len(training),
        "held_out_photos": len(ratings) - len(training),
        "everyday_photos": len(everyday),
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
        write_fluent(draft, cnns, rate, nouns, terms, scores)
        write_json(draft / "model.json", {**model.settings, "insert": "fluent", NAME: record})
    return record


def _check_out(model: ModelFolder, out: Path, overwrite: bool) -> None:
    if out.resolve() in (model.path.resolve(), *model.path.resolve().parents):
        raise PysentiError(f"{out}: the captioner keeps its own folder; name another for the new model")
    if out.exists() and any(out.iterdir()):
        if not (out / f"{NAME}.json").is_file():
            raise PysentiError(f"{out}: it has files that are not a fluent model's; name another folder")
        refuse_to_replace(overwrite, out)


def _pair_scores(model: ModelFolder, settings: FluentSettings) -> tuple[list[str], list[str], np.ndarray]:
    if settings.pairs:
        nouns = Vocabulary.load(model.file(VOCABULARY_FILE)).nouns
        return pair_table([count_pairs(path, nouns, settings.encoding) for path in settings.pairs])
    return shipped_pair_table()


def _everyday_photos(path: Path) -> list[str]:
    """Of a caption dataset, only training photos: the others must stay unseen for its scores."""
    if (path / DATASET_FILE).is_file():
        return [photo.path for photo in load_dataset(path).splits["train"][:MAX_EVERYDAY]]
    return shuffled(photo_paths([path.resolve()]), 0)[:MAX_EVERYDAY]


def _standard_features(
    cnns: Sequence[Cnn], photos: Sequence[str], engine: Engine, cache: Path
) -> tuple[list[str], np.ndarray]:
    """The readable photos, and what the layer "rate" sees of each."""
    paths, batches = zip(*cached_features(cnns, None, photos, engine, cache))
    features = np.concatenate([rows.reshape(len(rows), -1) for rows in batches])
    network = Network(fluent_net(cnns), {})
    standard = engine.load(network, {"features": features.shape}, ["standard"])({"features": features})
    return list(chain(*paths)), standard["standard"].reshape(features.shape).astype(float)


def _source(path: Path) -> dict[str, str]:
    return {"file": path.name, "sha256": file_sha256(path)}
