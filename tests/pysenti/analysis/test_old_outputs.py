"""The files in from_0.2/ are as version 0.2 wrote them for the `home` fixture's photos and bank.

It knew files by their paths and times, so the tests fill in the checksums that it would have made here.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from pysenti.base.files import fingerprint
from pysenti.detection.model_choice import open_models
from pysenti.encoders.encoder import Encoder
from tests.support import invoke

SAMPLES = Path(__file__).with_name("from_0.2")
BANK = ["english_inception_mvso-hybrid.prototxt", "english_inception_mvso-hybrid.caffemodel"]
BANK += ["english_meanimage.binaryproto", "english_label.txt"]
SCORES = ["mvso_sentiment/english.csv", "ANP_emotion_scores/ANP_emotion_mapping_english.csv"]
PHOTOS = ["photos/blue 0.png", "photos/caf\udce9.png", "photos/red 0.png"]
DEFAULT_BLOB_IDENTITY = "321733374854bbfad6cb848b42a5c19a9a3e06b5b5591c3785c81e4d5d45b502"


def old_checksum(paths):
    states = (
        f"{os.path.abspath(path)}\0{os.stat(path).st_size} {os.stat(path).st_mtime_ns}\0" for path in paths
    )
    return hashlib.sha256(os.fsencode("".join(states))).hexdigest()


def fill_in_journal(sample, settings, out):
    results = [json.loads(line)[1] for line in (SAMPLES / sample).read_text().splitlines()[1:]]
    lines = [settings, *([old_checksum([result["image"]])[:16], result] for result in results)]
    Path(f".{out}.journal").write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture
def old(home, engine):
    os.rename("photos/green 0.png", PHOTOS[1])
    shutil.copytree(SAMPLES, home, dirs_exist_ok=True)
    scores = (old_checksum([f"mvso/{name}"]) for name in SCORES)
    settings = fingerprint(old_checksum(f"mvso/{name}" for name in BANK), [engine.name, "int8"], 2, *scores)
    for name in ("found.csv", "found.jsonl"):
        fill_in_journal("journal", settings, name)


@pytest.mark.parametrize("name", ["found.csv", "found.jsonl"])
@pytest.mark.parametrize("cut", [0, 30, 800])
def test_results_resume_and_keep_their_columns(old, with_bank, name, cut):
    whole = Path(name).read_bytes()
    os.truncate(name, len(whole) - cut)
    shutil.copy(PHOTOS[0], "photos/new.png")
    assert ": 1 new results" in with_bank("detect", "photos", "--top", 2, "--out", name)
    *kept, new = Path(name).read_text("utf-8").splitlines()
    if cut < 800 or name.endswith("l"):  # a header that was cut off gives way to today's
        assert kept == whole.decode(errors="backslashreplace").splitlines()
    assert "new.png" in new and "sad_eyes" in new
    assert ": 0 new results" in with_bank("detect", "photos", "--top", 2, "--out", name)


def test_captions_resume_and_keep_their_columns(lab, home, engine):
    model, whole = lab.imagenet_plus / "model", Path(shutil.copy(SAMPLES / "captions.csv", home)).read_text()
    settings = fingerprint(old_checksum(sorted(model.iterdir())), engine.numerics, "paper", 3, None)
    fill_in_journal("captions.journal", settings, "captions.csv")
    shutil.copy(PHOTOS[0], "photos/new.png")
    options = ["--model", model, "--insert", "paper", "--beam", 3, "--out", "captions.csv"]
    assert ": 1 new results" in invoke("pysenti", "caption", "photos", *options)
    kept, new = Path("captions.csv").read_text().split("photos/new.png")
    assert kept == whole and new.count(",") == 6


def test_a_changed_photo_is_done_again_and_another_working_directory_adds_no_row(old, with_bank):
    shutil.copyfile(PHOTOS[0], PHOTOS[2])
    os.chdir("photos")
    assert ": 1 new results" in with_bank("detect", ".", "--top", 2, "--out", "../found.csv")
    assert len(Path("../found.csv").read_bytes().splitlines()) == 4


def test_rows_whose_folder_is_unknown_are_not_taken_for_other_photos_of_those_names(old, with_bank, home):
    whole = Path("found.jsonl").read_bytes()
    os.chdir(shutil.copytree("photos", home / "2024" / "photos").parent)
    shutil.rmtree(home / "photos")
    assert ": 3 new results" in with_bank("detect", "photos", "--top", 2, "--out", "../found.jsonl")
    assert (home / "found.jsonl").read_bytes().startswith(whole)


def test_results_that_were_edited_or_have_other_settings_are_kept(old, with_bank):
    assert "0.2 wrote it with other settings" in with_bank("detect", "photos", "--out", "found.csv", status=1)
    Path("found.csv").write_bytes(Path("found.csv").read_bytes().replace(b"sad_eyes", b"sad_dogs"))
    assert "was changed" in with_bank("detect", "photos", "--top", 2, "--out", "found.csv", status=1)


@pytest.mark.parametrize(
    "finished, options", [(True, []), (False, []), (True, ["--blob", "loss2/fc_expand"])]
)
def test_features_are_not_computed_again(old, with_bank, engine, monkeypatch, finished, options):
    named = Encoder(open_models("mvso")[0].cnns(), "loss2/fc_expand", engine).identity
    identity = named if options else fingerprint([DEFAULT_BLOB_IDENTITY], *engine.numerics)
    chunk, rows = f"{fingerprint(identity, old_checksum(PHOTOS))[:32]}.npz", np.load("f.npy")
    if finished:
        Path(".f.npy.job").write_text(fingerprint(PHOTOS, [chunk], old_checksum(["f.npy", "f.rows.txt"])))
    else:
        os.remove("f.npy"), os.remove("f.rows.txt"), os.mkdir(".f.npy.chunks")
        np.savez(f".f.npy.chunks/{chunk}", rows=rows, causes=np.array([""] * 3))
    monkeypatch.delattr(Encoder, "encode")
    for _ in range(2):
        with_bank("features", "photos", *options, "--out", "f.npy")
        assert np.array_equal(np.load("f.npy"), rows)


def test_a_gallery_is_replaced_with_all_its_pages(old, with_bank):
    Path("page-3.html").write_text("mine")
    with_bank("detect", PHOTOS[2], "--html", "page.html")
    assert sorted(map(str, Path().glob("page*"))) == ["page-3.html", "page.html"]
