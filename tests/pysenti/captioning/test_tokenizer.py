import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pysenti.captioning.lexicon.tokenizer import are_tokenized, is_word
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


@pytest.mark.parametrize(
    ("caption", "words"),
    [
        ("काली बिल्ली सोती है।", "काली बिल्ली सोती है"),
        ("கருப்பு நாய், ஓடுகிறது.", "கருப்பு நாய் ஓடுகிறது"),
        ("สุนัขสีดำ วิ่ง", "สุนัขสีดำ วิ่ง"),
        ("كَلْبٌ، أَسْوَدُ؟", "كَلْبٌ أَسْوَدُ"),
        ("سگ می\u200cدود", "سگ می\u200cدود"),
        ("כֶּלֶב שָׁחֹר", "כֶּלֶב שָׁחֹר"),
        ("Ọ̀rẹ́ mi", "ọ̀rẹ́ mi"),
        ("黑狗\uff0c在跑。𠮷", "黑狗 在跑 𠮷"),
    ],
)
def test_words_of_every_script_stay_whole(caption, words):
    assert tokenize(caption) == unicodedata.normalize("NFC", words).split()
    assert all(map(is_word, tokenize(caption)))


@given(st.characters(categories=["Lo"]), st.text(st.characters(categories=["Mn", "Mc"]), max_size=3))
def test_no_mark_ends_a_word(letter, marks):
    assert len(tokenize(2 * (letter + marks))) == 1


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
