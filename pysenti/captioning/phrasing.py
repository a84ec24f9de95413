"""Which runs of words the training sentences have, as hashes. The search avoids the others.

An LSTM joins whatever the photo brings to mind: "a doctor performing a patient". Two kinds of run catch that:
the trigram, and the link, which reaches from one content word to the next ("performing a patient").
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from pysenti.base.errors import PysentiError
from pysenti.base.files import write_bytes
from pysenti.captioning.fluent.words import content_stem
from pysenti.captioning.vocabulary import END, Vocabulary

PHRASING_FILE = "phrasing.safetensors"
LONGEST_LINK = 6  # words
MULTIPLIER = np.uint32(1_000_003)


@dataclass(frozen=True, eq=False)
class Phrasing:
    is_content: np.ndarray  # for each word of the vocabulary. The end of a sentence counts.
    known: np.ndarray  # sorted hashes

    @classmethod
    def of(cls, sentences: Iterable[Sequence[int]], vocabulary: Vocabulary) -> Phrasing:
        is_content = np.array([content_stem(word) is not None for word in vocabulary.words])
        is_content[END] = True
        gap = [END] * (LONGEST_LINK - 1)
        words = np.array([*gap, *(word for sentence in sentences for word in (*sentence, *gap))], np.int32)
        trigrams, links, ends_link = _runs(sliding_window_view(words, LONGEST_LINK), is_content)
        return cls(is_content, np.union1d(trigrams, links[ends_link]))

    def novelty(self, beginnings: np.ndarray) -> np.ndarray:
        """For each row of words, how many of the runs that end at its last word are unknown: 0, 1 or 2."""
        padded = np.pad(beginnings, ((0, 0), (LONGEST_LINK, 0)), constant_values=END)
        trigrams, links, ends_link = _runs(padded[:, -LONGEST_LINK:], self.is_content)
        return self._is_new(trigrams).astype(int) + (self._is_new(links) & ends_link)

    def _is_new(self, hashes: np.ndarray) -> np.ndarray:
        return self.known.take(np.searchsorted(self.known, hashes), mode="clip") != hashes

    def save(self, path: Path) -> None:
        write_bytes(path, save(dict(vars(self))))

    @classmethod
    def load(cls, path: Path, vocabulary: Vocabulary) -> Phrasing:
        try:
            phrasing = cls(**load_file(path))
        except (SafetensorError, TypeError) as error:
            raise PysentiError(f"{path}: not a captioner's phrasing: {error}") from None
        if phrasing.is_content.shape != (len(vocabulary.words),):
            raise PysentiError(f"{path}: it was made for another vocabulary")
        return phrasing


def _runs(windows: np.ndarray, is_content: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the last word of each row: the hashes of its trigram and of its link, and whether it ends one."""
    trigrams, links = np.zeros(len(windows), np.uint32), np.ones(len(windows), np.uint32)
    is_open = np.ones(len(windows), bool)
    for back, words in enumerate(windows.T[::-1]):
        if back < 3:
            trigrams = trigrams * MULTIPLIER + words.astype(np.uint32)
        links = np.where(is_open, links * MULTIPLIER + words.astype(np.uint32), links)
        if back:
            is_open &= ~is_content[words]
    return trigrams, links, is_content[windows[:, -1]]
