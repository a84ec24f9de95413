"""From photos to ANP candidates, each with the photos and the uploaders that use it."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Callable, Iterable, Iterator

import numpy as np

from data_tools.ontology.frequencies import is_common
from data_tools.ontology.metadata import Photo
from data_tools.ontology.pairs import Pair, PairFinder
from pysenti.base.batching import batches
from pysenti.base.progress import progress_bar
from pysenti.detection.names import NOUN_FIRST, anp_name
from pysenti.detection.scores import EMOTIONS

PHOTOS_A_BATCH = 2000
LONGEST_TAG = 40


@dataclass(frozen=True)
class Candidate:
    pair: Pair
    photos: int
    uploaders: int
    as_name: int  # photos that write it with capitals inside a sentence
    emotions: np.ndarray  # 24 scores that add up to 1


class Tally:
    """Photos are numbered as they come. A crawl lists a photo again for each keyword that finds it."""

    def __init__(self, finder: PairFinder, spot_emotions: Callable[[Photo], int]) -> None:
        self._finder = finder
        self._spot_emotions = spot_emotions
        self._numbers: dict[str, int] = {}
        self._owners: list[str] = []
        self._emotions: list[int] = []
        self._photos_of: dict[Pair, list[int]] = defaultdict(list)
        self._tagged: dict[str, list[int]] = defaultdict(list)  # by each tag of one word
        self._as_name: Counter[str] = Counter()

    @property
    def photos(self) -> int:
        return len(self._owners)

    @property
    def photos_with_emotion(self) -> int:
        return sum(map(bool, self._emotions))

    def add(self, photos: Iterable[Photo], keywords_only: bool = False) -> None:
        with progress_bar("Tagging", None, "photos") as bar:
            for batch in batches(self._new(photos, keywords_only), PHOTOS_A_BATCH):
                texts = [self._text_of(photo) for _, photo in batch]
                for (number, _), reading in zip(batch, self._finder.read(texts)):
                    for pair in set(reading.pairs):
                        self._photos_of[pair].append(number)
                    self._as_name.update(set(reading.names))
                bar.update(len(batch))

    def _new(self, photos: Iterable[Photo], keywords_only: bool) -> Iterator[tuple[int, Photo]]:
        for photo in photos:
            emotions = self._spot_emotions(photo)
            if photo.id in self._numbers:
                self._emotions[self._numbers[photo.id]] |= emotions
            elif emotions or not keywords_only:
                number = self._numbers[photo.id] = self.photos
                self._owners.append(photo.owner)
                self._emotions.append(emotions)
                for tag in set(map(anp_name, photo.tags)):
                    if tag.isalpha() and len(tag) <= LONGEST_TAG:
                        self._tagged[tag].append(number)
                yield number, photo

    def _text_of(self, photo: Photo) -> str:
        # No tag of one word is a pair, but a Chinese tag of several words has no spaces to show it.
        tags = [tag for tag in photo.tags if self._finder.language == "chinese" or not tag.isalpha()]
        return "\n".join([photo.title, photo.description, *tags])

    def candidates(self) -> list[Candidate]:
        """The most used first."""
        uses: dict[str, Counter[Pair]] = defaultdict(Counter)
        photos: dict[str, set[int]] = defaultdict(set)
        for pair, numbers in [*self._photos_of.items(), *self._joined_tags()]:
            uses[pair.name][pair] += len(numbers)
            photos[pair.name].update(numbers)
        return [
            Candidate(
                # Either word of "giovane artista" can be read as the adjective.
                max(uses[name], key=lambda pair: (uses[name][pair], pair.noun_first)),
                len(photos[name]),
                len({self._owners[number] for number in photos[name]}),
                self._as_name[name],
                emotion_scores([self._emotions[number] for number in photos[name]]),
            )
            for name in sorted(photos, key=lambda name: (-len(photos[name]), name))
        ]

    def _joined_tags(self) -> Iterator[tuple[Pair, list[int]]]:
        """The report's combinations: Flickr stores the tag "old house" as "oldhouse".

        Any mined adjective can join any mined noun, if the tagger accepts the two as a pair.
        """
        adjectives = {pair.adjective for pair in self._photos_of}
        nouns = {pair.noun for pair in self._photos_of}
        noun_first = self._finder.language in NOUN_FIRST
        spaced = {}
        for tag in self._tagged:
            for first, second in ((tag[:cut], tag[cut:]) for cut in range(1, len(tag))):
                fits = first in adjectives and second in nouns
                fits |= noun_first and first in nouns and second in adjectives
                if fits and not is_common(tag, self._finder.code):  # "greenhouse" is a word of its own
                    spaced[tag] = f"{first} {second}"
        for tag, reading in zip(spaced, self._finder.read(list(spaced.values()))):
            yield from ((pair, self._tagged[tag]) for pair in reading.pairs)


def emotion_scores(photos: list[int]) -> np.ndarray:
    """Each emotion's share of the keywords on these photos, with one added to every count."""
    counts = 1 + ((np.array(photos)[:, None] >> np.arange(len(EMOTIONS))) & 1).sum(axis=0)
    return counts / counts.sum()
