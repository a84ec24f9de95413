"""Which feeling and which terms a captioner's fluent insertion draws on."""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from pysenti.captioning.fluent.bank_terms import all_terms, bank_candidates
from pysenti.captioning.fluent.bank_view import BankView, all_listed_nouns
from pysenti.captioning.fluent.choice import Candidate, Feeling
from pysenti.captioning.fluent.list_terms import list_candidates
from pysenti.captioning.fluent.model import NAME, FluentModel, require_fluent
from pysenti.captioning.fluent.words import Nouns, terms
from pysenti.captioning.memory import has_memory
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.engines import Engine
from pysenti.models.folder import ModelFolder


class TermChooser:
    """A captioner on CLIP asks the shipped bank for both, unless `make fluent` has taught it otherwise."""

    def __init__(self, model: ModelFolder, vocabulary: Vocabulary, engine: Engine) -> None:
        require_fluent(model)
        self._taught = FluentModel(model, engine) if NAME in model.settings else None
        with model.reading():
            self.asks_bank = has_memory(model) and not (self._taught and model.settings[NAME]["pairs"])
        self._nouns = Nouns(vocabulary.nouns, all_listed_nouns() if self.asks_bank else None)

    def terms(self) -> list[str]:
        return all_terms() if self.asks_bank else list(terms())

    def feelings(self, features: np.ndarray, views: Sequence[BankView | None]) -> list[Feeling]:
        return self._taught.feelings(features) if self._taught else [view.feeling for view in views if view]

    def candidates(
        self, words: Sequence[str], feeling: Feeling, view: BankView | None, polarity: str | None = None
    ) -> Iterator[Candidate]:
        if self.asks_bank and view:
            return bank_candidates(words, self._nouns, view, feeling, polarity)
        pairs = self._taught.pair_scores if self._taught else {}
        return list_candidates(words, self._nouns, feeling, pairs, polarity)
