"""Text that was once misread with no error: each case gives the clean file's result, or names the line."""

import json
import os
from pathlib import Path

import pytest

from data_tools.captions.prepare import build_vocabulary
from data_tools.labels.inputs import read_pairs
from data_tools.labels.tokens import Tokeniser
from data_tools.ontology.clauses import clauses_of
from data_tools.ontology.keywords import EmotionSpotter
from data_tools.ontology.metadata import Photo, read_photos
from data_tools.pools.inputs import read_hits
from data_tools.web.url_lists import read_url_list
from pysenti.base.class_lists import read_class_names, read_classes, without_title
from pysenti.base.errors import PysentiError
from pysenti.base.text_files import read_text
from pysenti.captioning.caption_files import read_captions, read_sentences, sentences_of
from pysenti.photos.lists import labelled_photos
from pysenti.photos.names import PhotoFinder, locate
from tests.support import invoke

HINDI = "काली बिल्ली सोती"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, content, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
    return Path(name)


def scores(results, references):
    files = saved("results.json", results), saved("references.json", references)
    return json.loads(invoke("pysenti", "score", *files, "--json", "--no-meteor").splitlines()[-1])


def captions(name, text):
    return [caption[:2] for caption in read_captions(saved(name, text))]


def test_hindi_captions_that_share_no_word_score_nothing():
    found = scores(
        {"1": f"{HINDI}।", "2": "लड़की पानी पीती"}, {"1": ["भूरा कुत्ता खेलता।"], "2": ["आदमी गाड़ी चलाता"]}
    )
    assert [found[name] for name in ("bleu1", "rouge_l", "cider")] == pytest.approx([0, 0, 0])


def test_a_hindi_vocabulary_has_whole_words():
    caption = f"{HINDI} कुत्ता दौड़ता है"  # these three end in a vowel's mark
    assert set(build_vocabulary([caption, caption]).words[2:]) == set(caption.split())


def test_comments_and_titles_keep_words_whole():
    assert Tokeniser(())(f"{HINDI}, cute\u2764\ufe0f") == [*HINDI.split(), ",", "cute"]
    assert clauses_of(f"{HINDI}, old\u2764\ufe0fhouse") == [HINDI, "old", "house"]
    spot = EmotionSpotter(["खुशी", "डर"], spaced=True)
    assert spot(Photo("1", "ann", "खुशी और डरावना", "", ())) == 0b01


@pytest.mark.parametrize("closing", ['"', ""])
def test_a_stray_quote_in_a_tsv_is_text(closing):
    texts = ['"sunset over the bay', "a cat", f"a pizza of 12{closing}", "a bird"]
    rows = [(f"http://photos.test/{number}.jpg", [text]) for number, text in enumerate(texts)]
    path = saved("urls.tsv", "caption\turl\n" + "".join(f"{text}\t{url}\n" for url, (text,) in rows))
    assert list(read_url_list(path).rows()) == rows


@pytest.mark.parametrize("separator", ",\t")
def test_a_quoted_cell_may_still_span_lines(separator):
    text = f'image{separator}comment\na.jpg{separator}"Nice shot\nwell done, Ann"\nb.jpg{separator}Cute\n'
    assert list(read_pairs(saved("c.csv", text), "text")) == [
        ("a.jpg", "Nice shot\nwell done, Ann"),
        ("b.jpg", "Cute"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('image,caption\na.jpg,"A bay\nb.jpg,A cat\nc.jpg,A pizza of 12"\n', "line 2: .* rows up to line 4"),
        (
            "image,caption,notes\np0.jpg,A dog, running on the sand,\np1.jpg,A cat,checked\n",
            "line 2: 4 cells",
        ),
        ("image,caption,notes\np0.jpg,A dog,running,\np1.jpg,A cat,\n", "line 2: 4 cells"),
        ("image,caption,notes\np0.jpg,A dog, running\n", "line 2: the text 'A dog' seems to go on"),
        ("a.jpg,A dog runs,en\nb.jpg,A cat sits,en\n", "line 1: every row has 3 cells"),
        ("a.jpg#0\tA dog\nb.jpg#0\tA cat\tsits\n", "line 2: several cells"),
        ("a.jpg#0\ten\tA dog\n", "line 1: several cells"),
    ],
)
def test_unclear_captions_are_refused(text, message):
    with pytest.raises(PysentiError, match=f"c.csv, {message}"):
        captions("c.csv", text)


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg#0\tA dog, running\ten\nb.jpg#0\tA cat, asleep\ten\n",
        "a.jpg| 0| A dog, running| 5\nb.jpg| 0| A cat, asleep| 4\n",
        "a.jpg\tA dog, running\ten\nb.jpg\tA cat, asleep\ten\n",
        "image,caption\na.jpg,A dog, running\nb.jpg,A cat, asleep\nTotal,2\n",
        'image,caption,notes\na.jpg,"A dog, running",x,\nb.jpg,"A cat, asleep",y,\n',
    ],
)
def test_nothing_joins_a_caption(text):
    assert captions("c.txt", text) == [("a.jpg", "A dog, running"), ("b.jpg", "A cat, asleep")]


@pytest.mark.parametrize("title", ["Style names", "In use:", "My own choice", "Photo styles\nby Ann\n"])
def test_a_title_never_shifts_a_class_list(title):
    with pytest.raises(PysentiError, match=r"c\.txt, line 1: .* could be a title or the first class"):
        read_classes(saved("c.txt", f"{title}\nHazy\nNoir\nMacro\n"))
    assert read_classes(saved("c.txt", f"class\n{title}\nHazy\n"))[0] == title.splitlines()[0]


@pytest.mark.parametrize("names", [["Long Exposure", "Noir", "HDR"], ["old house", "Total", "dog"]])
def test_ordinary_classes_are_not_titles_or_totals(names):
    assert list(read_classes(saved("c.txt", "\n".join(names)))) == names


def test_a_net_tells_a_title_from_a_label(capsys):
    labels = ["My labels", "old_house", "happy_dog"]
    assert without_title(labels, 3, Path("l.txt")) == labels
    assert without_title([*labels, "Total: 2"], 2, Path("l.txt")) == labels[1:]
    assert "'My labels' is taken as a heading" in capsys.readouterr().err
    assert len(without_title(["cat", "dog", "cow"], 2, Path("l.txt"))) == 3  # for the caller to refuse


@pytest.mark.parametrize(
    "text",
    ["hazy\nnoir\nTotal\n", "class,photos\nhazy,30\nnoir,20\nTotal,50\n", "hazy,3\nnoir,-1.5\ntotal,50\n"],
)
def test_a_total_is_no_class(text, capsys):
    assert read_class_names(saved("c.csv", text)) == ["hazy", "noir"]
    assert "is taken as a total" in capsys.readouterr().err


def test_a_total_is_no_label_and_no_anp():
    saved("a.jpg", "")
    assert list(read_pairs(saved("l.csv", "image,label\na.jpg,hazy\nTotal,1\n"), "label")) == [
        ("a.jpg", "hazy")
    ]
    manifest = saved("m.csv", "anp,image\nold_house,a.jpg\nGrand Total,1\n")
    assert list(read_hits(manifest, None, None, None).text) == ["old_house"]


@pytest.mark.parametrize(
    ("anp", "encoding"),
    [
        ("老_房子", "gbk"),
        ("старый_дом", "cp1251"),
        ("παλιό_σπίτι", "cp1253"),
        ("بيت_قديم", "cp1256"),
        ("古い_いえ", "shift_jis"),
        ("오래된_집", "euc_kr"),
        ("可愛_小狗狗", "big5"),
    ],
)
def test_other_scripts_need_their_encoding(anp, encoding):
    saved("a.jpg", "")
    manifest = saved("m.csv", f"anp,image\nold_house,a.jpg\n{anp},a.jpg\n", encoding)
    with pytest.raises(PysentiError, match=r"m\.csv, line 3: .*--encoding"):
        read_hits(manifest, None, None, None)
    assert anp in read_hits(manifest, None, None, encoding).text


@pytest.mark.parametrize(
    "text",
    ["ação", "päättää", "été", "Größe", "¡¡¡Olé!!!", "«à côté»", "“É…”", "þýðing", "½ £5 20°", "créée"],
)
def test_western_text_needs_none(text):
    assert read_text(saved("t.txt", text, "cp1252")) == text


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le"])
def test_the_option_serves_each_file_that_needs_it_for_one_command(encoding):
    text = "image,caption\na.jpg,старый дом\nb.jpg,ночь\n"
    command = ["score", saved("r.csv", text), saved("g.csv", text, encoding), "--no-meteor", "--json"]
    assert json.loads(invoke("pysenti", *command, "--encoding", encoding))["rouge_l"] == pytest.approx(1)
    assert "--encoding" in invoke("pysenti", *command, status=1)


def test_karpathys_json_serves_as_references():
    images = [
        {"filename": "a.jpg", "split": "test", "sentences": [{"raw": "A dog runs.", "tokens": []}]},
        {"filename": "b.jpg", "cocoid": 7, "sentences": [{"raw": "A cat sleeps."}]},
    ]
    for second in ("b.jpg", "7"):
        found = scores({"a.jpg": "a dog runs", second: "a cat sleeps"}, {"images": images})
        assert found["bleu3"] == pytest.approx(1)


def test_a_result_is_not_paired_with_a_photo_of_another_folder():
    files = saved("r.json", {"2024/IMG_1.jpg": "a dog"}), saved("g.json", {"2023/IMG_1.jpg": ["a dog"]})
    assert "not in g.json: 2024/IMG_1.jpg" in invoke("pysenti", "score", *files, "--no-meteor", status=1)


def test_different_photos_of_one_name_and_size_are_ambiguous():
    saved("cam1/f0.bmp", "one")
    saved("cam2/f0.bmp", "two")
    saved("c.csv", "image,caption\nf0.bmp,a dog and a dog\n")
    assert "give more of its path" in invoke("pysenti-data", "captions", "custom", "c.csv", "out", status=1)
    saved("cam2/f0.bmp", "one")
    saved("cam3/f0.bmp", "one")
    assert PhotoFinder(Path()).find("f0.bmp") == os.path.abspath("cam1/f0.bmp")


@pytest.mark.parametrize(
    ("name", "listed"), [("a b.jpg", "a\xa0b.jpg"), (os.fsdecode(b"caf\xe9.jpg"), r"caf\xe9.jpg")]
)
def test_a_name_as_pages_and_results_spell_it(name, listed):
    saved(name, "")
    assert locate(listed, "") == name


def test_numbers_as_other_programs_save_them():
    assert list(labelled_photos(saved("l.txt", "a.jpg 1.200000e+01\n"), "")) == [("a.jpg", 12)]
    (photo,) = read_photos(saved("m.csv", 'id,owner,title\n"1,200",ann,Rain\n'))
    assert photo.id == "1200"


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("# mine\n[Photo] A dog, no#1 fan\n\nA cat\n", [("[Photo] A dog, no#1 fan",), ("A cat",)]),
        ("id,sentence\n1,A dog, running\n", [("A dog, running",)]),
        ("a.jpg#0\tA dog\nb.jpg#0\tA cat\na.jpg#1\tA pup\n", [("A dog", "A pup"), ("A cat",)]),
        ({"annotations": [{"image_id": 1, "caption": "A dog"}] * 2}, [("A dog", "A dog")]),
    ],
)
def test_sentences_without_photos(text, groups):
    assert read_sentences(saved("text", text)) == groups


def test_each_photo_gets_its_own_sentence():
    photos = ["2023/1.jpg", "2024/1.jpg", "2024/2.jpg"]
    table = saved("s.csv", "image,caption\n2024/1.jpg,A dog\n2.jpg,A cat\n")
    assert sentences_of(photos, table) == [None, "A dog", "A cat"]
    with pytest.raises(PysentiError, match="could be any of"):
        sentences_of(photos, saved("s.csv", "image,caption\n1.jpg,A dog\n"))
    with pytest.raises(PysentiError, match="more than one sentence for 2"):
        sentences_of(photos, saved("s.csv", "image,caption\n2.jpg,A dog\n2.jpg,A cat\n"))


def test_a_table_of_splits_is_not_read_as_captions(tmp_path):
    (tmp_path / "splits.csv").write_text("image,split\na.jpg,train\nb.jpg,test\n")
    with pytest.raises(PysentiError, match="line 1: the header 'image,split' has no column caption"):
        list(read_captions(tmp_path / "splits.csv"))
