"""Captions to words, as the COCO evaluation splits them: Penn Treebank rules, lower case, no punctuation."""

from __future__ import annotations

import unicodedata
from functools import lru_cache
from itertools import islice
from typing import Sequence

import regex

ABBREVIATIONS = """
    mr mrs ms dr prof sen rep gov gen lt col sgt cpl capt maj adm pres rev hon jr sr bros esq
    st ste mt ft ave blvd rd sq bldg dept univ assn inc co corp ltd etc vs al est ext tel
    jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thurs fri calif fla
""".split()  # noqa: SIM905
RESPELLED = {
    **dict(zip("()[]{}", ["-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"])),
    "€": "$",
    "£": "#",
    "¢": "cents",
    "½": "1/2",
    "¼": "1/4",
    "¾": "3/4",
}
PLAIN_SPELLINGS = {"&amp;": "&", "&quot;": '"', "&apos;": "'", "\u2019": "'", "\u00ad": "", "\ufe0f": ""}
TWO_WORDS = {"cannot", "gonna", "wanna", "gotta", "lemme", "gimme"}  # each splits after its third letter

_LETTER = r"\p{L}"
# Many scripts write vowels as combining marks, and some put invisible joiners inside words.
_ALNUM = r"(?:(?![¼½¾])[\p{L}\p{N}]|(?<=\w)(?:\p{M}|[\u200c\u200d](?=\w)))"
_PART = rf"(?:[dlo]'(?={_ALNUM}{{2}}))?{_ALNUM}+"
_WORD = rf"{_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)*"
# The longest match at each position wins. What a rule's `rest` group matches counts
# towards that length, and is then read again as the next token.
RULES = [
    regex.compile(pattern, regex.IGNORECASE)
    for pattern in (
        r"[a-z]*[a-mo-z](?P<rest>n't)",
        rf"n't|'n'|'(?:s|m|d|re|ve|ll|em|til|till|cause|n|[2-9]0s)(?!{_LETTER})",
        rf"'t(?P<rest>is|was)\b|ma'am|ol'|y'(?={_LETTER}{{2}})",
        _WORD,
        rf"(?:{_WORD}|\d+)\.(?=[,;:])",
        rf"{_PART}(?:[-_]{_PART})*",  # t-shirt, o'clock
        r"[a-z\d][a-z\d.,]*(?:-[a-z\d]+)+",  # 2.5-inch
        r"[a-z\d]+(?:-[a-z]+){0,2}(?:/[a-z\d]+(?:-[a-z]+){0,2}){1,2}",  # black/white
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        rf"(?:[a-z]\.)+|(?:{'|'.join(ABBREVIATIONS)})\.",
        r"(?-i:[A-Z]+(?:[&+][A-Z]+)+)",  # AT&T
        r"https?://[^\"<>|()]*[^\"<>|().!?,-]|\w[\w.+-]*@[\w-]+(?:\.[\w-]+)*",
        r"#[a-z]+|@[a-z_]\w*|</?[a-z][\w.:-]*>|-[lr][rsc]b-",
        r"[?!]+|\.{3,}|-+|\*+|_+|#+",
        r".",
    )
]
# The evaluation means to drop brackets too, but looks for their names in capitals, so they stay.
PUNCTUATION = regex.compile(
    r"[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{C}\p{M}`¿¡\u2013\u2014\u2026]|\.+|-+|[^\w -\uffff]"
)
WORD_END = regex.compile(r"[\p{L}\p{N}\p{M}]")
LONGEST_CHUNK = 200  # the rules take quadratic time, and no word is this long


def tokenize(caption: str) -> list[str]:
    return [word for chunk in caption.split() for word in _split_chunk(chunk)]


def is_word(token: str) -> bool:
    """Not a sign or a bracket."""
    return token[-1].isalnum() or bool(WORD_END.match(token[-1]))


def are_tokenized(captions: Sequence[str]) -> bool:
    """Whether the captions are a tokeniser's output, which a second pass would change.

    The rules keep the full stop of "bat.," and drop that of "bat.", so such output has the odd full stop
    left on a word. Anything else to change, or more than one such caption in a thousand, means raw text.
    """
    allowed = len(captions) // 1000
    changed = list(islice((text for text in captions if tokenize(text) != text.split()), allowed + 1))
    return len(changed) <= allowed and all(
        [word.rstrip(".") for word in tokenize(text)] == [word.rstrip(".") for word in text.split()]
        for text in changed
    )


@lru_cache(maxsize=1 << 17)
def _split_chunk(chunk: str) -> tuple[str, ...]:
    """The words in a run of characters without white space."""
    if chunk.isascii() and chunk.isalpha() and len(chunk) <= LONGEST_CHUNK and chunk.lower() not in TWO_WORDS:
        return (chunk.lower(),)
    for spelling, plain in PLAIN_SPELLINGS.items():
        chunk = chunk.replace(spelling, plain)
    chunk = unicodedata.normalize("NFC", chunk)
    words: list[str] = []
    position = 0
    while position < len(chunk):
        matches = (rule.match(chunk, position, position + LONGEST_CHUNK) for rule in RULES)
        longest = max(filter(None, matches), key=lambda match: match.end())
        end = longest.start("rest") if longest.lastgroup else longest.end()
        word, position = chunk[position:end].lower(), end
        if word in TWO_WORDS:
            words += [word[:3], word[3:]]
        elif not PUNCTUATION.fullmatch(word):
            words.append(RESPELLED.get(word, word))
    return tuple(words)
