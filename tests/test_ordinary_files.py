"""Files as people save them, which a reader once misread or refused."""

import gzip
import json
import os
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

from data_tools.labelled_list import read_labelled_list
from data_tools.labels.counting import count_labels
from data_tools.pools.inputs import read_hits
from pysenti.base.class_lists import read_classes
from pysenti.base.errors import PysentiError
from pysenti.base.text_files import MAX_LABELS, MAX_LINE, read_labels, read_list
from pysenti.captioning.bigrams import Bigrams
from pysenti.captioning.caption_files import read_captions
from pysenti.detection.released import find_released
from pysenti.detection.scores import read_sentiments
from pysenti.experiments.label_lists import LabelledPhotos
from pysenti.experiments.polarity.ratings import read_ratings
from pysenti.photos.finding import photo_paths
from pysenti.scoring.pairing import captions_by_photo
from tests.support import invoke

PHOTOS = ["a.jpg", "sub/niño 2.jpg"]
APART = unicodedata.normalize("NFD", "niño")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sub").mkdir()
    for name in PHOTOS:
        Path(name).touch()


def saved(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.txt", "My photos\n\n# of 2016\na.jpg\n,,\nsub/niño 2.jpg\n"),
        ("l.txt", "Image\na.jpg\nsub/niño 2.jpg\n"),
        ("l.txt", "id\tFile name\n1\ta.jpg\n2\tsub/niño 2.jpg\n"),
        ("l.txt", 'a.jpg,0\n"sub/niño 2.jpg";happy\n'),
        ("l.txt", f"a.jpg\r\nsub\\{APART} 2.jpg\r\n"),
        ("l.csv", "a.jpg,0,x\nsub/niño 2.jpg,1,y\n"),
        ("l.csv", "```csv\nimage\na.jpg\nsub/niño 2.jpg\n```\n"),
    ],
)
def test_photo_lists(name, text):
    assert photo_paths([saved(name, text, "utf-16")]) == PHOTOS


def test_a_first_line_is_a_title_only_if_it_names_no_file(capsys):
    saved("scan", "")
    assert photo_paths([saved("l.txt", "gone\nscan\na.jpg\n")]) == ["scan", "a.jpg"]
    assert "l.txt, line 1: 'gone' is taken as a heading" in capsys.readouterr().err
    assert read_labelled_list(saved("l.txt", "scan 1\na.jpg 0\n")) == [("./scan", 1), ("./a.jpg", 0)]


@pytest.mark.parametrize("title", ["Photos of 2024\n", "My photos\nby Ann\nin May\n\n", ";;\n"])
def test_a_labelled_list_below_a_title(title):
    pairs = read_labelled_list(saved("l.txt", f"{title}a.jpg 0\n,\nsub/niño 2.jpg 1\n"))
    assert pairs == [("./a.jpg", 0), ("./sub/niño 2.jpg", 1)]


def test_a_labelled_list_from_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, b"/a.jpg 3\n")
    os.close(writing)
    assert read_labelled_list(Path(f"/dev/fd/{reading}")) == [("/a.jpg", 3)]
    os.close(reading)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", '[\n"old, grey",\n"niño",\n"label"\n]'),
        ("c.txt", "Class\nold, grey\nniño\nlabel\n"),
        ("c.txt", f"# mine\nold,  grey\n{APART}\n\nlabel\n"),
        ("c.csv", 'My classes,\n,\nid,Class name\n0,"old, grey"\n1,niño\n2,label\n'),
        ("c.csv", 'sep=;\n"old, grey";\nniño;\n;\n"label";\n'),
    ],
)
def test_class_lists(name, text):
    assert read_classes(saved(name, text)) == ("old, grey", "niño", "label")


def test_a_first_row_with_figures_is_no_title():
    rows = "Old Grey House,5E-01\n\nniño,1.25E+00\nsky,-7.5\n"
    assert read_classes(saved("c.csv", rows)) == ("Old Grey House", "niño", "sky")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.txt", "My styles\n\nhazy\nnoir\n", "line 1: 'My styles' could be a title or the first class"),
        ("c.csv", "0,hazy\n1,noir\n", "line 1: several cells, and no header"),
    ],
)
def test_an_unclear_class_list_is_refused(name, text, message):
    with pytest.raises(PysentiError, match=f"{name}, {message}"):
        read_classes(saved(name, text))


def test_two_spellings_of_an_accent_are_one_label():
    assert count_labels([("a", APART), ("a", "niño")], Path()).by_photo == {"a": {"niño": 2}}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ('Flickr8k\n\na.jpg#0\t"Stop\nb.jpg#0\tA sign"\n', '"Stop'),
        ('Mine\nIMAGE_NAME| Comment_Number| Comment\na.jpg| 0| "Stop\nb.jpg| 0| A sign"\n', '"Stop'),
        ('a.jpg,Runner #5 wins\nb.jpg,A sign"\n', "Runner #5 wins"),
    ],
)
def test_captions(text, first):
    captions = read_captions(saved("captions.txt", text), None)
    assert [(caption.image, caption.text) for caption in captions] == [("a.jpg", first), ("b.jpg", 'A sign"')]


@pytest.mark.parametrize("header", ["", "Photo,Text\n"])
def test_captions_to_score(header):
    captions, _ = captions_by_photo(saved("r.csv", f"{header}a.jpg,A dog, running\n"))
    assert captions == {"a.jpg": ["A dog, running"]}


@pytest.mark.parametrize(
    "text", ["http://photos.test/a.jpg,old_house\n", "Mine\npair;link\nOld House;http://photos.test/a.jpg\n"]
)
def test_pools_take_the_url_lists_that_download_takes(text):
    assert read_hits(saved("urls.csv", text), None, None, None).text == {
        "old_house": [os.path.abspath("a.jpg")]
    }


@pytest.mark.parametrize("text", [f"sad {APART}\t1234\n", "Count;Noun;Term;Note\n1.234;niño;sad;checked\n"])
def test_bigram_counts(text):
    vocabulary = SimpleNamespace(terms={"sad"}, indices={"niño": 2})
    assert Bigrams.read(saved("counts", text), vocabulary).counts == {("sad", "niño"): 1234}


def test_a_first_row_that_is_left_out_is_named(capsys):
    assert read_sentiments(saved("s.csv", "sunset;4\nold_house;\N{MINUS SIGN}1,5\n")) == {"old_house": -1.5}
    assert "s.csv, line 1: 'sunset;4' is taken as a heading" in capsys.readouterr().err


@pytest.mark.parametrize("header", ["", "Image path;Valence\n"])
def test_ratings(header):
    (rating,) = read_ratings(saved("r.csv", f"{header}a.jpg;3,5\n"), Path())
    assert (rating.path, rating.valence) == (os.path.abspath("a.jpg"), 3.5)


@pytest.mark.parametrize("name", ["Flickr_Style.CSV", "flickr_style.tsv"])
def test_flickr_style_after_a_spreadsheet(name):
    saved("style_names.txt", "Style\nHazy\nNoir\n")
    saved(name, "image_url\tlabel\t_split\nhttp://photos.test/a.jpg\t1.0\ttrain\n")
    invoke("pysenti-data", "style", ".", "out")
    assert read_list(Path("out/classes.txt")) == ["Hazy", "Noir"]
    assert read_list(Path("out/train.txt")) == [f"{os.path.abspath('a.jpg')} 1"]


def test_edited_training_lists():
    saved("classes.txt", "label\nclass\n")
    for split in ("train", "val", "test"):
        saved(f"{split}.txt", "/a b.jpg\t1\n,\n/c.jpg  0.0 \n")
    data = LabelledPhotos.read(Path())
    assert (data.classes, data.pairs("test")) == (["label", "class"], [("/a b.jpg", 1), ("/c.jpg", 0)])
    saved("val.txt", "/a.jpg ²\n")
    with pytest.raises(PysentiError, match=r"val\.txt, line 1: /a\.jpg has the label"):
        LabelledPhotos.read(Path())


@pytest.mark.parametrize("read", [read_labels, read_classes])
def test_labels_a_file(read):
    names = "".join(f"{number}\n" for number in range(MAX_LABELS))
    assert len(read(saved("labels.txt", names))) == MAX_LABELS
    with pytest.raises(PysentiError, match=r"labels\.txt: more than 100,000 labels"):
        read(saved("labels.txt", f"{names}one more\nnever read\0\n"))


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a"] * (MAX_LABELS + 1), "more than"), (["a" * 10**7], "too large")],
    ids=["many", "long"],
)
def test_labels_in_json(names, message):
    saved("test.prototxt", "")
    saved("classes.json", json.dumps(names))
    with pytest.raises(PysentiError, match=rf"classes\.json: .*{message}"):
        find_released(Path())[0].labels()


def test_nothing_is_read_past_a_line_that_is_too_long():
    Path("list.gz").write_bytes(gzip.compress(b"a" * 3 * MAX_LINE)[:-9])
    with pytest.raises(PysentiError, match="line 1: longer than 1,000,000 characters"):
        read_list(Path("list.gz"))
