"""From counts of terms to classes, and to each photo's labels (section 4.1 of Shin et al.)."""

from __future__ import annotations

from collections import Counter
from typing import Mapping, Sequence

from data_tools.labels.word_lists import rows_of

MOST_LABELS = 5  # a photo

TermCounts = Mapping[str, Mapping[str, int]]  # by photo


def paper_classes() -> tuple[str, ...]:
    return tuple(word for row in rows_of("paper_classes") for word in row)


def by_frequency(counts: TermCounts) -> list[str]:
    """Every term, the most frequent first, ties in alphabetical order."""
    totals: Counter[str] = Counter()
    for terms in counts.values():
        totals.update(terms)
    return sorted(totals, key=lambda term: (-totals[term], term))


def photo_labels(counts: TermCounts, classes: Sequence[str]) -> dict[str, list[str]]:
    """Each photo's most frequent classes. A tie goes to the earlier class; a photo with none is left out."""
    index = {name: number for number, name in enumerate(classes)}
    labels = {}
    for photo, terms in counts.items():
        ranked = sorted((-times, index[term]) for term, times in terms.items() if term in index)
        if ranked:
            labels[photo] = [classes[number] for _, number in ranked[:MOST_LABELS]]
    return labels
