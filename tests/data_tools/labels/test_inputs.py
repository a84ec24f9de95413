import json

import pytest

from data_tools.labels.inputs import read_pairs
from pysenti.base.errors import PysentiError

PAIRS = [("1", "so cute"), ("1", "niño, don\u2019t"), ("2", "sad")]
RECORDS = [{"Photo_ID": int(image), "likes": 0.5, "comment": text} for image, text in PAIRS]


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "name, content",
    [
        ("c.csv", "photoId,comments\n" + "".join(f"{image},{text}\n" for image, text in PAIRS)),
        ("c.json", dumps(RECORDS)),
        ("c.json", dumps({"comments": RECORDS})),
        ("c.json", dumps({"1": [PAIRS[0][1], {"text": PAIRS[1][1]}], "2": "sad"})),
        ("c.jsonl", "\n\n".join(map(dumps, RECORDS))),
        ("c.jsonl", dumps({"image": "1", "comments": [PAIRS[0][1], PAIRS[1][1]]}) + "\n" + dumps(RECORDS[2])),
    ],
)
def test_every_format_gives_the_same_pairs(tmp_path, name, content, encoding):
    (tmp_path / name).write_text(content, encoding)
    assert list(read_pairs(tmp_path / name, "text")) == PAIRS


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("c.csv", "image,text\n,cute\n", "line 2: the row names no photo"),
        ("c.json", "", "not valid JSON"),
        ("c.json", dumps(RECORDS)[:-5], "not valid JSON"),
        ("c.json", "\n".join(map(dumps, RECORDS)), r"name JSON Lines \*.jsonl"),
        ("c.json", '["cute"]', "entry 1: the text 'cute' has no 'image'"),
        ("c.jsonl", '{"image": "a", "text": ""}\n{"image": "a", "words": ""}', "line 2: no key 'text'"),
        ("c.jsonl", '{"image": null, "text": "cute"}', "line 1: the text 'cute' has no 'image'"),
        ("c.jsonl", '{"image": ', "line 1: not valid JSON"),
    ],
)
def test_bad_input_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(PysentiError, match=message):
        list(read_pairs(tmp_path / name, "text"))
