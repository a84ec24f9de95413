import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti import PysentiError
from pysenti.detection.feelings import AnpValues, feelings, find_values
from pysenti.detection.names import LANGUAGES
from pysenti.detection.scores import EMOTIONS, read_emotions, read_sentiments


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("niño_feliz,1.5\ncasa_vieja,-0.25\n", "utf-8"),
        ("Niño_Feliz;1,5\r\n\r\ncasa_vieja;-0,25", "cp1252"),
        ("MVSO\nANP\tSentiment\nniño feliz\t1.5\ncasa vieja\t-0.25\n", "utf-16"),
        (unicodedata.normalize("NFD", "niño_feliz,1\ncasa_vieja,-0.25\nNIÑO_feliz,2\n"), "utf-8-sig"),
    ],
)
def test_sentiments_are_read_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "s.csv").write_bytes(text.encode(encoding))
    assert read_sentiments(tmp_path / "s.csv") == {"niño_feliz": 1.5, "casa_vieja": -0.25}


@pytest.mark.parametrize("cell", ["nan", "high", ""])
def test_a_value_that_is_no_number_is_named_with_its_line(tmp_path, cell):
    (tmp_path / "s.csv").write_text(f"old_house,1\nsad_dog,{cell}\n")
    with pytest.raises(PysentiError, match=r"s\.csv, line 2: .* is not a number"):
        read_sentiments(tmp_path / "s.csv")


def test_emotions_go_by_the_header(tmp_path):
    rows = [["ANP", *reversed(EMOTIONS)], ["old_house", *map(str, range(24))]]
    (tmp_path / "e.csv").write_text("\n".join(map(",".join, rows)))
    assert read_emotions(tmp_path / "e.csv")["old_house"].tolist() == list(range(23, -1, -1))


@given(st.lists(st.tuples(st.floats(0.001, 1), st.floats(-3, 3)), min_size=1, max_size=8), st.floats(0, 1))
def test_a_mean_lies_among_the_values_whatever_the_unknown_labels_score(known, unknown):
    scores, values = zip(*known)
    by_name = {f"anp_{index}": value for index, value in enumerate(values)}
    table = AnpValues.of(["no_value", *by_name], Path("s.csv"), by_name)
    (mean,) = table.mean(np.array([unknown, *scores]))
    assert min(values) - 1e-9 <= mean <= max(values) + 1e-9
    assert mean == pytest.approx(np.average(values, weights=scores))


def test_there_is_no_sentiment_where_the_known_labels_score_zero():
    table = AnpValues.of(["a_b", "c_d"], Path("s.csv"), {"a_b": 1.0})
    assert feelings([{"sentiment": table.mean(np.array([0.0, 1.0]))}]) == {"sentiment": None}


def test_the_real_files_are_read_in_all_twelve_languages(shared_data):
    for language in LANGUAGES:
        path = shared_data / "mvso" / "ANP_emotion_scores" / f"ANP_emotion_mapping_{language}.csv"
        emotions = read_emotions(path)
        assert path.read_text("utf-8").split("\n")[0].split(",")[1:] == list(EMOTIONS)
        assert (
            emotions.keys()
            == read_sentiments(shared_data / "mvso" / "mvso_sentiment" / f"{language}.csv").keys()
        )
        assert np.allclose(np.sum(list(emotions.values()), axis=1), 1)


def test_a_fifth_of_deepsentibanks_classes_have_values(shared_data):
    labels = json.loads((shared_data / "mvso" / "deepsentibank_classes.json").read_text())
    values = find_values(shared_data / "mvso", "english", labels)
    assert (len(labels), [len(table.classes) for table in values.values()]) == (2089, [423, 423])
