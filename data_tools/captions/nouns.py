"""V_noun: the words that are mostly nouns in the training captions.

The tagger gives a word one tag wherever it stands, so it calls "jumps" and "rides" nouns and "stick" a verb.
Captions are simple enough for a few rules of context to mend that.
"""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Mapping, Sequence

from textblob.en.taggers import PatternTagger

from pysenti.captioning.lexicon import colours

SINGULAR_OPENERS = {"a", "an", "one", "another", "the", "his", "her", "its", "this"}
BEFORE_A_VERB = {"is", "are", "while", "whilst", "who", "he", "she", "it", "they", "someone", "to"}
NOT_NOUNS = {"whilst", "midst", "onstage", "indoors"}
NOUNS = ("NN", "NNS")
MODIFIERS = ("JJ", "JJR", "JJS", "VBN", "CD", "POS")
AFTER_A_PHRASE = ("IN", "TO", "VBZ", "END")


def mostly_nouns(captions: Iterable[Sequence[str]], counts: Mapping[str, int]) -> frozenset[str]:
    """`counts` has every word of the captions, with how often it occurs."""
    tagger = PatternTagger()
    tags = {word: _plain_tag(word, tagger.tag(word, tokenize=False)[0][1]) for word in counts}
    never = colours() | NOT_NOUNS
    as_noun = Counter(word for words in captions for word in _nouns_in(words, tags))
    return frozenset(word for word, count in as_noun.items() if 2 * count > counts[word]) - never


def _plain_tag(word: str, tag: str) -> str:
    return "IN" if word in NOT_NOUNS else tag.replace("NNP", "NN")


def _nouns_in(words: Sequence[str], tags: Mapping[str, str]) -> list[str]:
    nouns = []
    opener = previous = previous_tag = (
        ""  # the opener is the word in front of this run of adjectives and nouns
    )
    for word, following in zip(words, [*words[1:], ""]):
        tag, following_tag = tags[word], tags.get(following, "END")
        if tag in NOUNS:
            if _is_verb(word, tag, opener, previous, previous_tag, following):
                tag = "VBZ"
        elif opener in SINGULAR_OPENERS and previous_tag not in NOUNS:
            ends_phrase = opener in ("a", "an") and following_tag in AFTER_A_PHRASE
            if tag in ("VB", "VBP") or (tag == "JJ" and ends_phrase):  # "a stick", "a t-shirt"
                tag = "NN"
        if tag in NOUNS:
            nouns.append(word)
        elif tag not in MODIFIERS or word == "one":
            opener = word
        previous, previous_tag = word, tag
    return nouns


def _is_verb(word: str, tag: str, opener: str, previous: str, previous_tag: str, following: str) -> bool:
    if previous in BEFORE_A_VERB:  # "is dancing", "to jump"
        return True
    if word.endswith("ing"):  # "people dancing", but not "a brick building"
        return previous_tag == "NNS" or (previous_tag == "NN" and following in SINGULAR_OPENERS)
    if word.endswith("s") and not word.endswith("ss"):  # "a dog jumps", "in shorts rides a"
        singular_subject = previous_tag == "NN" and opener in SINGULAR_OPENERS
        return tag == "NNS" and (singular_subject or following in SINGULAR_OPENERS)
    return tag == "NN" and previous_tag == "NNS"  # "dogs jump"
