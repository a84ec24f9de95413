"""`make polarity`: cross-validate the sentiment on a user's rated photos, then fit it to all of them."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np
from scipy.stats import binomtest, pearsonr

from pysenti.base.errors import PysentiError, about
from pysenti.base.files import claim, exclusive, file_sha256, staged, write_json, write_text
from pysenti.base.progress import note
from pysenti.base.tables import csv_text
from pysenti.base.text_files import read_json
from pysenti.detection.feelings import FEELINGS, NEUTRAL
from pysenti.engines import Engine
from pysenti.experiments.polarity.data import drawn_folds, rated_rows, scale_of
from pysenti.experiments.polarity.ratings import Rating, read_ratings
from pysenti.experiments.polarity.regression import cross_validate, fit_feelings
from pysenti.formats.blobs import Weights, read_weights, write_weights
from pysenti.models.folder import SHIPPED_BANK, ModelFolder

FOLDS = 5
MIN_PHOTOS = 5  # of each polarity
OUTPUTS = ("results.json", "predictions.csv")


@dataclass(frozen=True)
class Settings:
    ratings: Path
    images: Path | None = None
    folds: str | None = None  # a number, or a folder of test lists
    scale: tuple[float, float] | None = None
    seed: int = 0


def run_polarity(settings: Settings, run: Path, engine: Engine) -> dict[str, Any]:
    images = settings.images or settings.ratings.parent
    ratings = read_ratings(settings.ratings, images)
    scale = settings.scale or scale_of([rating.valence for rating in ratings])
    with about(settings.ratings):
        _check_ratings(ratings, scale)
    note(
        f"The scale runs from {scale[0]:g} to {scale[1]:g}, so {sum(scale) / 2:g} is neutral; --scale sets it"
    )
    with exclusive(run):
        claim(*(run / name for name in OUTPUTS), inputs=[settings.ratings])
        claim(run / "model", inputs=[settings.ratings, images], recognise=_is_fitted_model)
        ratings, rows = rated_rows(ratings, engine, scale)
        with about(settings.ratings):
            folds = _folds(ratings, settings, images)
        tested = rows.where(folds >= 0)
        unseen = cross_validate(tested, folds[folds >= 0])["sentiment"]
        results = {
            "format": 1,
            "experiment": "polarity",
            "ratings": {"file": settings.ratings.name, "sha256": file_sha256(settings.ratings)},
            "scale": scale,
            "seed": settings.seed,
            "folds": len(set(folds[folds >= 0])),
            "photos": len(ratings),
            **agreement(tested.valences, unseen),
        }
        _write_model(run / "model", fit_feelings(rows), results)
        in_folds = [
            (rating.path, fold + 1, rating.valence) for rating, fold in zip(ratings, folds) if fold >= 0
        ]
        lines = [(*cells, round(value, 4)) for cells, value in zip(in_folds, unseen.tolist())]
        write_text(run / "predictions.csv", csv_text([("image", "fold", "rating", "sentiment"), *lines]))
        write_json(run / "results.json", results)
    return results


def agreement(valences: np.ndarray, sentiments: np.ndarray) -> dict[str, Any]:
    """How often the sign is right where people were not neutral, with Wilson's interval, and Pearson's r."""
    positive = valences[np.abs(valences) >= NEUTRAL] > 0
    right = positive == (sentiments[np.abs(valences) >= NEUTRAL] > 0)
    if len(set(positive)) < 2:
        raise PysentiError("the folds hold photos of only one polarity")
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return {
        "photos_scored": len(right),
        "scores": {
            "accuracy": float(right.mean()),
            "balanced_accuracy": float(right[positive].mean() + right[~positive].mean()) / 2,
            "r": float(pearsonr(valences, sentiments)[0]),
        },
        "intervals": {"accuracy": [float(interval.low), float(interval.high)]},
        "most_frequent": {"accuracy": float(max(positive.mean(), 1 - positive.mean()))},
    }


def summary(results: Mapping[str, Any]) -> str:
    scores, (low, high) = results["scores"], results["intervals"]["accuracy"]
    return (
        f"accuracy {scores['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}) on "
        f"{results['photos_scored']:,} photos in {results['folds']} folds, and r {scores['r']:.2f}; "
        f"the commoner polarity gets {results['most_frequent']['accuracy']:.1%}"
    )


def _check_ratings(ratings: Sequence[Rating], scale: tuple[float, float]) -> None:
    low, high = scale
    valences = np.array([rating.valence for rating in ratings])
    if valences.min() < low or valences.max() > high:
        raise PysentiError(f"its ratings go from {valences.min():g} to {valences.max():g}, beyond the scale")
    middle, margin = (low + high) / 2, NEUTRAL * (high - low) / 2
    negative, positive = np.sum(valences < middle - margin), np.sum(valences > middle + margin)
    if min(negative, positive) < MIN_PHOTOS:
        raise PysentiError(
            f"this needs {MIN_PHOTOS} photos of each polarity; on a scale from {low:g} to {high:g} "
            f"it has {negative} negative and {positive} positive ones"
        )


def _folds(ratings: Sequence[Rating], settings: Settings, images: Path) -> np.ndarray:
    """Each photo's fold, from 0. A photo that no given fold has gets -1."""
    names = [rating.fold for rating in ratings]
    if settings.folds and not settings.folds.isdecimal():
        lists = sorted(Path(settings.folds).rglob("test*.txt"))
        fold_of: dict[str, Path] = {}
        for path in lists:
            for rating in read_ratings(path, images):
                if fold_of.setdefault(rating.path, path) != path:
                    raise PysentiError(f"{rating.path} is in both {fold_of[rating.path]} and {path}")
        names = [str(fold_of.get(rating.path, "")) for rating in ratings]
    elif settings.folds or not any(names):
        names = list(map(str, drawn_folds(ratings, max(int(settings.folds or FOLDS), 1), settings.seed)))
    known = sorted(set(names) - {""}, key=lambda name: (len(name), name))
    if len(known) < 2:
        raise PysentiError(
            "this needs two folds or more: a number, a column `fold`, or a folder of test*.txt"
        )
    return np.array([known.index(name) if name else -1 for name in names])


def _is_fitted_model(folder: Path) -> bool:
    return (folder / "model.json").is_file() and "polarity" in read_json(folder / "model.json")


def _write_model(folder: Path, layers: Weights, results: Mapping[str, Any]) -> None:
    """The shipped bank with these layers. Its emotions stay, and so does its arousal if none was rated."""
    shipped, weights = ModelFolder.open(SHIPPED_BANK), f"{FEELINGS}.caffemodel"
    with exclusive(folder), staged(folder) as draft:
        draft.mkdir()
        for file in shipped.files:
            if file.suffix != ".md":
                shutil.copyfile(file, draft / file.name)
        write_weights(draft / weights, {**read_weights(shipped.file(weights)), **layers})
        write_json(draft / "model.json", {**shipped.settings, "polarity": results})
