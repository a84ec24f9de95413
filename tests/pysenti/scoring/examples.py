"""Random sets of captions, over so few words that n-grams repeat and match."""

import pytest
from hypothesis import strategies as st

from pysenti.scoring import evaluate


def sentences(shortest):
    return st.lists(st.sampled_from(["a", "dog", "runs", "on", "grass"]), min_size=shortest, max_size=9).map(
        " ".join
    )


photo_sets = st.lists(
    st.tuples(sentences(0), st.lists(sentences(1), min_size=1, max_size=4)), min_size=2, max_size=6
)


def evaluated(photos):
    results, references = zip(*photos)
    return evaluate(dict(enumerate(results)), dict(enumerate(references)), meteor=False)


def official(module, scorer, photos):
    """pycocoevalcap's score of the set, and of each photo."""
    metric = getattr(pytest.importorskip(f"pycocoevalcap.{module}.{module}"), scorer)()
    results, references = zip(*photos)
    return metric.compute_score(dict(enumerate(references)), {i: [text] for i, text in enumerate(results)})
