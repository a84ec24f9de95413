import numpy as np
import pytest

from pysenti.base.errors import PysentiError
from pysenti.base.files import cache_folder
from pysenti.detection import ontology
from pysenti.detection.names import anp_name
from pysenti.detection.ontology import LANGUAGES, Pair, embed_words, in_english, pairs

# Agreement, word order, apocope, the French form before a vowel, and a sense that depends on the noun.
TRANSLATIONS = """
old_house casa_antigua vecchia_casa vieille_maison altes_Haus 古旧的_房子
old_men hombres_mayores uomini_anziani hommes_âgés alte_Männer 年老的_男士们
old_tree árbol_viejo vecchio_albero vieil_arbre alter_Baum 老_树
old_tools herramientas_viejas vecchi_attrezzi vieux_outils alte_Werkzeuge 旧_工具
large_city gran_ciudad grande_città grande_ville große_Stadt 大_城市
white_clouds nubes_blancas nuvole_bianche nuages_blancs weiße_Wolken 白色的_云朵
happy_children niños_felices bambini_felici enfants_heureux glückliche_Kinder 快乐的_孩子们
dark_forest bosque_oscuro bosco_buio forêt_sombre dunkler_Wald 昏暗的_森林
dark_chocolate chocolate_negro cioccolato_fondente chocolat_noir dunkle_Schokolade 黑_巧克力
red_wine vino_tinto vino_rosso vin_rouge roter_Wein 红_葡萄酒
pink_rose rosa_rosada rosa_rosa rose_rose rosa_Rose 粉红色的_玫瑰
homemade_cookies galletas_caseras biscotti_fatti_in_casa biscuits_faits_maison hausgemachte_Kekse 自制_饼干
outdoor_party fiesta_al_aire_libre festa_all'aperto fête_en_plein_air Party_im_Freien 户外_派对
tropical_fruit fruta_tropical frutta_tropicale fruits_tropicaux tropisches_Obst 热带_水果
"""


def test_translations_agree_and_lie_in_the_same_order():
    rows = {tuple(pair.label for pair in same) for same in zip(*(pairs(language) for language in LANGUAGES))}
    assert {tuple(line.split()) for line in TRANSLATIONS.strip().splitlines()} - rows == set()
    assert Pair("altes_Haus", "altes", "Haus") in pairs("de")
    assert Pair("微笑的_男人", "微笑", "男人") in pairs("zh")


@pytest.mark.parametrize("language", LANGUAGES)
def test_labels_and_nouns_are_distinct(language):
    labels = [pair.label for pair in pairs(language)]
    assert len(set(map(anp_name, labels))) == len(pairs()) >= 4000
    assert len({pair.noun for pair in pairs(language)}) == len(ontology.nouns()) >= 1200
    assert not set("<>=*/ ,") & set("".join(labels))


def test_every_adjective_has_a_feeling_and_every_exception_a_pair():
    used = {
        (adjective, name)
        for noun in ontology.nouns()
        for adjective in noun.adjectives
        for name in (anp_name(noun.word), f"@{noun.category}")
    }
    rows = ontology.word_table("translated_adjectives")
    assert {(row["word"], name) for row in rows for name in row["with"].split()} <= used
    assert {adjective.word for adjective in ontology.adjectives()} == {adjective for adjective, _ in used}


def test_a_language_without_pairs_is_named():
    with pytest.raises(PysentiError, match="no pairs in dutch"):
        pairs("dutch")


@pytest.mark.parametrize(
    ("label", "language", "english"),
    [
        ("Cioccolato fondente", "italian", "dark chocolate"),
        ("souris_noire", "french", "black computer mouse"),
        ("perro azul", "spanish", "blue dog"),
        ("vieja carta", "spanish", "old written letter"),
        ("blauer hund", "german", "blue dog"),
        ("可爱_大象", "chinese", "cute elephant"),
        ("playa", "spanish", "beach"),
        ("amor eterno", "spanish", None),
        ("oud huis", "dutch", None),
    ],
)
def test_our_lists_translate_what_they_cover(label, language, english):
    assert in_english(label, language) == english


def test_a_label_in_any_language_lies_nearest_to_its_english(clip):
    if not (cache_folder() / "multilingual").exists():
        pytest.skip("the multilingual model is not cached; a bank from Dutch labels fetches it")
    english = embed_words(["old house", "black cat", "stormy sea"])
    for language, labels in {
        "spanish": ["caserón viejo", "gato negro", "mar tormentoso"],
        "russian": ["старый дом", "чёрная кошка", "бурное море"],
    }.items():
        rows = embed_words(labels, language)
        assert rows.dtype == np.float32 and np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
        assert (rows @ english.T).argmax(axis=1).tolist() == [0, 1, 2]
