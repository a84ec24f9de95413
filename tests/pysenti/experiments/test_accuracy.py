import numpy as np

from pysenti.experiments.accuracy import best_classes, write_class_scores
from pysenti.experiments.label_lists import LabelledPhotos


def test_another_label_of_the_photo_is_wrong_but_no_confusion(tmp_path):
    dataset = LabelledPhotos(["a", "b", "c"], {"test": {"1": [0, 1], "2": [0], "3": [0], "unreadable": [2]}})
    best = dict(zip("123", best_classes(np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]]))))
    assert write_class_scores(tmp_path, dataset, "test", dataset.pairs("test"), best) == [("a", "c", 1)]
    rows = (tmp_path / "class_scores.csv").read_text().splitlines()
    assert rows[1:] == [f"a,3,{1 / 3},1.0", "b,1,1.0,1.0"]
