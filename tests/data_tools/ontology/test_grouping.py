from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from data_tools.cli.ontology import EMBEDDINGS
from data_tools.ontology import approximate, sentiment
from data_tools.ontology.folder import read_anps
from data_tools.ontology.groups import Member, read_groups
from pysenti.detection.names import LANGUAGES
from tests.support import invoke

ANPS = {
    "english": ["old_house", "happy_dog"],
    "italian": ["vecchia_casa", "casa_vecchia", "cane_felice", "mare_calmo"],
    "chinese": ["老_房子"],
    "russian": ["старый_дом"],
}
needs_extra = pytest.mark.skipif(not find_spec("transformers"), reason="needs the ontology extra")


@pytest.fixture
def ontology(tmp_path):
    folder = tmp_path / "ontology" / "mvso_sentiment"
    folder.mkdir(parents=True)
    for language, names in ANPS.items():
        (folder / f"{language}.csv").write_text("".join(f"{name},0.1\n" for name in names), "utf-8")
    return folder.parent


def command(*arguments, status=0):
    return invoke("pysenti-data", "ontology", *arguments, status=status)


def groups_in(path):
    members = read_groups(path)
    return {group: {anp for its, _, anp in members if its == group} for group, _, _ in members}


def test_exact_matching_takes_whole_anps_and_single_words_in_either_order(ontology, tmp_path):
    table, out = tmp_path / "translations.csv", tmp_path / "groups.csv"
    rows = (
        "chinese,老 房子,Old House\nitalian,casa,house\n,vecchia,old\n,cane,dog\n,felice,happy\n,mare,sea\n"
    )
    table.write_text("language,anp,english\n" + rows, "utf-8")
    assert "2 more have no translation" in command("match", ontology, out, "--translations", table)
    assert groups_in(out) == {
        "old_house": {"old_house", "vecchia_casa", "casa_vecchia", "老_房子"},
        "happy_dog": {"happy_dog", "cane_felice"},
        "": {"mare_calmo", "старый_дом"},
    }
    assert "--overwrite" in command("match", ontology, out, "--translations", table, status=1)
    over_the_input = ("match", ontology, table, "--translations", table, "--overwrite")
    assert "would replace the input" in command(*over_the_input, status=1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [(",casa,house\n,casa,home\n", "line 3: 'casa' is already"), ("it,casa,house\n", "'it' is not one of")],
)
def test_doubtful_translations_are_refused(ontology, tmp_path, rows, message):
    table = tmp_path / "translations.csv"
    table.write_text("language,anp,english\n" + rows)
    assert message in command("match", ontology, tmp_path / "out.csv", "--translations", table, status=1)


def test_all_twelve_of_mvsos_languages_are_read(shared_data):
    anps = read_anps([shared_data / "mvso"])
    assert {language for language, _ in anps} == set(LANGUAGES)
    assert len(anps) == 15_608  # 22 of the 15,630 differ from another only in case


def test_a_cluster_takes_an_english_name_where_it_can():
    anps = [
        ("english", "old_home"),
        ("italian", "vecchia_casa"),
        ("french", "vieille_maison"),
        ("dutch", "kalme_zee"),
    ]
    vectors = np.array([[1, 0.2], [1, 0], [1, -0.1], [0, 1]])
    assert [member.group for member in approximate.cluster(anps, vectors, 0.2)] == ["old_home"] * 3 + [
        "kalme_zee"
    ]
    assert approximate.cluster(anps[:1], vectors[:1], 0.2) == [Member("old_home", *anps[0])]


def test_too_many_anps_are_refused_before_any_is_embedded(ontology, tmp_path, monkeypatch):
    monkeypatch.setattr(approximate, "MOST_ANPS", 7)
    assert "8 ANPs are too many" in command("cluster", ontology, tmp_path / "groups.csv", status=1)


@needs_extra
def test_embeddings_group_translations(ontology, tmp_path):
    command("cluster", ontology, tmp_path / "groups.csv")
    groups = groups_in(tmp_path / "groups.csv")
    assert groups["old_house"] == {"old_house", "vecchia_casa", "casa_vecchia", "老_房子", "старый_дом"}
    assert groups["mare_calmo"] == {"mare_calmo"}


@needs_extra
def test_english_ratings_carry_over_to_other_languages(monkeypatch):
    few_words = list(sentiment.frequencies("en"))[:1000]
    monkeypatch.setattr(sentiment, "frequencies", lambda code: few_words)
    scores = sentiment.estimate_lexicon(["felice", "tavolo", "morto"], "italian", EMBEDDINGS)
    assert scores["morto"] < -0.2 < scores["tavolo"] < 0.2 < scores["felice"]


@needs_extra
def test_a_folder_that_is_no_model_is_named(ontology, tmp_path):
    printed = command("cluster", ontology, tmp_path / "groups.csv", "--embeddings", ontology, status=1)
    assert f"{ontology}: cannot load" in printed


def test_the_page_shows_each_languages_own_photos_and_escapes_names(tmp_path):
    groups, manifest, page = tmp_path / "groups.csv", tmp_path / "it" / "manifest.csv", tmp_path / "page.html"
    rows = "old_house,english,<i>old_house\nold_house,italian,vecchia_casa\nold_house,italian,casa_antica\n"
    groups.write_text("group,language,anp\n" + rows)
    manifest.parent.mkdir()
    for number in range(4):
        Image.new("RGB", (8, 8)).save(manifest.parent / f"{number}.jpg")
    listed = ["", "gone.jpg", "0.jpg", "1.jpg", "2.jpg"]
    manifest.write_text(
        "anp,image\n" + "".join(f"vecchia_casa,{name}\n" for name in listed) + "casa_antica,3.jpg\n"
    )

    printed = command(
        "page", groups, "Vecchia Casa", page, "--photos", "italian", manifest, "--per-language", 2
    )

    assert "2 photos" in printed
    english, italian = page.read_text().split("<section>")[1:]
    assert "&lt;i&gt;old_house" in english and "(no photos)" in english
    assert italian.count('alt="vecchia_casa"') == italian.count('alt="casa_antica"') == 1
    assert "there is vecchia_casa" in command("page", groups, "vechia_casa", page, "--overwrite", status=1)
