"""How likely each word is to be an adjective or a noun, by spaCy's tagger for its language."""

from __future__ import annotations

import re
from importlib.util import find_spec
from typing import Callable, NamedTuple, Sequence

import numpy as np
from scipy.special import softmax

from data_tools.ontology.extra import library
from data_tools.ontology.grammars import GRAMMARS
from pysenti.base.batching import batches
from pysenti.base.errors import PysentiError

UNUSED = ["parser", "ner", "lemmatizer", "senter", "attribute_ruler"]
SENTENCES_A_BATCH = 256


class Odds(NamedTuple):
    """Probabilities. In a title of two words, the likeliest tag alone is often wrong."""

    adjective: float
    participle: float
    noun: float
    name: float


class Tagger:
    def __init__(self, language: str) -> None:
        grammar = GRAMMARS[language]
        spacy = library("spacy")
        if not find_spec(grammar.model):
            raise PysentiError(
                f"spaCy's model {grammar.model} is not installed. In pysenti's checkout, run: "
                f"python scripts/install_taggers.py {language}"
            )
        self._nlp = spacy.load(grammar.model, exclude=UNUSED)
        self._document = spacy.tokens.Doc
        self._component = self._nlp.get_pipe(grammar.component)
        kinds = [getattr(grammar, kind) for kind in Odds._fields]
        self._kinds = np.array(
            [[bool(re.search(k, label)) for k in kinds] for label in self._component.labels]
        )
        self._frames = [frame.split() for frame in grammar.frames]
        # The Chinese model learned from simplified characters.
        self.simplified: Callable[[str], str] = simplifier(language)

    def split(self, text: str) -> list[str]:
        """The words, spelled as in `text`."""
        plain = self.simplified(text)
        tokens = self._nlp.tokenizer(plain if len(plain) == len(text) else text)
        return [text[token.idx : token.idx + len(token)] for token in tokens if not token.is_space]

    def in_context(self, sentences: Sequence[Sequence[str]]) -> list[list[Odds]]:
        odds = []
        for batch in batches(sentences, SENTENCES_A_BATCH):
            documents = [
                self._document(self._nlp.vocab, list(map(self.simplified, words))) for words in batch
            ]
            documents = list(self._nlp.get_pipe("tok2vec").pipe(documents, batch_size=len(batch)))
            for scores in self._component.model.predict(documents):
                odds.append([Odds(*row) for row in (softmax(scores, axis=1) @ self._kinds).tolist()])
        return odds

    def in_frames(self, phrases: Sequence[Sequence[str]]) -> list[list[Odds]]:
        """For phrases that stand alone: the mean over sentences that have a place for a noun phrase."""
        readings = []
        for frame in self._frames:
            gap = frame.index("_")
            sentences = ([*frame[:gap], *words, *frame[gap + 1 :]] for words in phrases)
            tagged = self.in_context([[first.capitalize(), *rest] for first, *rest in sentences])
            readings.append([odds[gap : gap + len(words)] for odds, words in zip(tagged, phrases)])
        return [[Odds(*row) for row in np.mean(reading, axis=0).tolist()] for reading in zip(*readings)]


def simplifier(language: str) -> Callable[[str], str]:
    """Turns traditional Chinese characters into simplified ones, and leaves other languages alone."""
    return library("opencc").OpenCC("t2s").convert if language == "chinese" else str
