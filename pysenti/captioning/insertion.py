"""Forcing a sentiment term into a finished sentence: section 3.2 of Shin et al."""

from __future__ import annotations

from dataclasses import dataclass

from pysenti.captioning.search import Sentence
from pysenti.captioning.vocabulary import Vocabulary


@dataclass(frozen=True)
class Insertion:
    words: list[str]  # the caption, with the term in it
    term: str
    noun: str | None
    polarity: str
    place: int  # of the term among the words


def return_step(sentence: Sentence, vocabulary: Vocabulary) -> int | None:
    """Eq. 5 of Shin et al.: the step that gave the most probable noun. None in a sentence with no noun."""
    steps = [step for step, word in enumerate(sentence.words) if vocabulary.words[word] in vocabulary.nouns]
    return max(steps, key=lambda step: sentence.probabilities[step], default=None)


def place_of_term(sentence: Sentence, vocabulary: Vocabulary) -> int:
    """The paper is silent on a sentence with no noun: we take the step where a term is most probable."""
    step = return_step(sentence, vocabulary)
    return int(sentence.term_probabilities.max(axis=1).argmax()) if step is None else step


def insert_paper(sentence: Sentence, vocabulary: Vocabulary) -> Insertion:
    """Eq. 4 of Shin et al.: the most probable word of V_senti at that step goes before the noun."""
    step = place_of_term(sentence, vocabulary)
    term = list(vocabulary.terms)[sentence.term_probabilities[step].argmax()]
    return put_before(sentence, step, term, vocabulary)


def put_before(sentence: Sentence, step: int, term: str, vocabulary: Vocabulary) -> Insertion:
    words = [vocabulary.words[word] for word in sentence.words]
    positive, negative = vocabulary.terms[term]
    polarity = "positive" if positive > negative else "negative" if negative > positive else "neutral"
    noun = words[step] if words[step] in vocabulary.nouns else None
    return Insertion([*words[:step], term, *words[step:]], term, noun, polarity, step)
