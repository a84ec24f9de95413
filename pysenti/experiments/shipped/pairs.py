"""The shipped bank's net: prototxt/noun_bank.prototxt, filled in from our ontology's words."""

from __future__ import annotations

import re
from collections import Counter
from itertools import chain
from typing import Sequence

import numpy as np

from pysenti.detection.guard import INSULTS_IF_WRONG
from pysenti.detection.ontology import Noun, adjectives
from pysenti.encoders.text import TEMPERATURE, embed_texts
from pysenti.experiments.shin.captions.memory import embed_sentences
from pysenti.formats.blobs import Weights
from pysenti.formats.nets import find_layer
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message, NetParameter, copied

PROMPTS = ("a photo of {}.", "{}", "a picture showing {}.")
# These constants were chosen on Flickr8k's dev list, and by looking at other photos than the measured sample.
PHOTO_GAIN, PHOTO_NOISE = 2.0, 0.005  # a photo holds a weaker and noisier copy of its captions' embedding
# The others are in the units of a log probability.
PROMPT_WEIGHT, CAPTION_WEIGHT = 0.7, 0.2
FREQUENCY_WEIGHT, UNSEEN_COUNT = 0.75, 3
ROLE_PENALTY = 0.8  # a photo shows a man more surely than a politician
INSULT_PENALTY = 2.5
SAFE_BONUS = 1.5  # for a noun's first adjective
FEELING_PENALTY = 0.3  # the strongest words need that much more evidence
OVERUSE_PENALTY = 1.5
AGREEMENT_WEIGHT = 1.1  # between an adjective's feeling and the photo's valence
PLAIN_PEOPLE = {"man", "woman", "boy", "girl", "child", "baby", "toddler", "person"}
PLAIN_PEOPLE |= {"men", "women", "children", "people", "couple", "family", "crowd"}
OVERUSED = {"running", "caged", "injured", "roasted"}  # CLIP sees these in photos that lack them


def noun_bank_net(nouns: Sequence[Noun]) -> Message:
    """The nouns come in the order of their numbers of adjectives."""
    template, groups = packaged_net("noun_bank"), Counter(len(noun.adjectives) for noun in nouns)
    pair_counts = [size * count for size, count in groups.items()]
    widths = {"nouns": len(nouns), "members": len(nouns), "pairs": sum(pair_counts)}
    for name, width in {**widths, "categories": len({noun.category for noun in nouns})}.items():
        find_layer(template, name).inner_product_param.num_output = width
    for name, blob, counts in (
        ("noun_groups", "nouns", groups.values()),
        ("pair_groups", "pairs", pair_counts),
    ):
        find_layer(template, name).top.extend(f"{size}/{blob}" for size in groups)
        find_layer(template, name).slice_param.slice_point.extend(np.cumsum(list(counts))[:-1].tolist())
    find_layer(template, "prob").bottom.extend(f"{size}/prob" for size in groups)
    *shared, last = (layer for layer in template.layer if not layer.name.startswith("group/"))
    repeated = [layer for layer in template.layer if layer.name.startswith("group/")]
    layers = [_for_group(layer, size) for size in groups for layer in repeated]
    return NetParameter(name=template.name, layer=[*shared, *layers, last])


def noun_bank_weights(
    nouns: Sequence[Noun],
    groups: Sequence[Sequence[str]],
    photo_mean: np.ndarray,
    valence: Sequence[np.ndarray],
) -> Weights:
    """Each of `groups` has the captions of one photo. `valence` is the feelings head's layer of that name."""
    owners = np.repeat(np.arange(len(nouns)), [len(noun.adjectives) for noun in nouns])
    pairs = embed_texts(
        [PROMPTS[0].format(_phrase(noun, word)) for noun in nouns for word in noun.adjectives]
    )
    pair_means = np.stack([pairs[owners == owner].mean(axis=0) for owner in range(len(nouns))])
    alone = [embed_texts([prompt.format(_phrase(noun)) for noun in nouns]) for prompt in PROMPTS]
    prompted = _unit(np.mean(alone, axis=0) + pair_means)
    # A softmax ignores what its rows have in common. Without that part, they lose less in 8 bits.
    prompted -= prompted.mean(axis=0)
    captioned, noun_bias = _discriminant(nouns, groups, _unit(prompted))
    noun_bias -= captioned @ photo_mean
    noun_bias -= [
        ROLE_PENALTY * (noun.category == "person" and noun.word not in PLAIN_PEOPLE) for noun in nouns
    ]
    noun_bias -= [INSULT_PENALTY * (noun.word in INSULTS_IF_WRONG) for noun in nouns]

    feeling_of = {adjective.word: adjective.feeling / 3 for adjective in adjectives()}
    words = [word for noun in nouns for word in noun.adjectives]
    feelings = np.array([feeling_of[word] for word in words])
    pair_bias = SAFE_BONUS * (np.diff(owners, prepend=-1) > 0) - FEELING_PENALTY * np.abs(feelings)
    pair_bias -= [OVERUSE_PENALTY * (word in OVERUSED) for word in words]
    members = np.array(
        [[noun.category == name for noun in nouns] for name in sorted({n.category for n in nouns})]
    )
    return {
        "nouns": [PROMPT_WEIGHT * TEMPERATURE * prompted + captioned, noun_bias],
        "categories": [members.astype(np.float32)],
        "members": [members.T.astype(np.float32)],
        "pairs": [
            TEMPERATURE * (pairs - pair_means[owners]) + AGREEMENT_WEIGHT * np.outer(feelings, valence[0]),
            pair_bias + AGREEMENT_WEIGHT * feelings * valence[1],
        ],
    }


def spellings(noun: str) -> set[str]:
    """The noun and the forms that its plural may have."""
    return {noun, f"{noun}s", f"{noun}es", re.sub("y$", "ies", noun)}


def phrases_in(caption: str) -> set[str]:
    """Its words, and its pairs of neighbouring words."""
    words = re.findall("[a-z]+", caption.lower())
    return {*words, *map(" ".join, zip(words, words[1:]))}


def _discriminant(
    nouns: Sequence[Noun], groups: Sequence[Sequence[str]], prompted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for centred features: a linear discriminant analysis of which nouns captions name.

    A prompt finds what a photo brings to mind, such as a sled for a husky. Captions name what it shows.
    """
    sizes = np.array(list(map(len, groups)))
    sums = np.add.reduceat(embed_sentences(list(chain.from_iterable(groups))), np.cumsum(sizes) - sizes)
    place_of = {form: place for place, noun in enumerate(nouns) for form in spellings(noun.word)}
    place_of.update({noun.word: place for place, noun in enumerate(nouns)})  # "glasses" is no "glass"
    named = np.zeros((len(groups), len(nouns)), np.float32)
    for row, group in zip(named, groups):
        row[
            [place_of[phrase] for caption in group for phrase in phrases_in(caption) if phrase in place_of]
        ] = 1
    kept = named.any(axis=1)
    texts, named = (sums / sizes[:, None])[kept], named[kept] / named[kept].sum(axis=1, keepdims=True)
    texts, counts = _unit(texts - texts.mean(axis=0)), named.sum(axis=0)
    means = (named.T @ texts + prompted / 2) / (counts[:, None] + 1)  # the prompt counts as one caption
    within = (texts.T @ texts - (means.T * counts) @ means) / len(texts)
    weights = CAPTION_WEIGHT * np.linalg.solve(within + PHOTO_NOISE * np.eye(len(within)), means.T).T
    bias = FREQUENCY_WEIGHT * np.log(counts + UNSEEN_COUNT) - (weights * means).sum(axis=1) / 2
    return PHOTO_GAIN * weights, bias


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _phrase(noun: Noun, adjective: str = "") -> str:
    words = f"{adjective} {noun.prompt}".strip()
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}" if noun.article == "count" else words


def _for_group(template: Message, size: int) -> Message:
    layer = copied(template)
    layer.name = layer.name.replace("group", str(size))
    for blobs in (layer.bottom, layer.top):
        blobs[:] = [blob.replace("group", str(size)) for blob in blobs]
    if layer.type == "Reshape":
        layer.reshape_param.shape.dim[-1] = size
    return layer
