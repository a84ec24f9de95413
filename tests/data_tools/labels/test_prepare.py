import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from data_tools.labels import counting
from data_tools.labels.classes import paper_classes, photo_labels
from data_tools.labels.prepare import prepare_labels
from pysenti.base.errors import PysentiError
from pysenti.base.tables import csv_text, read_table
from tests.support import ROOT, run

TEXTS = ["so cute", "sad and cute", "sad, not cute", "cute, cute and scary"]
COMMENTS = [(f"my photo {number}.jpg", TEXTS[number % 4]) for number in range(100)]


def table(folder, rows, column="text"):
    (folder / "in.csv").write_text(csv_text([("image", column), *rows]))
    return folder / "in.csv"


def listed(out, split):
    return [tuple(line.rsplit(" ", 1)) for line in (out / f"{split}.txt").read_text().splitlines()]


def test_train_repeats_a_photo_and_the_others_take_single_labels(tmp_path):
    out = tmp_path / "out"
    done = run("pysenti-data", "labels", table(tmp_path, COMMENTS), out, "--classes", 2)
    assert (out / "classes.txt").read_text() == "cute\nsad\n"
    assert "| negation             |    25 |" in done.stdout
    assert "| cute  | 0.625 | 0.000 | 0.375 |     75 |" in (out / "table2.md").read_text()
    expected = {photo: [["0"], ["0", "1"], ["1"], ["0"]][TEXTS.index(text)] for photo, text in COMMENTS}
    train, val, test = (listed(out, split) for split in ("train", "val", "test"))
    assert len(dict(train)) == 80
    assert train == [(photo, label) for photo in dict(train) for label in expected[photo]]
    assert val and test and all(expected[photo] == [label] for photo, label in val + test)
    assert len(dict(train + val + test)) == 80 + len(val) + len(test)


def test_a_rerun_touches_nothing_and_labels_csv_gives_the_same_lists(tmp_path):
    out = tmp_path / "out"
    prepare_labels(table(tmp_path, COMMENTS), out, 3)
    before = {path: path.stat().st_mtime_ns for path in out.iterdir()}
    prepare_labels(tmp_path / "in.csv", out, 3)
    assert {path: path.stat().st_mtime_ns for path in out.iterdir()} == before
    run("pysenti-data", "labels", "--labels", out / "labels.csv", tmp_path / "again")
    assert listed(tmp_path / "again", "train") == listed(out, "train")


@given(st.dictionaries(st.sampled_from("abcdefgh"), st.integers(1, 4)))
def test_a_photo_gets_its_five_most_frequent_classes(terms):
    labels = photo_labels({"photo": terms}, "gfedcba").get("photo", [])
    ranked = sorted((times for term, times in terms.items() if term != "h"), reverse=True)
    assert [terms[label] for label in labels] == ranked[:5]


def test_many_processes_count_as_one_does(monkeypatch):
    alone = counting.count_comments(3 * COMMENTS)
    monkeypatch.setattr(counting, "BATCH", 7)
    together = counting.count_comments(3 * COMMENTS)
    assert together == alone
    assert list(together.by_photo) == list(alone.by_photo)
    assert alone.by_photo["my photo 3.jpg"] == {"cute": 6, "scary": 3}


def test_empty_classes_are_named_and_keep_their_numbers(tmp_path, capsys):
    prepare_labels(table(tmp_path, COMMENTS), tmp_path / "out", paper_classes())
    assert "Empty classes, with no training photo: 17 of 20 (angry, beautiful," in capsys.readouterr().err
    assert {label for _, label in listed(tmp_path / "out", "train")} == {"4", "11", "12"}


def test_photos_are_found_by_id_and_missing_ones_are_named(tmp_path, capsys):
    (tmp_path / "images/a").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(tmp_path / "images/a/1.png")
    rows = [("1", "cute"), ("a/1.png", "sad sad"), ("2", "scary")]
    prepare_labels(table(tmp_path, rows), tmp_path / "out", 20, images=tmp_path / "images")
    messages = capsys.readouterr().err
    assert "Missing photos, left out: 1 (2)" in messages
    assert "there are 2 classes, not 20" in messages
    assert (tmp_path / "out/labels.csv").read_text() == "image,label\na/1.png,sad\na/1.png,cute\n"
    assert "data:image/jpeg" in (tmp_path / "out/photos.html").read_text()


def test_own_labels_stay_text(tmp_path):
    rows = [("<i>.jpg", "=1|<b>"), ("b.jpg", "Good"), ("c.jpg", "GOOD")]
    prepare_labels(table(tmp_path, rows, "label"), tmp_path / "out", None, own_labels=True)
    out = tmp_path / "out"
    assert (out / "classes.txt").read_text() == "Good\n=1|<b>\n"
    assert ",'=1|<b>" in (out / "labels.csv").read_text()
    assert next(read_table(out / "labels.csv", {"label": []})) == (2, ["=1|<b>"])
    assert r"=1\|\<b\>" in (out / "table2.md").read_text()
    assert "<mark>=1|&lt;b&gt;</mark>" in (out / "photos.html").read_text()


@pytest.mark.parametrize(
    "rows, classes, with_images, message",
    [
        ([], 20, False, "no usable comment: there are none"),
        ([("a", "bonjour")], 20, False, "no usable comment: 1 read, and none has an English"),
        ([("a", "not cute")], 20, False, r"removed every term \(negation: 1\)"),
        ([("a", "cute")], 20, False, "only one class"),
        ([("a", "cute")], ("sad", "hot"), False, "no photo has a term of the classes"),
        ([("a\nb", "cute sad")], 20, False, "line break"),
        (COMMENTS, 20, True, "all 100 photos of .* are missing"),
    ],
)
def test_unusable_input_says_why_and_leaves_no_output(tmp_path, rows, classes, with_images, message):
    with pytest.raises(PysentiError, match=message):
        prepare_labels(
            table(tmp_path, rows), tmp_path / "out", classes, images=tmp_path if with_images else None
        )
    assert not (tmp_path / "out").exists()


def test_classes_come_from_a_file_or_are_refused(tmp_path):
    (tmp_path / "names").write_text("Sad\r\n\r\ncute\r\n")
    arguments = ["labels", table(tmp_path, COMMENTS), tmp_path / "out", "--classes"]
    run("pysenti-data", *arguments, tmp_path / "names")
    assert (tmp_path / "out/classes.txt").read_text() == "sad\ncute\n"
    assert "'paper' or a file" in run("pysenti-data", *arguments, "twenty", status=2).stderr


@pytest.mark.parametrize("name", ["flickr-comments.csv", "dpchallenge-comments.json"])
def test_real_comments(shared_data, tmp_path, name):
    prepare_labels(shared_data / "comments" / name, tmp_path, 20)
    classes = (tmp_path / "classes.txt").read_text().split()
    assert classes[0] == "beautiful"
    assert len(classes) == 20
    assert not {"good", "nice", "great", "subject", "like"} & set(classes)


def test_the_stand_in_has_training_photos_only(shared_data, tmp_path):
    run("python", ROOT / "scripts/flickr8k_stand_in.py", shared_data / "flickr8k", tmp_path / "c.csv")
    photos = {photo for _, (photo,) in read_table(tmp_path / "c.csv", {"image": []})}
    assert photos == set((shared_data / "flickr8k/Flickr_8k.trainImages.txt").read_text().split())
