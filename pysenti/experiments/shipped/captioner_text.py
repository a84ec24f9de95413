"""The sentences without photos that the shipped captioner learns from. Those from words/ are model-made."""

from __future__ import annotations

import re
from itertools import product
from pathlib import Path
from typing import Iterable, Sequence

import numpy as np

from pysenti.captioning.caption_files import read_sentences
from pysenti.captioning.lexicon import word_rows
from pysenti.captioning.vocabulary import article_for
from pysenti.detection import ontology
from pysenti.encoders.text import embed_texts
from pysenti.photos.splits import shuffled

WORDS = Path(__file__).with_name("words")
SENTENCES_PER_SCENE = 24
SETTINGS_PER_NOUN = 3  # from each of its category's patterns
MAX_WORDS = 14  # a longer sentence is mostly details that CLIP's features do not hold
COCO_GROUPS, COCO_LINES, FLICKR = "coco_captions_val2017.json", "coco_sentences.txt", "flickr30k.token.gz"
SOURCES = tuple(f"caption-text/{name}" for name in (COCO_GROUPS, COCO_LINES, FLICKR))
COCO_LINES_KEPT, FLICKR_PHOTOS_KEPT, FLICKR_SENTENCES_KEPT = 8000, 2500, 3
MADE_COPIES = 2  # most of their nouns occur nowhere else
Group = Sequence[str]  # the sentences about one photo


def text_groups(data: Path, seed: int) -> list[Group]:
    """No caption of coco-mini is among them, and none of a photo of Flickr8k."""
    coco, lines, flickr = (read_sentences(data / name) for name in SOURCES)
    held_out = _keys(read_sentences(data / "coco-mini" / "captions_val2017.json"))
    held_out |= _keys(read_sentences(data / "flickr8k" / "Flickr8k.token.txt"))
    coco, lines, flickr = (
        [group for group in source if held_out.isdisjoint(map(_key, group))]
        for source in (coco, lines, flickr)
    )
    flickr = [tuple(sorted(group, key=len)[:FLICKR_SENTENCES_KEPT]) for group in flickr]
    written = [
        *coco,
        *shuffled(set(lines), seed)[:COCO_LINES_KEPT],
        *shuffled(set(flickr), seed)[:FLICKR_PHOTOS_KEPT],
    ]
    short = ([text for text in group if len(text.split()) <= MAX_WORDS] for group in written)
    made = dict.fromkeys([*scene_sentences(seed), *bank_sentences()])
    return [*filter(None, short), *([text] * MADE_COPIES for text in made)]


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


def bank_sentences() -> list[str]:
    """For each noun of the bank. CLIP's text side puts "a whale" in the ocean and not in the grass."""
    sentences = []
    for row in word_rows(WORDS / "settings.txt"):
        categories, pattern = " ".join(row).split(": ")
        nouns = [noun for noun in ontology.nouns() if noun.category in categories.split()]
        frames, rows = expansions(pattern), embed_texts([noun.prompt for noun in nouns], "auto")
        settings = embed_texts([frame.replace("_", "something") for frame in frames], "auto")
        likeness = (rows - rows.mean(axis=0)) @ settings.T
        for noun, best in zip(nouns, np.argsort(-likeness, axis=1)[:, :SETTINGS_PER_NOUN]):
            sentences += [frames[index].replace("_", _named(noun)) for index in best]
    return sentences


def _named(noun: ontology.Noun) -> str:
    """By the short phrase that settles its sense, if it has one: "a computer mouse"."""
    words = noun.prompt.lower() if re.fullmatch(r"[\w']+ \w+", noun.prompt) else noun.word
    return f"{article_for(words)} {words}" if noun.article == "count" else words
