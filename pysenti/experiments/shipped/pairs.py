"""The shipped bank's net: prototxt/noun_bank.prototxt, filled in from our ontology's words."""

from __future__ import annotations

import re
from collections import Counter
from typing import Iterable, Sequence

import numpy as np

from pysenti.detection.ontology import Noun, adjectives
from pysenti.encoders.text import TEMPERATURE, embed_texts
from pysenti.formats.blobs import Weights
from pysenti.formats.nets import find_layer
from pysenti.formats.prototxt import packaged_net
from pysenti.formats.schema import Message, NetParameter, copied

PROMPTS = ("a photo of {}.", "{}", "a picture showing {}.")
# All in the units of a log probability, and chosen by looking at photos that the measurements leave out.
FREQUENCY_WEIGHT, UNSEEN_COUNT = 0.65, 5
ROLE_PENALTY = 0.8  # a photo shows a man more surely than a politician
INSULT_PENALTY = 2.5
SAFE_BONUS = 1.5  # for a noun's first adjective
FEELING_PENALTY = 0.3  # the strongest words need that much more evidence
OVERUSE_PENALTY = 1.5
AGREEMENT_WEIGHT = 1.25  # between an adjective's feeling and the photo's valence
PLAIN_PEOPLE = {"man", "woman", "boy", "girl", "child", "baby", "toddler", "person"}
PLAIN_PEOPLE |= {"men", "women", "children", "people", "couple", "family", "crowd"}
INSULTS_IF_WRONG = {"gorilla", "chimpanzee", "monkey", "orangutan", "pig", "piglet"}
INSULTS_IF_WRONG |= {"corpse", "monster", "zombie", "demon"}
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
    nouns: Sequence[Noun], captions: Iterable[str], valence: Sequence[np.ndarray]
) -> Weights:
    """`captions` say how common each noun is. `valence` is the feelings head's layer of that name."""
    owners = np.repeat(np.arange(len(nouns)), [len(noun.adjectives) for noun in nouns])
    pairs = embed_texts(
        [PROMPTS[0].format(_phrase(noun, word)) for noun in nouns for word in noun.adjectives]
    )
    pair_means = np.stack([pairs[owners == owner].mean(axis=0) for owner in range(len(nouns))])
    alone = [embed_texts([prompt.format(_phrase(noun)) for noun in nouns]) for prompt in PROMPTS]
    rows = np.mean(alone, axis=0) + pair_means
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    noun_bias = FREQUENCY_WEIGHT * np.log(_mentions(nouns, captions) + UNSEEN_COUNT)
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
    # A softmax ignores what its rows have in common. Without that part, they lose less in 8 bits.
    return {
        "nouns": [TEMPERATURE * (rows - rows.mean(axis=0)), noun_bias],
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


def _mentions(nouns: Sequence[Noun], captions: Iterable[str]) -> np.ndarray:
    counts = Counter(phrase for caption in captions for phrase in phrases_in(caption))
    return np.array([sum(counts[form] for form in spellings(noun.word)) for noun in nouns])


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
