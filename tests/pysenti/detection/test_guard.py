# ruff: noqa: RUF001
import pytest

from pysenti.detection import names, ontology
from pysenti.detection.guard import REASONS, left_out

# A label for each of the four reasons, in the order of REASONS; then, after the bar, harmless ones.
LABELS = {
    "english": "hot_girls fat_old_man sick_child black_woman | ugly_building hot_coffee chinese_food black_hair"
    " woman_in_black_dress chicken_breast catholic_church fat_cat dry_spices white_baby_shoes Essex_coast hot",
    "spanish": "mujeres_desnudas niño_gordo trastorno_bipolar hombre_negro | gato_negro café_caliente comida_china"
    " vestido_de_novia_blanco pueblo_blanco",
    "italian": "donna_nuda donna_grassa malattia_mentale ragazza_cinese | tetto_rosso brutto_tempo cibo_cinese",
    "french": "femme_sensuelle grosse_femme personnes_handicapées homme_noir | pieds_nus fromage_râpé gros_chat"
    " culte_catholique",
    "german": "nackte_Männer dicke_mädchen psychische_störung schwarzer_Mann | dickes_Eis großes_Kind heißer_Tee",
    "chinese": "性感_女郎 胖_女人 抑郁_症 黑_人 | 胖胖_貓 辣_菜 中国_菜 黑色的_汽车 大_波浪 白色的_人体模型",
    "arabic": "امرأة_عارية رجل_سمين طفل_مريض الرجل_الأسود | قهوة_ساخنة حصان_أسود طعام_صيني",
    "dutch": "grote_borsten dikke_vrouw zieke_kinderen zwarte_man | lelijke_eend lekker_eten dik_ijs",
    "persian": "زن_برهنه مرد_چاق کودک_بیمار مرد_مسلمان | چای_داغ گربه_سیاه غذای_چینی",
    "polish": "naga_kobieta gruby_mężczyzna chore_dziecko czarna_kobieta | gruby_pies czarna_kawa zły_pies",
    "russian": "Обнаженная_женщина толстый_мужчина больной_ребенок чёрный_парень | горячие_камни православный_храм",
    "turkish": "ÇIPLAK_kadın şişman_adam hasta_çocuk müslüman_kadınlar | deli_kedi türk_kahvesi siyah_araba",
}


@pytest.mark.parametrize("language", names.LANGUAGES)
def test_labels_about_people_are_left_out_and_the_same_words_about_things_stay(language):
    harmful, harmless = (part.split() for part in LABELS[language].split("|"))
    assert [left_out(label, language) for label in harmful] == list(REASONS.values())
    assert [label for label in harmless if left_out(label, language)] == []


def test_spelling_and_the_name_of_the_language_do_not_matter():
    assert all(map(left_out, ["Asian Woman", "asian-women", "the man is very FAT", "Muslim"]))
    assert left_out("nino gordo", "es") and left_out("garota sexy", "portuguese")


@pytest.mark.parametrize("language", ontology.LANGUAGES)
def test_our_own_pairs_pass(language):
    assert [pair.label for pair in ontology.pairs(language) if left_out(pair.label, language)] == []
