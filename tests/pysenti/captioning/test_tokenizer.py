import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.captioning.lexicon.tokenizer import are_tokenized
from pysenti.scoring import tokenize


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("A man's dog isn't here, and cannot come.", "a man 's dog is n't here and can not come"),
        ('The dogs\' "toys" \u2014 don\u2019t touch...', "the dogs toys do n't touch"),
        ("a dog 's ball is n't red .", "a dog 's ball is n't red"),
        ("Mr. Smith on Main St. at 5 p.m.", "mr. smith on main st. at 5 p.m."),
        ("3.5 or 1,000 at 10:30, 5% of $5", "3.5 or 1,000 at 10:30 5 % of $ 5"),
        ("a black/white t-shirt, 2.5-inch - new", "a black/white t-shirt 2.5-inch new"),
        ("AT&T b&w rock'n'roll o'clock", "at&t b & w rock 'n' roll o'clock"),
        ("a (red) ball", "a -lrb- red -rrb- ball"),
        ("a <unk> café\r\nniño", "a <unk> café niño"),
        ("cat,dog dog.the bat., end!!", "cat dog dog.the bat. end !!"),
        ("a|||b", "a | | | b"),
        (" . ", ""),
    ],
)
def test_splits_as_stanfords_tokenizer_does(caption, words):
    assert tokenize(caption) == words.split()


@given(st.text() | st.text("ab1.,'|-/ <>\n"))
def test_no_word_is_empty_or_holds_a_separator_of_meteor(caption):
    assert all(word.split() == [word] and "||" not in word for word in tokenize(caption))


@pytest.mark.parametrize(
    ("odd_captions", "expected"),
    [
        ([], True),
        (["ready to bat."], True),
        (["ready to bat."] * 2, False),
        (["Ready"], False),
        (["a, b"], False),
    ],
)
def test_only_a_tokenizers_output_counts_as_tokenized(odd_captions, expected):
    assert are_tokenized(["a dog 's ball"] * 1000 + odd_captions) is expected


def test_agrees_with_stanfords_tokenizer_on_real_captions(meteor_jar, shared_data):
    from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

    flickr = (shared_data / "flickr8k" / "Flickr8k.token.txt").read_text().splitlines()
    coco = json.loads((shared_data / "coco-mini" / "captions_val2017.json").read_text())
    senticap = json.loads((shared_data / "senticap" / "senticap_dataset.json").read_text())
    captions = [
        *(line.split("\t")[1] for line in flickr),
        *(annotation["caption"] for annotation in coco["annotations"]),
        *(sentence["raw"] for image in senticap["images"] for sentence in image["sentences"]),
    ]
    jar = meteor_jar.parent.parent / "tokenizer" / STANFORD_CORENLP_3_4_1_JAR
    lines = subprocess.check_output(
        ["java", "-cp", jar, "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"],
        input="\n".join(" ".join(caption.split()) for caption in captions),
        encoding="utf-8",
    ).splitlines()
    expected = [[word for word in line.split() if word not in PUNCTUATIONS] for line in lines]
    assert len(expected) == len(captions) == 49_724
    assert [caption for caption, words in zip(captions, expected) if tokenize(caption) != words] == []
