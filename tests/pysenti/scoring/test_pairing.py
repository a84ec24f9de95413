import json

import pytest

from pysenti.base.errors import PysentiError
from pysenti.scoring.pairing import read_pair

COCO = json.dumps(
    {
        "images": [{"id": 1, "file_name": "my dog.jpg"}, {"id": 2, "file_name": "cat.jpg"}],
        "annotations": [
            {"image_id": 1, "caption": "A dog."},
            {"image_id": 2, "caption": "A cat."},
            {"image_id": 1, "caption": "One dog."},
        ],
    }
)


@pytest.fixture
def read(tmp_path):
    def write_and_read(results, references=COCO, encoding="utf-8"):
        (tmp_path / "results").write_bytes(results.encode(encoding))
        (tmp_path / "references").write_bytes(references.encode(encoding))
        return read_pair(tmp_path / "results", tmp_path / "references")

    return write_and_read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "results",
    [
        '[{"image_id": 1, "caption": "niño, dog"}]',
        '[{"image_id": 1.0, "caption": "niño, dog"}]',
        '{"1": ["niño, dog"]}',
        '{"1": "niño, dog"}',
        '{"1": [{"caption": "niño, dog"}]}',
        '{"image": "photos/my dog.jpg", "caption": "niño, dog"}',
        '{"image": "bad.jpg", "error": "cut off"}\r\n\r\n{"image": "my dog.jpg", "caption": "niño, dog"}\r\n',
        'image,caption,term,error\nC:\\photos\\my dog.jpg,"niño, dog",,\nbad.jpg,,,cut off\n',
        "Image;Caption\n1;niño, dog\n",
    ],
)
def test_formats_of_results(read, results, encoding):
    assert read(results, encoding=encoding) == (
        {"1": "niño, dog"},
        {"1": ["A dog.", "One dog."], "2": ["A cat."]},
    )


@pytest.mark.parametrize(
    "references",
    [
        'dog.jpg#0\t" Rex runs .\ndog.jpg#1\tA dog , running\n\ncat.jpg#0\tA cat\n',
        'dog.jpg#0;""" Rex runs ."\ndog.jpg#1;A dog , running\ncat.jpg#0;A cat\n',
    ],
)
def test_flickrs_token_file_serves_as_references(read, references):
    assert read("image,caption\nphotos/dog.jpg,a dog\n", references) == (
        {"dog.jpg": "a dog"},
        {"dog.jpg": ['" Rex runs .', "A dog , running"], "cat.jpg": ["A cat"]},
    )


def test_says_what_is_left_out(read, capsys):
    read('{"image": "cat.jpg", "error": "cut off"}\n{"image": "my dog.jpg", "caption": "a dog"}')
    notes = capsys.readouterr().err
    assert "left out 1 without a caption: cat.jpg" in notes
    assert "1 of 2 photos" in notes


def test_accents_in_file_names_match_in_either_spelling(read):
    results, _ = read('{"x/nin\u0303o.jpg": "a boy"}', '{"niño.jpg": "A boy"}')
    assert results == {"niño.jpg": "a boy"}


def test_folders_tell_equal_file_names_apart(read):
    results, _ = read(
        '{"/x/b/1.jpg": "cat", "/x/a/1.jpg": "dog"}', '{"a/1.jpg": "A dog", "b/1.jpg": "A cat"}'
    )
    assert results == {"a/1.jpg": "dog", "b/1.jpg": "cat"}


@pytest.mark.parametrize(
    ("results", "references", "message"),
    [
        ('{"1": "a", "7": "b"}', COCO, "1 of 2 photos are not in .*: 7. The references have 1, 2"),
        ("image,caption\n1,a\n1,b", COCO, "more than one result for 1; keep one"),
        ('{"1": "a", "1": "b"}', COCO, "'1' comes more than once"),
        ('{"a/cat.jpg": "a", "b/cat.jpg": "b"}', COCO, "both results for '2'"),
        ('{"1.jpg": "a"}', '{"a/1.jpg": "a", "b/1.jpg": "b"}', "could be any of"),
        (COCO, '{"1": "a"}', "swapped"),
        ("", COCO, "results: the file is empty"),
        ("[]", COCO, "results: holds no captions"),
        ('{"1": "a"}', "{}", "references: holds no captions"),
        ('{"1": "a"}', '{"images": [{}]}', "neither COCO's"),
        ('{"1": null}', COCO, "'1' has no text"),
        ('["a dog"]', COCO, "does not name its photo"),
        ('{"image": "1", "caption": "a"}\n{"image": "2", "capt', COCO, "not valid JSON.*line 2"),
    ],
)
def test_bad_files(read, results, references, message):
    with pytest.raises(PysentiError, match=message):
        read(results, references)
