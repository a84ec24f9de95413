"""One detector bank in one language: its labels, and how it ranks them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Mapping, Sequence

import numpy as np

from pysenti.base.class_lists import without_title
from pysenti.base.errors import PysentiError, about
from pysenti.base.tables import read_table
from pysenti.detection.feelings import FEELINGS, HEAD_KEYS, AnpValues, find_values
from pysenti.detection.hierarchy import noun_and_adjective
from pysenti.detection.model_choice import Model
from pysenti.encoders.cnn import Cnn
from pysenti.engines import Engine
from pysenti.models.folder import SCORE_BLOB, ModelFolder
from pysenti.models.heads import Head, head_shapes, load_head

BANK = "bank"  # the kind of model whose classes are a head on features, and the name of that head
PAIR_COLUMNS = ("label", "adjective", "noun")


@dataclass(frozen=True, eq=False)
class Bank:
    model: Model
    name: str
    cnn: Cnn  # its blob is what the bank reads: features for a head, or else the classes' probabilities
    labels: list[str]
    words: dict[str, dict[str, str]]  # the adjective and the noun of each label that a file gives them for
    noun_starts: np.ndarray | None  # each noun's first class, in a bank that scores the noun first
    values: dict[str, AnpValues]  # from MVSO's score files, by a result's key

    @classmethod
    def open(cls, model: Model, name: str = "", scores: Path | None = None) -> Bank:
        words, noun_starts = {}, None
        if isinstance(model, ModelFolder) and model.kind == BANK:
            words = _read_pairs(model)
            labels, cnn, shapes = list(words) or model.labels(), model.cnns()[0], head_shapes(model, BANK)
            outputs = prod(shapes.get(SCORE_BLOB, [0]))
            if "noun_prob" in shapes:
                own = model.in_language(None)
                pairs = words if own.language == model.language else _read_pairs(own)
                nouns = [pair["noun"] for pair in pairs.values()]
                noun_starts = (
                    np.sort(np.unique(nouns, return_index=True)[1]) if len(nouns) == outputs else None
                )
        else:
            if isinstance(model, ModelFolder):
                model.require_kind("classifier")
            labels, cnn = model.labels(), replace(model.cnns()[0], stated_blob=SCORE_BLOB)
            with about(model.path):
                outputs = prod(cnn.shape(SCORE_BLOB))
        labels = without_title(labels, outputs, model.labels_file)
        if outputs != len(labels):
            raise PysentiError(f"{model.labels_file}: {len(labels)} labels for {outputs} outputs")
        values = (
            find_values(scores or model.path, model.language, labels, not scores) if model.language else {}
        )
        return cls(model, name, cnn, labels, words, noun_starts, values)

    @property
    def language(self) -> str | None:
        return self.model.language

    @property
    def feeling_keys(self) -> Sequence[str]:
        """MVSO's score files, where there are any, take the place of the model's own head."""
        has_head = self.model.kind == BANK and (self.model.path / f"{FEELINGS}.prototxt").exists()
        return list(self.values) or (HEAD_KEYS if has_head else ())

    def load(self, engine: Engine) -> Head:
        """From rows of the CNN's blob to `prob`, and to the blobs of the feelings head if it is used."""
        if not isinstance(self.model, ModelFolder) or self.model.kind != BANK:
            return lambda rows: {SCORE_BLOB: rows}
        heads = [load_head(self.model, BANK, [SCORE_BLOB], engine)]
        if "arousal" in self.feeling_keys:
            heads.append(load_head(self.model, FEELINGS, HEAD_KEYS, engine))
        return lambda rows: {blob: values for head in heads for blob, values in head(rows).items()}

    def best(self, scores: np.ndarray, top: int) -> list[dict]:
        """A noun that is scored first comes once, with its best adjective and its own probability."""
        if self.noun_starts is None:
            return [self._entry(index, float(scores[index])) for index in _highest(scores, top)]
        nouns, ends = np.add.reduceat(scores, self.noun_starts), np.append(self.noun_starts[1:], len(scores))
        spans = ((self.noun_starts[noun], ends[noun], nouns[noun]) for noun in _highest(nouns, top))
        return [self._entry(start + scores[start:end].argmax(), float(score)) for start, end, score in spans]

    def feelings(self, blobs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray | None]:
        """From one photo's blobs."""
        if self.values:
            return {key: values.mean(blobs[SCORE_BLOB]) for key, values in self.values.items()}
        return {key: blobs[key].astype(float) for key in HEAD_KEYS if key in blobs}

    def _entry(self, index: int, score: float) -> dict:
        label = self.labels[index]
        words = self.words.get(label, {})
        if not words and self.language and "_" in label.strip("_") and " " not in label:
            noun, adjective = noun_and_adjective(label, self.language)
            words = {"adjective": adjective.replace("_", " "), "noun": noun.replace("_", " ")}
        return {"label": label, "score": round(score, 6), **words}


def pairs_file(folder: Path, language: str | None) -> Path:
    return folder / f"{language}_pairs.csv"


def _read_pairs(model: ModelFolder) -> dict[str, dict[str, str]]:
    path = pairs_file(model.path, model.language)
    if not (path.exists() or len(model.languages) > 1):
        return {}
    rows = read_table(path, dict.fromkeys(PAIR_COLUMNS, ()), encoding="utf-8")
    return {label: {"adjective": adjective, "noun": noun} for _, (label, adjective, noun) in rows}


def _highest(scores: np.ndarray, top: int) -> np.ndarray:
    """Only the leaders are sorted: a bank has thousands of classes."""
    rank = max(len(scores) - top, 0)
    leaders = np.flatnonzero(~(scores < np.partition(scores, rank)[rank]))
    return leaders[np.argsort(-scores[leaders], kind="stable")[:top]]
