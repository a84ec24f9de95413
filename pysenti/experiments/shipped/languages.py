"""Rebuild the map from the multilingual MiniLM to CLIP: `python -m pysenti.experiments.shipped.languages`."""

from __future__ import annotations

import random
from pathlib import Path

import numpy as np
import torch
import wordsegment
from safetensors.numpy import save

from pysenti.base.files import write_bytes
from pysenti.base.text_files import read_list
from pysenti.captioning.lexicon import scored_adjectives
from pysenti.detection import ontology
from pysenti.encoders.multilingual import MAP, meanings

COMMON_WORDS, RANDOM_PAIRS, TRANSLATED_PAIRS = 6000, 3000, 1500  # the last in each language
HIDDEN, EPOCHS, BATCH, RATE, NOISE = 1024, 25, 256, 3e-3, 0.02


def examples() -> list[tuple[str, str]]:
    """Texts with their English. Common English words teach what our own lists do not cover."""
    draw, nouns = random.Random(0), ontology.nouns()
    by_frequency = [line.split()[0] for line in read_list(Path(wordsegment.Segmenter.UNIGRAMS_FILENAME))]
    common = [word for word in by_frequency if len(word) > 2][:COMMON_WORDS]
    adjectives = [word for word in by_frequency[: 4 * COMMON_WORDS] if word in scored_adjectives()]
    english = [f"{adjective} {noun.prompt}" for noun in nouns for adjective in noun.adjectives]
    others = [f"{draw.choice(adjectives)} {draw.choice(nouns).word}" for _ in range(RANDOM_PAIRS)]
    found = [(text, text) for text in [*english, *(noun.prompt for noun in nouns), *common, *others]]
    for language in ontology.LANGUAGES[1:]:
        found += [(ontology.translated_noun(noun, language)[0], noun.prompt) for noun in nouns]
        labels = (pair.label.replace("_", " ") for pair in ontology.pairs(language))
        found += draw.sample(list(zip(labels, english)), TRANSLATED_PAIRS)
    return found


def fit_map(texts_and_english: list[tuple[str, str]]) -> dict[str, np.ndarray]:
    texts, english = zip(*texts_and_english)
    inputs, targets = torch.from_numpy(meanings(texts)), torch.from_numpy(ontology.embed_english(english))
    centre = targets.mean(0)
    targets -= centre
    torch.manual_seed(0)
    hidden, out = torch.nn.Linear(inputs.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, targets.shape[1])
    layers = torch.nn.ModuleDict({"hidden": hidden, "out": out})
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, EPOCHS * -(-len(inputs) // BATCH))
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            # A translation lies near its English, and not on it. The noise stands for that.
            rows = torch.nn.functional.normalize(
                inputs[batch] + NOISE * torch.randn(len(batch), inputs.shape[1])
            )
            loss = -torch.cosine_similarity(out(hidden(rows).relu()), targets[batch]).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    weights = {**layers.state_dict(), "centre": centre, "distance": targets.norm(dim=1).mean()[None]}
    return {name: values.half().numpy() for name, values in weights.items()}


if __name__ == "__main__":
    write_bytes(MAP, save(fit_map(examples())))
