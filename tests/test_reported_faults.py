"""Faults that people report against similar tools, each through the command that they type."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pysenti.formats.blobs import write_mean, write_weights
from pysenti.formats.records import open_records
from tests.data_tools.web.commands import download, photos, table
from tests.data_tools.web.server import serving
from tests.pysenti.detection.released_files import (
    SENTIBANK_WEIGHTS,
    scores_by_label,
    write_mean_image,
    write_sentibank,
    write_square_photo,
)
from tests.pysenti.scoring.jar import use_small_jar
from tests.small_models import write_photos
from tests.support import invoke
from tests.three_classes import training_command

TRUNK, HEAD = [np.ones((3, 4)), np.ones(3)], [np.ones((3, 3)), np.ones(3)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lmdb(text, *options, status=0):
    Path("list.txt").write_text(text)
    return invoke("pysenti-data", "lmdb", "list.txt", "lmdb", *options, status=status)


def stored_labels():
    records = open_records(Path("lmdb"))
    return [records.parse(record).label for record in records]


def detect(*paths, status=0):
    """Each photo's result from a bank laid out as DeepSentiBank's: a 256 mean and a 227 crop."""
    if not Path("bank").exists():
        write_sentibank(Path("bank"))
    shown = invoke(
        "pysenti", "detect", *paths, "--model", "bank", "--json", "--precision", "fp32", status=status
    )
    return [json.loads(line) for line in shown.splitlines() if line.startswith("{")]


def score(results, references, *options, folder=Path(), status=0):
    files = {folder / "results.json": results, folder / "references.json": references}
    for path, content in files.items():
        path.write_text(json.dumps(content))
    return invoke("pysenti", "score", *files, *options, status=status)


def test_a_trailing_space_in_a_list_line():
    write_photos(Path())
    assert "2 records of 2 photos" in lmdb("red 0.png 0 \nblue 0.png  1\t \r\n", "--size", 8)
    assert sorted(stored_labels()) == [0, 1]
    assert [result["image"] for result in detect("list.txt")] == ["red 0.png", "blue 0.png"]


@pytest.mark.parametrize(
    ("labels", "wrong"), [([1, 2, 3] * 4, 3), ([0, 1, 2] * 100 + [70], 70)], ids=["from 1", "late"]
)
def test_labels_that_start_at_one_or_exceed_the_outputs(labels, wrong):
    message = f"lmdb: it has the label {wrong}, but layer 'loss' takes 0 to 2. Labels start at 0"
    assert message in invoke(*training_command(labels=labels), status=1)
    write_weights(Path("weights"), {"trunk": TRUNK, "head": HEAD})
    assert message in invoke("pysenti", "test", "-model", "net", "-weights", "weights", status=1)


def test_an_unshuffled_lmdb_gets_a_warning():
    assert "lmdb is sorted by label" in invoke(*training_command(labels=sorted([0, 1, 2] * 8)))


def test_a_sorted_list_is_shuffled():
    listed = list(write_photos(Path(), each=8))
    lmdb("".join(f"{photo} {place // 8}\n" for place, photo in enumerate(listed)), "--size", 8)
    assert stored_labels() != sorted(stored_labels()) == [0] * 8 + [1] * 8 + [2] * 8


def test_an_empty_lmdb_is_neither_written_nor_trained_on():
    assert "list.txt: it lists no photos" in lmdb("\n", status=1)
    assert not Path("lmdb").exists()
    assert "lmdb: the LMDB is empty" in invoke(*training_command(labels=[]), status=1)


def test_one_corrupt_photo_half_way_through():
    red, green, blue = write_photos(Path())
    Image.open(green).resize((200, 200)).save("cut.jpg")
    Path("cut.jpg").write_bytes(Path("cut.jpg").read_bytes()[:-900])
    shown = lmdb(f"{red} 0\ncut.jpg 1\n{blue} 2\n", "--size", 8, status=1)
    assert re.search(r"cut\.jpg: .*truncated", shown)
    assert sorted(stored_labels()) == [0, 2]
    first, cut, last = detect("list.txt", status=1)
    assert (cut["image"], "truncated" in cut["error"]) == ("cut.jpg", True)
    for result, alone in zip((first, last), detect(red, blue)):
        assert scores_by_label(result) == pytest.approx(scores_by_label(alone), abs=1e-4)


def test_a_four_channel_png_counts_as_the_same_photo_on_white():
    pixels = np.random.RandomState(0).randint(0, 256, (32, 32, 4), np.uint8)
    pixels[:16, :, 3], pixels[16:, :, 3] = 255, 0
    Image.fromarray(pixels).save("clear.png")
    pixels[16:] = 255
    Image.fromarray(pixels[:, :, :3]).save("white.png")
    clear, white = map(scores_by_label, detect("clear.png", "white.png"))
    assert clear == pytest.approx(white, abs=1e-4)
    lmdb("clear.png 0\n", "--size", 32, "--raw")
    records = open_records(Path("lmdb"))
    stored, _ = records.decode(next(iter(records)), None)
    assert np.array_equal(stored, pixels[:, :, 2::-1].transpose(2, 0, 1))


def test_a_256_mean_with_a_227_crop_in_detecting():
    """The mean's centre is subtracted, so a photo and a mean that gain the same pattern give the same scores."""
    write_sentibank(Path("bank"))
    pattern = write_square_photo(Path("photo.png"))
    write_mean(Path("bank/imagenet_mean.binaryproto"), pattern.astype(np.float32))
    (patterned,) = detect("photo.png")
    Image.new("RGB", (256, 256)).save("black.png")
    write_mean(Path("bank/imagenet_mean.binaryproto"), np.zeros((3, 256, 256), np.float32))
    black, unsubtracted = map(scores_by_label, detect("black.png", "photo.png"))
    assert scores_by_label(patterned) == pytest.approx(black, abs=1e-4)
    assert unsubtracted != pytest.approx(black, abs=1e-4)


def test_a_256_mean_with_a_227_crop_in_training():
    lmdb("".join(f"{photo} {label}\n" for label, photo in enumerate(write_photos(Path()))))
    command = training_command("max_iter: 1 base_lr: 1e-9")
    view = 'transform_param { crop_size: 227 mean_file: "lmdb/mean.binaryproto" } data_param'
    Path("net").write_text(Path("net").read_text().replace("data_param", view))
    invoke(*command)
    assert Path("out/net_iter_1.caffemodel").is_file()
    write_mean_image(Path("lmdb/mean.binaryproto"), size=227)
    message = "mean.binaryproto: the mean is (3, 227, 227), but the records are (3, 256, 256)"
    assert message in invoke(*command, status=1)


def test_a_renamed_trunk_layer_is_an_error_and_a_renamed_head_is_reported():
    command = (*training_command(), "-weights", "weights")
    write_weights(Path("weights"), {"trunk": TRUNK, "old head": HEAD})
    assert "Copied from weights: trunk\nNot used from weights: old head\nStarting fresh: head" in invoke(
        *command
    )
    shown = invoke("pysenti", "test", "-model", "net", "-weights", "weights", status=1)
    assert "weights: it has no weights for head" in shown
    write_weights(Path("weights"), {"old trunk": TRUNK, "head": HEAD})
    assert "weights: it has no weights for trunk" in invoke(*command, status=1)
    invoke(*command, "--allow-fresh")


def test_a_resized_layer_that_keeps_its_old_name():
    write_weights(Path("weights"), {"trunk": TRUNK, "head": [np.ones((5, 3)), np.ones(5)]})
    shown = invoke(*training_command(), "-weights", "weights", status=1)
    assert "weights: layer 'head' has weights of shape [(5, 3), (5,)]" in shown
    assert "needs a new name" in shown


def test_cider_on_a_single_photo_is_null_and_not_zero():
    shown = score({"1": "a dog"}, {"1": ["a dog"], "2": ["a cat"]}, "--json", "--no-meteor", "--intervals")
    scores = json.loads(re.search(r"(?m)^\{.*", shown)[0])
    assert (scores["cider"], scores["intervals"]["cider"], scores["rouge_l"]) == (None, None, 1)
    assert "single photo" in shown


def test_results_whose_ids_are_not_in_the_references():
    results = [{"image_id": number, "caption": "a dog"} for number in (1, 404)]
    shown = score(results, {"1": ["a dog"], "2": ["a cat"]}, status=1)
    assert "results.json: 1 of 2 photos are not in references.json: 404. The references have 1, 2" in shown


def test_meteor_with_a_space_in_the_path(tmp_path, monkeypatch):
    folder = tmp_path / "my programs"
    use_small_jar(folder, monkeypatch)
    captions = {"1": "a dog runs", "2": "two cats sleep"}
    shown = score(captions, captions, folder=folder)
    assert "METEOR   1.0000" in shown


def test_a_photo_whose_download_was_cut_off_is_not_kept(tmp_path):
    with serving() as server:
        download(tmp_path, [f"{server.url}/{kind}/1.jpg" for kind in ("ok", "cut")], status=1)
    whole, cut = table(tmp_path)
    assert (whole["status"], cut["status"], "cut off" in cut["cause"]) == ("ok", "failed", True)
    assert len(photos(tmp_path)) == 1


@pytest.mark.parametrize("name", [SENTIBANK_WEIGHTS, "imagenet_mean.binaryproto"])
def test_a_model_whose_download_was_cut_off_is_named(name):
    write_sentibank(Path("bank"))
    whole = Path("bank", name).read_bytes()
    Path("bank", name).write_bytes(whole[: len(whole) // 2])
    shown = invoke("pysenti", "detect", *write_photos(Path()), "--model", "bank", status=1)
    assert re.search(f"{name}: .*cut off", shown)
