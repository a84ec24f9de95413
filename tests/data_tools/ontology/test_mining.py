import sys
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_tools.ontology.candidates import emotion_scores
from data_tools.ontology.clauses import clauses_of
from data_tools.ontology.grammars import GRAMMARS
from data_tools.ontology.keywords import EmotionSpotter, emotion_keywords
from data_tools.ontology.metadata import Photo, read_photos
from data_tools.ontology.pairs import PairFinder
from data_tools.ontology.sentiment import pair_sentiment, read_lexicon
from pysenti.base.errors import PysentiError
from pysenti.base.tables import csv_text
from pysenti.detection.names import LANGUAGES
from pysenti.detection.scores import EMOTIONS, read_emotions, read_sentiments
from tests.support import invoke

HEADER = ["id", "owner", "title", "description", "tags", "keyword"]
TITLES = {
    "english": {
        "Old House": ["old_house"],
        "ABANDONED FACTORY 2": ["abandoned_factory"],
        "A little girl throws a red tennis ball": ["little_girl", "red_ball"],
        "<b>Snow-covered</b> mountains &amp; a quiet lake": ["snow-covered_mountains", "quiet_lake"],
        "We flew to New Orleans last week": [],
        "The house is old. Dogs live there": [],
        "a man wearing jeans": [],
        "train station": [],
        "A boy in red runs towards a skateboard ramp": [],
        "eating pizza": [],
        "une belle maison dans la forêt": [],
    },
    "spanish": {"Casa Vieja": ["casa_vieja"], "Linda playa en la ciudad": ["linda_playa"], "comer pan": []},
    "italian": {"Vecchia casa": ["vecchia_casa"], "Ho visto un'auto rossa": ["auto_rossa"], "mia casa": []},
    "french": {"L'église abandonnée du village": ["église_abandonnée"], "très beau": []},
    "german": {"altes haus": ["altes_haus"], "Ein kleiner Hund im Park": ["kleiner_hund"], "ohne Titel": []},
    "chinese": {"老房子": ["老_房子"], "美麗的風景": ["美麗_風景"], "大学": []},
}


def needs_tagger(language):
    return pytest.mark.skipif(
        not find_spec(GRAMMARS[language].model),
        reason="needs the ontology extra, and the taggers of scripts/install_taggers.py",
    )


def ontology(*arguments, status=0):
    return invoke("pysenti-data", "ontology", *arguments, status=status)


@pytest.mark.parametrize("language", [pytest.param(name, marks=needs_tagger(name)) for name in GRAMMARS])
def test_pairs_are_found_in_each_languages_word_order(language):
    finder = PairFinder(language)
    titles = TITLES[language]
    found = [[pair.name for pair in reading.pairs] for reading in finder.read(list(titles))]
    assert dict(zip(titles, found)) == titles
    assert finder.read([]) == []


@needs_tagger("italian")
def test_most_of_mvsos_pairs_are_found_as_titles(shared_data):
    names = list(read_sentiments(shared_data / "mvso" / "mvso_sentiment" / "italian.csv"))[::15]
    readings = PairFinder("italian").read([name.replace("_", " ").title() for name in names])
    found = [name in [pair.name for pair in reading.pairs] for name, reading in zip(names, readings)]
    assert np.mean(found) >= 0.8


@needs_tagger("english")
def test_each_filter_drops_its_own_and_the_rest_is_written_as_mvso_does(tmp_path):
    titles = {
        "Happy dog": "abc",
        "Dead flower": "abc",
        "Sad cat": "aaa",
        "Lonely tree": "ab",
        "Wooden table": "abc",
    }
    titles |= {"Ugly shoes": "abc", "Great Lakes": "abc", "We sailed the Great Lakes in a boat": "abcd"}
    rows = [
        [f"{title}{n}", owner, title, "", "", "joy"]
        for title in titles
        for n, owner in enumerate(titles[title])
    ]
    rows += [["Happy dog0", "a", "Happy dog", "", "", "trust"]]  # found again by another keyword
    rows += [[f"tag{owner}", owner, "", "", "happycat happydog fear", ""] for owner in "def"]
    (tmp_path / "metadata.csv").write_text(csv_text([HEADER, *rows]))
    (tmp_path / "lexicon.csv").write_text("word,sentiment\nhappy,0.5\ndog,0.25\ndead,-0.75\nflower,0.5\n")
    (tmp_path / "exclude.txt").write_text("Ugly\n")
    out = tmp_path / "out"
    arguments = [
        "mine",
        tmp_path / "metadata.csv",
        out,
        "--min-photos",
        3,
        "--lexicon",
        tmp_path / "lexicon.csv",
    ]

    printed = ontology(*arguments, "--exclude", tmp_path / "exclude.txt")

    assert "correctness 2, popularity 1, diversity 1, sentiment 1" in printed
    sentiments = out / "mvso_sentiment" / "english.csv"
    assert sentiments.read_text() == "happy_dog,0.75\ndead_flower,-0.75\nhappy_cat,0.5\n"
    scores = read_emotions(out / "ANP_emotion_scores" / "ANP_emotion_mapping_english.csv")["happy_dog"]
    counts = {"joy": 4, "trust": 2, "fear": 4}
    np.testing.assert_allclose(scores, [counts.get(emotion, 1) / 31 for emotion in EMOTIONS])
    assert "sad_cat,sad,cat,3,1,,diversity" in (out / "candidates" / "english.csv").read_text()
    assert "--overwrite" in ontology(*arguments, status=1)


@needs_tagger("english")
def test_yfcc_rows_are_mined_and_can_be_held_to_the_keywords(shared_data, tmp_path):
    (tmp_path / "lexicon.csv").write_text("word,sentiment\ndead,-1\n")
    (tmp_path / "keywords.txt").write_text("dead tree\n" + "absent\n" * 23)
    options = [
        "--min-photos=1",
        "--min-uploaders=1",
        "--lexicon",
        tmp_path / "lexicon.csv",
        "--keywords-only",
    ]
    rows = shared_data / "yfcc" / "yfcc100m-100-rows.tsv"
    printed = ontology("mine", rows, tmp_path, *options, "--keywords", tmp_path / "keywords.txt")
    assert "in 1 photos" in printed
    assert read_sentiments(tmp_path / "mvso_sentiment" / "english.csv") == {"dead_tree": -1}


def test_a_missing_extra_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    (tmp_path / "metadata.csv").write_text("id,owner,title\n1,a,old house\n")
    assert "'.[ontology]'" in ontology("mine", tmp_path / "metadata.csv", tmp_path / "out", status=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_has_24_different_keywords(language):
    assert len(set(ontology("keywords", language).splitlines())) == 24


def test_the_english_keywords_are_mvsos_emotions():
    assert tuple(emotion_keywords("english")) == EMOTIONS


def test_a_keyword_counts_only_as_a_whole_word():
    spot = EmotionSpotter(EMOTIONS, spaced=True)
    photo = Photo("1", "a", "Enjoy the garage", "in FEAR", ("ecstasy",), "joy")
    assert spot(photo) == sum(1 << EMOTIONS.index(name) for name in ("fear", "ecstasy", "joy"))


@given(st.lists(st.integers(0, 2**24 - 1), min_size=1))
def test_emotion_scores_are_shares(photos):
    scores = emotion_scores(photos)
    assert scores.min() > 0 and scores.sum() == pytest.approx(1)


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_a_noun_never_turns_its_adjectives_sentiment(adjective, noun):
    assert pair_sentiment(round(adjective, 3), round(noun, 3)) * round(adjective, 3) >= 0


@given(st.text())
def test_clauses_hold_no_markup_or_line_end(text):
    assert all(clause and not set(clause) & set("<>=\n,") for clause in clauses_of(text))


@pytest.mark.parametrize("start", ["12\t", "0\t12\t0123456789abcdef0123456789abcdef\t"])
def test_both_releases_of_yfcc_are_read(tmp_path, start):
    cells = ["1@N0", "nick", "2005", "1161", "", "Caf%C3%A9+noir", "", "old+house,sea", "", "", "", ""]
    path = tmp_path / "rows"
    row = start + "\t".join([*cells, "http://example.org/page", "http://example.org/a.jpg", *[""] * 7])
    path.write_text(f"{row}\t0\n{row}\t1\n")  # a photo and a video
    assert list(read_photos(path)) == [Photo("12", "1@N0", "Café noir", "", ("old house", "sea"))]
    path.write_text(path.read_text() + "cut\toff\n")
    with pytest.raises(PysentiError, match="line 3: not a row of YFCC100M"):
        list(read_photos(path))


def test_a_photo_with_no_owner_is_refused(tmp_path):
    (tmp_path / "metadata.csv").write_text("id,owner,title\n1,,old house\n")
    with pytest.raises(PysentiError, match="line 2: a photo needs an id and an owner"):
        list(read_photos(tmp_path / "metadata.csv"))


def test_a_lexicon_is_read_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "lexicon.csv"
    path.write_text("Word;Score\nSchön;0,5\n", encoding="cp1252")
    assert read_lexicon(path) == {"schön": 0.5}
    path.write_text("word,score\nsad,nan\n")
    with pytest.raises(PysentiError, match="line 2: 'nan' is not a number"):
        read_lexicon(path)
