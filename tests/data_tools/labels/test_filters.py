import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_tools.labels import filters
from data_tools.labels.classes import paper_classes
from data_tools.labels.labeller import (
    COLOUR_OR_MOTION,
    DUAL,
    FILTERS,
    FIRST_PERSON,
    GENERAL,
    INFLECTION,
    KEPT,
    NEGATION,
    SPAM,
    Labeller,
)

label = Labeller()


def kept(comment):
    return [term for term, verdict in label(comment) if verdict == KEPT]


@pytest.mark.parametrize(
    "comment, term, verdict",
    [
        ("not very funny", "funny", NEGATION),
        ("cute http://example.com", "cute", SPAM),
        ("so blue", "blue", COLOUR_OR_MOTION),
        ("smiling", "smiling", KEPT),
        ("I'm serious", "serious", FIRST_PERSON),
        ("happily", "happy", KEPT),
        ("happier", "happy", KEPT),
        ("simply beautiful", "simple", INFLECTION),
        ("simply beautiful", "beautiful", KEPT),
        ("mean", "mean", DUAL),
        ("pretty", "pretty", DUAL),
        ("good", "good", GENERAL),
        ("bad", "bad", GENERAL),
    ],
)
def test_the_examples_of_section_4_1(comment, term, verdict):
    assert (term, verdict) in label(comment)


def test_jumping_is_a_motion_term():
    assert filters.is_colour_or_motion("jumping")  # though SentiWordNet has no such adjective
    assert kept("jumping") == []


@pytest.mark.parametrize("term", paper_classes())
def test_the_papers_classes_pass_every_filter(term):
    assert kept(f"This is so {term}!") == [term]


REMOVED = {
    NEGATION: [
        "it isn't funny",
        "it isnt funny",
        "IT ISN\u2019T FUNNY",
        "it isn&#39;t funny",
        "not-so-funny",
        "doesn't look all that funny",
        "not cute or funny",
        "I don't think the dog is funny",
        "it doesn't give a funny feel",
        "this keeps it from being funny",
        "it could be funnier",
        "a funny hat would help",
        "give it some funny hats",
        "I am looking for a funny hat",
        "if only the hat was funny",
    ],
    SPAM: [
        "funny www.example.com",
        "funny example.com/win",
        '<a href="/groups/x">funny</a>',
        "<b>This funny picture was seen in:</b> The Gallery",
        "Funny! Check out my stream",
    ],
    FIRST_PERSON: ["i am so funny", "im funny", "I feel a bit funny", "we\u2019re not funny"],
    INFLECTION: ["funnily cute"],
    GENERAL: ["it's funny how they do that"],
}


@pytest.mark.parametrize(
    "verdict, comment", [(verdict, text) for verdict in REMOVED for text in REMOVED[verdict]]
)
def test_each_filter_removes_its_own(verdict, comment):
    assert ("funny", verdict) in label(comment)


@pytest.mark.parametrize(
    "comment, terms",
    [
        ("Not only beautiful", ["beautiful"]),
        ("not just cute", ["cute"]),
        ("I think this is lovely", ["lovely"]),
        ("I have a cute dog", ["cute"]),
        ("sooo cuuute", ["cute"]),
        ("Awwww. CREEEEPY and funnyyy", ["creepy", "funny"]),
        ("cute\U0001f60d<br>'lovely'&amp;<i>sad</i>", ["cute", "lovely", "sad"]),
        ("I <3 it, cute -> yes", ["cute"]),
        ("Not sharp but beautiful", ["beautiful"]),
        ("No. Beautiful", ["beautiful"]),
        ("why not\nbeautiful", ["beautiful"]),
        ("Isn't it cute?", ["cute"]),
        ("it couldn't be cuter", ["cute"]),
        ("I can't believe how cute it is", ["cute"]),
        ("I haven't seen such a beautiful sky", ["beautiful"]),
        ("I would crop the dark sky", ["dark"]),
        ("nice use of soft light", ["soft"]),
        ("beautifully captured, the ugliest dog", ["beautiful", "ugly"]),
        ("a big fan of the big tree", ["big"]),
        ("sadly a stranger was walking by", []),
    ],
)
def test_real_ways_of_writing(comment, terms):
    assert kept(comment) == terms


def test_wanted_words_pass_the_word_lists_but_not_negation():
    assert Labeller(["pretty", "zen"])("pretty, zen, not zen") == [
        ("pretty", KEPT),
        ("zen", KEPT),
        ("zen", NEGATION),
    ]


WORDS = "not isn't or and i a from being for cute cuter happily would think . , it than <b> &amp; cuuute é"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join) | st.text())
def test_case_is_ignored_and_a_url_removes_everything(comment):
    assert {verdict for _, verdict in label(comment)} <= {KEPT, *FILTERS}
    assert label(comment.replace("cute", "CUTE")) == label(comment)
    assert kept(f"http://example.com {comment} cute") == []
