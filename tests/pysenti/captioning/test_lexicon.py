import pytest

from pysenti.captioning.lexicon import scored_adjectives, sentiment_terms


@pytest.mark.parametrize(
    "word, scores", [("creepy", (0, 0.875)), ("beautiful", (0.75, 0)), ("crazy", (0.625, 0.5))]
)
def test_scores_are_those_of_the_papers_table_2(word, scores):
    assert sentiment_terms()[word] == scores


def test_every_term_reaches_the_threshold():
    assert all(0.5 <= max(scores) <= 1 for scores in sentiment_terms().values())


@pytest.mark.parametrize("word", ["black", "white", "other", "several", "one"])
def test_colours_and_quantifiers_score_but_are_no_terms(word):
    assert word in scored_adjectives()
    assert word not in sentiment_terms()


def test_only_adjective_senses_count():
    assert not {"dog", "not"} & set(scored_adjectives())
