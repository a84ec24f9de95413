import json

import pytest

from data_tools.captions.prepare import build_vocabulary, prepare_dataset
from pysenti.base.errors import PysentiError
from pysenti.captioning.dataset import load_dataset
from tests.support import run

NAMES = [f"{number}.jpg" for number in range(10)]
TEXT = '" A happy dog , running'


def lines(template, header=""):
    return header + "".join(template.format(name) + "\n" for name in NAMES)


def coco(numbers):
    images = [{"id": number, "file_name": NAMES[number]} for number in numbers]
    return json.dumps({"images": images, "annotations": [{"image_id": n, "caption": TEXT} for n in numbers]})


def karpathy():
    splits = ["train"] * 4 + ["restval"] * 2 + ["val", "test", "test", "test"]
    images = [
        {"filename": name, "cocoid": number, "split": split, "sentences": [{"raw": TEXT, "tokens": []}]}
        for number, (name, split) in enumerate(zip(NAMES, splits))
    ]
    return json.dumps({"images": images})


def data_folder(tmp_path, files):
    for name, text in {**{f"photos/{name}": "" for name in NAMES}, **files}.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(text)
    return tmp_path / "data"


def ids(dataset):
    return [[photo.id for photo in photos] for photos in dataset.splits.values()]


TOKENS = lines("{}#0\t" + TEXT)
TABLE = lines('{},""" A happy dog , running"', "image,caption\n")
OFFICIAL = {
    "Flickr8k_text/Flickr8k.token.txt": TOKENS,
    "Flickr8k_text/Flickr_8k.trainImages.txt": "5.jpg\n1.jpg\n3.jpg\n",
    "Flickr8k_text/Flickr_8k.devImages.txt": "2.jpg\n",
    "Flickr8k_text/Flickr_8k.testImages.txt": "9.jpg\n0.jpg\n",
}
KAGGLE_30K = lines("{}| 0| " + TEXT, "image_name| comment_number| comment\n").replace(
    "4.jpg| 0|", "4.jpg| 4  "
)
ENTITIES = {"train.txt": "0\n1\n", "val.txt": "2\n", "test.txt": "3\n"}


@pytest.mark.parametrize(
    "name, files, sizes",
    [
        ("flickr8k", OFFICIAL, [3, 1, 2]),
        ("flickr8k", {"captions.txt": TABLE}, [8, 1, 1]),
        ("flickr30k", {"results_20130124.token": TOKENS}, [8, 1, 1]),
        ("flickr30k", {"results_20130124.token": TOKENS, **ENTITIES}, [2, 1, 1]),
        ("flickr30k", {"results.csv": KAGGLE_30K, "photos/results.csv": KAGGLE_30K}, [8, 1, 1]),
        ("coco", {"dataset_coco.json": karpathy()}, [6, 1, 3]),
        ("coco", {"captions_val2017.json": coco(range(10))}, [8, 1, 1]),
        (
            "coco",
            {"captions_train2014.json": coco(range(4)), "captions_val2014.json": coco(range(4, 10))},
            [4, 3, 3],
        ),
        ("custom", {"mine.csv": TABLE}, [8, 1, 1]),
        ("custom", {"mine.csv": TABLE.replace("image,caption\n", "")}, [8, 1, 1]),
    ],
)
def test_each_layout_gives_its_split(tmp_path, name, files, sizes):
    dataset = prepare_dataset(name, data_folder(tmp_path, files), tmp_path / "out")
    assert dataset == load_dataset(tmp_path / "out")
    assert [len(split) for split in ids(dataset)] == sizes
    for photo in (photo for photos in dataset.splits.values() for photo in photos):
        assert photo.captions == (TEXT,)
        assert photo.path == str(tmp_path / "data/photos" / (NAMES[photo.id] if name == "coco" else photo.id))


def test_official_lists_keep_their_order_when_the_file_is_named(tmp_path):
    data = data_folder(tmp_path, OFFICIAL) / "Flickr8k_text/Flickr8k.token.txt"
    dataset = prepare_dataset("flickr8k", data, tmp_path / "out")
    assert ids(dataset) == [["5.jpg", "1.jpg", "3.jpg"], ["2.jpg"], ["9.jpg", "0.jpg"]]


def test_a_split_column_is_kept_and_two_spellings_are_one_photo(tmp_path):
    table = "image,split,caption\n0.jpg,Train,a dog\nphotos/0.jpg,,a cat\n1.jpg,dev,a\n2.jpg,test,a\n"
    dataset = prepare_dataset("custom", data_folder(tmp_path, {"c.csv": table}), tmp_path / "out")
    assert ids(dataset) == [["0.jpg"], ["1.jpg"], ["2.jpg"]]
    assert dataset.splits["train"][0].captions == ("a dog", "a cat")


def test_the_checksum_follows_captions_and_not_paths(tmp_path):
    first, moved, edited = (
        prepare_dataset("custom", data_folder(tmp_path / place, {"c.csv": table}), tmp_path / "out")
        for place, table in [("a", TABLE), ("b", TABLE), ("c", TABLE.replace("dog", "cat"))]
    )
    assert first.checksum == moved.checksum != edited.checksum
    assert edited.vocabulary.nouns == {"cat"}


def test_the_command_names_missing_photos_and_a_rerun_touches_nothing(tmp_path):
    data = data_folder(tmp_path, {"c.csv": TABLE + "gone.jpg,a dog\n"})
    done = run("pysenti-data", "captions", "custom", data, tmp_path / "out")
    assert "gone.jpg" in done.stderr
    assert "train: 8 photos" in done.stdout
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").iterdir()}
    prepare_dataset("custom", data, tmp_path / "out")
    assert {path: path.stat().st_mtime_ns for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize(
    "name, files, message",
    [
        ("coco", {}, "no captions of coco"),
        ("coco", {"captions_val2017.json": "[1]"}, "neither COCO's captions nor"),
        ("coco", {"captions_val2017.json": coco([1]).replace('"id": 1', '"id": 2')}, "image_id 1"),
        ("flickr8k", {"captions.txt": TABLE, "Flickr_8k.devImages.txt": ""}, "lacks Flickr_8k.train"),
        ("flickr8k", {**OFFICIAL, "Flickr8k_text/Flickr_8k.devImages.txt": "9.jpg"}, "both val and test"),
        ("flickr8k", {"Flickr8k.token.txt": TOKENS + "torn"}, "line 11"),
        ("custom", {"a.csv": TABLE, "b.csv": TABLE}, "name the file itself"),
        ("custom", {"c.csv": "image,caption\n"}, "no captions in it"),
        ("custom", {"c.csv": "image,caption\ngone.jpg,a dog\n"}, "--images"),
        ("custom", {"c.csv": "image,caption\n1.jpg,a dog\n"}, "no word occurs twice"),
        ("custom", {"c.csv": "image,caption,split\n1.jpg,a dog,half\n"}, "line 2: the split is 'half'"),
    ],
)
def test_bad_input_is_named_and_leaves_no_output(tmp_path, name, files, message):
    with pytest.raises(PysentiError, match=message):
        prepare_dataset(name, data_folder(tmp_path, files), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_vocabulary_has_words_seen_twice_by_frequency():
    vocabulary = build_vocabulary(["A happy black dog.", "a happy black dog", "a sad cat"])
    assert vocabulary.words == ("<end>", "<unk>", "a", "black", "dog", "happy")
    assert (vocabulary.nouns, set(vocabulary.terms)) == ({"dog"}, {"happy"})


def test_context_tells_verbs_from_nouns():
    captions = ["a dog jumps with a stick", "a man in shorts rides a bike", "two girls jump", "he is dancing"]
    assert build_vocabulary(2 * captions).nouns == {"dog", "stick", "man", "shorts", "bike", "girls"}


def test_real_flickr8k(shared_data, tmp_path):
    dataset = prepare_dataset("flickr8k", shared_data / "flickr8k", tmp_path)
    assert [len(split) for split in ids(dataset)] == [6000, 1000, 1000]
    assert not {"runs", "stands", "jumps", "rides", "smiles", "dancing"} & dataset.vocabulary.nouns
    assert {"dog", "players", "building", "stick"} <= dataset.vocabulary.nouns


@pytest.mark.parametrize(
    "name, folder, sizes", [("coco", "coco-mini", [65, 7, 7]), ("flickr30k", "caption-formats", [1, 1, 1])]
)
def test_real_samples(shared_data, tmp_path, name, folder, sizes):
    assert [len(split) for split in ids(prepare_dataset(name, shared_data / folder, tmp_path))] == sizes
