"""Approximate matching: ANPs whose multilingual embeddings lie close together make a group."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from data_tools.ontology.embeddings import embed
from data_tools.ontology.groups import Member
from pysenti.base.errors import PysentiError

MOST_ANPS = 40_000  # the distances between so many take 13 GB


def match_approximately(anps: Sequence[tuple[str, str]], model: str, distance: float) -> list[Member]:
    if len(anps) > MOST_ANPS:
        raise PysentiError(f"{len(anps):,} ANPs are too many to cluster; the most is {MOST_ANPS:,}")
    texts = [name.replace("_", "" if language == "chinese" else " ") for language, name in anps]
    return cluster(anps, embed(texts, model), distance)


def cluster(anps: Sequence[tuple[str, str]], vectors: np.ndarray, distance: float) -> list[Member]:
    """Two groups merge while the mean cosine distance between their ANPs is under `distance`."""
    clustering = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=distance
    )
    labels = clustering.fit_predict(vectors) if len(anps) > 1 else np.zeros(len(anps), int)
    names = {}
    for label in set(labels):
        places: list[int] = np.flatnonzero(labels == label).tolist()
        closeness = dict(zip(places, vectors[places] @ vectors[places].mean(axis=0)))
        # The English ANP nearest to the centre names the group, if there is one.
        names[label] = anps[max(places, key=lambda place: (anps[place][0] == "english", closeness[place]))][1]
    return [Member(names[label], *anp) for label, anp in zip(labels, anps)]
