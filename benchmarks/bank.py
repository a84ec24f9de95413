"""How right the shipped bank and its feelings are.

Usage: bank.py DATA [ENGINE [PRECISION]], where DATA holds oasis, twitter, coco-mini and mvso.
"""

from __future__ import annotations

import csv
import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from pysenti import Detector
from pysenti.detection.feelings import NEUTRAL
from pysenti.detection.scores import EMOTIONS
from pysenti.detection.word_bank import build_word_bank
from pysenti.experiments.polarity.data import drawn_folds
from pysenti.experiments.polarity.regression import cross_validate
from pysenti.experiments.shipped.feelings import emotion_descriptions, rated_photos
from pysenti.experiments.shipped.pairs import phrases_in, spellings

SEED = 1  # the head's constants were chosen on the folds of seed 0
# OASIS's themes that name a feeling, and Plutchik's three strengths of it.
FACES = {
    "Angry": ("rage", "anger", "annoyance"),
    "Scared": ("terror", "fear", "apprehension"),
    "Miserable": ("grief", "sadness", "pensiveness"),
    "Excited": ("ecstasy", "joy", "serenity"),
    "Bored": ("loathing", "disgust", "boredom"),
    "Frustrated": ("rage", "anger", "annoyance"),
}


def r(first, second) -> float:
    return float(np.corrcoef(first, second)[0, 1])


def emotion_table(results: list[dict]) -> np.ndarray:
    return np.array([[result["emotions"][name] for name in EMOTIONS] for result in results])


def sentiment(data: Path, detector: Detector) -> None:
    ratings, rows = rated_photos(data, detector.engine)
    unseen = cross_validate(rows, drawn_folds(ratings, 5, SEED))
    oasis = ~np.isnan(rows.arousals)
    unanimous = ~oasis & (np.abs(rows.valences) == 1)
    signed = np.sign(rows.valences) * unseen["sentiment"]
    print(f"Twitter, {unanimous.sum()} unanimous photos: the sign is right for", end=" ")
    print(
        f"{np.mean(signed[unanimous] > 0):.1%}, the polarity for {np.mean(signed[unanimous] >= NEUTRAL):.1%}"
    )
    print(f"Twitter, all {np.sum(~oasis)}: the sign is right for {np.mean(signed[~oasis] > 0):.1%}")
    print(f"OASIS, {oasis.sum()} photos: r {r(rows.valences[oasis], unseen['sentiment'][oasis]):.3f}", end="")
    print(f" with valence, {r(rows.arousals[oasis], unseen['arousal'][oasis]):.3f} with arousal")


def nouns(data: Path, detector: Detector) -> None:
    coco = json.loads((data / "coco-mini" / "captions_val2017.json").read_text())
    phrases = defaultdict(set)
    for caption in coco["annotations"]:
        phrases[caption["image_id"]] |= phrases_in(caption["caption"])
    results = detector.detect(data / "coco-mini" / "val2017")
    named = np.array(
        [
            [bool(spellings(pair["noun"]) & phrases[int(Path(one["image"]).stem)]) for pair in one["labels"]]
            for one in results
        ]
    )
    print(
        f"COCO, {len(results)} photos: the captions have the best noun for {named[:, 0].mean():.1%},", end=" "
    )
    print(f"and one of the best five for {named.any(axis=1).mean():.1%}")
    shares = {name: np.mean([one["polarity"] == name for one in results]) for name in ("negative", "neutral")}
    print("COCO:", ", ".join(f"{share:.1%} {name}" for name, share in shares.items()))


def looked_at(data: Path, detector: Detector) -> None:
    """A model judged each pair beside its photo, in int8 and in fp32. Any other pair counts as false."""
    with Path(__file__).with_name("bank_labels.csv").open() as file:
        judged = {(row["image"], row["label"]): row["model_labelled_true"] for row in csv.DictReader(file)}
    photos = list(dict.fromkeys(photo for photo, _ in judged))
    results = detector.detect([data / photo for photo in photos], top=1)
    verdicts = [judged.get((photo, one["labels"][0]["label"])) for photo, one in zip(photos, results)]
    true = Counter(photo.split("/")[0] for photo, verdict in zip(photos, verdicts) if verdict == "1")
    print(f"The best pair is true of {sum(true.values())} of {len(photos)} photos: {dict(true)}")
    print(f"It was not judged for {verdicts.count(None)}")


def emotions(data: Path, detector: Detector, *engine: str) -> None:
    """These use the shipped head, whose valence and arousal have seen OASIS. No photo has emotion labels."""
    ratings, rows = rated_photos(data, detector.engine)
    photos, oasis = [rating.path for rating in ratings], ~np.isnan(rows.arousals)
    ours = emotion_table(detector.detect(photos))
    pleasant = np.array([emotion_descriptions()[name][0] for name in EMOTIONS])
    print(f"Pleasant less unpleasant emotions: r {r((ours @ pleasant)[oasis], rows.valences[oasis]):.2f}")
    right = total = 0
    for theme, family in FACES.items():
        shown = np.array([bool(re.match(rf"{theme} (face|pose)", Path(photo).name)) for photo in photos])
        columns = [EMOTIONS.index(name) for name in family]
        hits = np.isin(ours[shown].argmax(axis=1), columns).sum()
        area = roc_auc_score(shown[oasis], ours[oasis][:, columns].sum(axis=1))
        print(f"{theme}: the strongest emotion is of its family for {hits} of {shown.sum()}; AUC {area:.2f}")
        right, total = right + hits, total + shown.sum()
    print(f"All these faces and poses: {right} of {total}")
    with TemporaryDirectory() as folder:
        bank, mvso = Path(folder, "bank"), data / "mvso"
        build_word_bank(mvso / "english_label.txt", bank, None, mvso, keep_all=False, overwrite=False)
        results = Detector.load(bank, *engine).detect(photos)
    theirs = emotion_table(results)
    agreement = {name: r(ours[:, n], theirs[:, n]) for n, name in enumerate(EMOTIONS)}
    print(
        f"With MVSO's scores of the photos' pairs: median r {np.median(list(agreement.values())):.2f};",
        end=" ",
    )
    print(", ".join(f"{name} {value:.2f}" for name, value in sorted(agreement.items(), key=lambda e: -e[1])))
    from_mvso = np.array([result["sentiment"] for result in results])
    print(f"MVSO's sentiment values of the photos' pairs: r {r(from_mvso[oasis], rows.valences[oasis]):.2f}")


if __name__ == "__main__":
    folder, engine, precision = Path(sys.argv[1]), [*sys.argv[2:], None][0], [*sys.argv[3:], "auto"][0]
    shipped = Detector.load(None, engine, None, precision)
    print(f"{shipped.engine.name}, {shipped.engine.precision}")
    sentiment(folder, shipped)
    nouns(folder, shipped)
    looked_at(folder, shipped)
    emotions(folder, shipped, engine, None, precision)
