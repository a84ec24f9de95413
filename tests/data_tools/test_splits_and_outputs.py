"""What `captions`, `labels`, `style` and `pools` share: copies stay together, and users' files stay."""

import json
import shutil
from pathlib import Path

import pytest

from pysenti.captioning.dataset import SPLITS, load_dataset
from pysenti.experiments.label_lists import LabelledPhotos
from tests.pysenti.photos.test_copies import scene
from tests.support import invoke

COMMANDS = {
    "captions": (["captions", "custom", "data/captions.csv", "out"], "dataset.json"),
    "labels": (["labels", "data/labels.csv", "out", "--labels", "--images", "data"], "train.txt"),
    "style": (["style", "data", "out"], "train.txt"),
    "pools": (["pools", "data/anps.csv", "out", "--min-photos", 3, "--val", 0.2], "hybrid/train.txt"),
}
STORED = Path(__file__).with_name("format1")  # what version 0.2 made of `write_data(12)`, in /ROOT
each_command = pytest.mark.parametrize("command", COMMANDS)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_data(count, with_copies=False):
    """A photo's name starts with the number of its scene."""
    Path("data").mkdir()
    rows = []
    for number in range(count):
        Path(f"data/{number}_a.ppm").write_bytes(b"P6 1 1 255\n" + bytes([number] * 3))
        rows.append((f"{number}_a.ppm", number % 2))
        if with_copies:
            scene(number).save(f"data/{number}_a.ppm")
            scene(number).resize((100, 75)).save(f"data/{number}_b.jpg", quality=60)
            rows.append((f"{number}_b.jpg", number % 2))
    for name, header, row in [
        ("captions.csv", "image,caption", "{},A happy dog"),
        ("labels.csv", "image,label", "{},class{}"),
        ("flickr_style.csv", "image_url,label", "{},{}"),
        ("anps.csv", "image,anp", "{},old_thing{}"),
    ]:
        Path("data", name).write_text("\n".join([header, *(row.format(*cells) for cells in rows)]) + "\n")
    Path("data/style_names.txt").write_text("Hazy\nNoir\n")


def prepare(command, *options, status=0):
    return invoke("pysenti-data", *COMMANDS[command][0], *options, status=status)


def photo_names(command):
    if command == "captions":
        return [[photo.id for photo in photos] for photos in load_dataset(Path("out")).splits.values()]
    lists = LabelledPhotos.read(Path("out", COMMANDS[command][1]).parent)
    return [[Path(photo).name for photo in lists.splits[split]] for split in SPLITS]


@each_command
def test_a_photo_and_its_resized_copy_fall_in_one_split(command):
    write_data(20, with_copies=True)
    prepare(command)
    names = photo_names(command)
    assert list(map(len, names)) == ([24, 8, 8] if command == "pools" else [32, 4, 4])
    assert sum(len({name.split("_")[0] for name in split}) for split in names) == 20


def test_labels_finds_photos_beside_its_input_and_says_if_there_are_none():
    write_data(20, with_copies=True)
    assert "Copies" not in invoke("pysenti-data", "labels", "data/labels.csv", "out", "--labels")
    assert len({name.split("_")[0] for name in photo_names("labels")[2]}) == 2
    shutil.copy("data/labels.csv", "alone.csv")
    assert "give --images" in invoke("pysenti-data", "labels", "alone.csv", "out", "--labels")


def test_a_given_split_stays_and_its_copies_are_reported():
    write_data(3, with_copies=True)
    marks = {"0_a.ppm": "train", "1_a.ppm": "train", "2_a.ppm": "val", "0_b.jpg": "test"}
    rows = "".join(f"{name},A happy dog,{split}\n" for name, split in marks.items())
    Path("data/captions.csv").write_text(f"image,caption,split\n{rows}")
    assert "test has copies of train photos: 1 (0_b.jpg = 0_a.ppm)" in prepare("captions")
    assert photo_names("captions") == [["0_a.ppm", "1_a.ppm"], ["2_a.ppm"], ["0_b.jpg"]]


@each_command
@pytest.mark.parametrize("has_run", [False, True])
def test_a_file_that_the_user_made_or_edited_needs_overwrite(command, has_run):
    write_data(12)
    if has_run:
        prepare(command)
        prepare(command, "--seed", 1)
    own = Path("out", COMMANDS[command][1])
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("mine")
    assert "--overwrite" in prepare(command, status=1)
    assert own.read_text() == "mine"
    prepare(command, "--overwrite")
    assert all(photo_names(command))


def test_no_input_is_replaced_even_with_overwrite():
    write_data(12)
    images = [{"filename": f"{n}_a.ppm", "sentences": [{"raw": "A happy dog"}]} for n in range(12)]
    Path("data/dataset.json").write_text(json.dumps({"images": images}))
    Path("out").mkdir()
    Path("out/classes.txt").write_text("class0\nclass1\n")
    before = {path: path.read_bytes() for path in Path().glob("*/*")}
    for arguments in (
        ["captions", "custom", "data/dataset.json", "data"],
        ["labels", "data/labels.csv", "data", "--labels"],
        [*COMMANDS["labels"][0], "--classes", "out/classes.txt"],
    ):
        assert "would replace the input" in invoke("pysenti-data", *arguments, "--overwrite", status=1)
    assert {path: path.read_bytes() for path in Path().glob("*/*")} == before


@each_command
def test_a_folder_from_version_0_2_opens_and_a_rerun_keeps_its_split(command):
    write_data(12)
    shutil.copytree(STORED / command, "out")
    for path in Path("out").rglob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"/ROOT", bytes(Path.cwd())))
    stored = photo_names(command)
    assert sum(map(len, stored)) == 12
    prepare(command)
    assert photo_names(command) == stored or command == "style"  # which draws by absolute path
    prepare(command, "--seed", 1)
    assert photo_names(command) != stored


def test_sentences_without_photos_join_the_vocabulary_unless_they_are_test_captions():
    write_data(12)
    prepare("captions")
    plain = load_dataset(Path("out"))
    Path("lines.txt").write_text("A zebra\n" * 4 + "A llama\n" * 3)
    rows = "y.jpg,A happy dog\n" * 4
    Path("table.csv").write_text(f"image,caption\n{rows}x.jpg,One\nx.jpg,Two\n")
    assert "left out: 4" in prepare("captions", "--text", "lines.txt", "--text", "table.csv")
    dataset = load_dataset(Path("out"))
    assert dataset.texts == (*[("A zebra",)] * 4, *[("A llama",)] * 3, ("One", "Two"))
    assert set(dataset.vocabulary.words) - set(plain.vocabulary.words) == {"zebra"}
    assert (dataset.splits, dataset.checksum != plain.checksum) == (plain.splits, True)
