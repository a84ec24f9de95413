"""The sentences without photos that the shipped captioner learns from. Those from words/ are model-made."""

from __future__ import annotations

import re
from itertools import product
from pathlib import Path
from typing import Iterable, Sequence

from pysenti.captioning.caption_files import read_sentences
from pysenti.captioning.lexicon import word_rows
from pysenti.captioning.vocabulary import article_for
from pysenti.detection import ontology
from pysenti.photos.splits import shuffled

WORDS = Path(__file__).with_name("words")
SENTENCES_PER_SCENE = 24
MAX_WORDS = 14  # a longer sentence is mostly details that CLIP's features do not hold
SOURCES = ("caption-text/coco_captions_val2017.json", "caption-text/coco_sentences.txt")
MADE_COPIES, MIN_NOUN_COUNT = 2, 4  # most of their nouns occur nowhere else, and must enter the vocabulary
Group = Sequence[str]  # the sentences about one photo


def text_groups(data: Path, seed: int) -> list[Group]:
    coco, lines = (unscored_groups(data, name) for name in SOURCES)
    grouped = _keys(coco)  # the file of lines has some of these again
    lines = [line for line in dict.fromkeys(lines) if _key(line[0]) not in grouped]
    short = ([text for text in group if len(text.split()) <= MAX_WORDS] for group in [*coco, *lines])
    copies = {**dict.fromkeys(scene_sentences(seed), MADE_COPIES), **noun_sentences()}
    return [*filter(None, short), *([text] * count for text, count in copies.items())]


def unscored_groups(data: Path, name: str) -> list[tuple[str, ...]]:
    """Those of a file that have no caption of coco-mini, and none of a photo of Flickr8k."""
    held_out = _keys(read_sentences(data / "coco-mini" / "captions_val2017.json"))
    held_out |= _keys(read_sentences(data / "flickr8k" / "Flickr8k.token.txt"))
    return [group for group in read_sentences(data / name) if held_out.isdisjoint(map(_key, group))]


def _keys(groups: Iterable[Group]) -> set[str]:
    return {_key(text) for group in groups for text in group}


def _key(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def expansions(pattern: str) -> list[str]:
    """Every sentence that a pattern such as "a {red|old} car" stands for."""
    choices = (part.split("|") for part in re.split("[{}]", pattern))
    sentences = (" ".join("".join(parts).split()) for parts in product(*choices))
    return [re.sub(r"\ba (?=(\w+))", lambda found: f"{article_for(found[1])} ", text) for text in sentences]


def scene_sentences(seed: int) -> list[str]:
    patterns = (" ".join(row) for row in word_rows(WORDS / "scenes.txt"))
    return [text for line in patterns for text in shuffled(set(expansions(line)), seed)[:SENTENCES_PER_SCENE]]


def noun_sentences() -> dict[str, int]:
    """Each with its number of copies."""
    nouns, copies = {noun.word: noun for noun in ontology.nouns()}, {}
    for words, pattern in (" ".join(row).split(": ") for row in word_rows(WORDS / "settings.txt")):
        for word in words.split(", "):
            texts = expansions(pattern.replace("_", _named(nouns[word])))
            copies.update(dict.fromkeys(texts, max(MADE_COPIES, MIN_NOUN_COUNT // len(texts))))
    return copies


def _named(noun: ontology.Noun) -> str:
    """By the short phrase that settles its sense, if it has one: "a computer mouse"."""
    words = noun.prompt.lower() if re.fullmatch(rf"[\w']+ {noun.word}", noun.prompt) else noun.word
    return f"{article_for(words)} {words}" if noun.article == "count" else words
