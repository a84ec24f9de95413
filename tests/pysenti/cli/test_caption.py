import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from pysenti import Captioner, PysentiError
from pysenti.photos.finding import photo_paths
from tests.small_models import write_photos
from tests.support import invoke, run


@pytest.fixture
def caption(lab, tmp_path):
    write_photos(tmp_path / "photos", each=2)
    return lambda *options, **how: invoke(
        "pysenti", "caption", tmp_path / "photos", "--model", lab.imagenet_plus / "model", *options, **how
    )


def test_an_unreadable_photo_is_reported_and_the_others_are_captioned(lab, tmp_path):
    good = next(iter(write_photos(tmp_path / "deep" / "er")))
    (tmp_path / "bad.JPG").write_text("<html>")
    done = run(
        "pysenti", "caption", tmp_path, "gone.png", "--json", "--model", lab.imagenet_plus / "model", status=1
    )
    results = {result.pop("image"): result for result in map(json.loads, done.stdout.splitlines())}
    assert len(results) == 5
    assert list(results[str(good)]) == ["caption", "factual", "term", "noun", "polarity", "confidence"]
    assert list(results["gone.png"]) == list(results[str(tmp_path / "bad.JPG")]) == ["error"]
    assert "bad.JPG: not a JPEG" in done.stderr


def test_python_takes_arrays_and_paths_alike(lab):
    captioner, photo = Captioner.load(lab.imagenet_plus / "model"), next(iter(lab.photos))
    from_array, from_path = captioner.caption([np.asarray(Image.open(photo)), photo], insert="none", beam=1)
    assert from_array == {**from_path, "image": None}
    assert (from_path["caption"], from_path["term"]) == (from_path["factual"], None)
    assert len(captioner.caption(np.asarray(Image.open(photo)))) == 1
    with pytest.raises(PysentiError, match="insert must be one of"):
        captioner.caption([photo], insert="loud")


def test_out_redoes_a_changed_photo_and_retries_an_unreadable_one(caption, tmp_path):
    out, photos = tmp_path / "out.csv", tmp_path / "photos"
    (photos / "late.png").write_bytes(b"")
    caption("--out", out, status=1)
    for name in ("late.png", "red 0.png"):
        shutil.copy(photos / "blue 0.png", photos / name)
    assert "2 new results" in caption("--out", out, "--html", tmp_path / "all.html")
    assert sum("girl" in row["factual"] for row in csv.DictReader(out.open())) == 4
    assert (tmp_path / "all.html").read_text().count("<mark") == 7


def test_out_keeps_a_file_that_was_edited_or_made_with_other_settings(caption, tmp_path):
    out = tmp_path / "out.csv"
    caption("--out", out)
    assert "--overwrite" in caption("--out", out, "--beam", 2, status=1)
    out.write_text(out.read_text() + "my note\n")
    assert "--overwrite" in caption("--out", out, status=1)
    assert out.read_text().endswith("my note\n")
    assert "6 new results" in caption("--out", out, "--overwrite")


def test_score_reads_what_caption_wrote(caption, tmp_path):
    caption("--out", tmp_path / "out.csv", "--insert", "none")
    references = {
        row["image"].rpartition("/")[2]: [row["caption"]]
        for row in csv.DictReader((tmp_path / "out.csv").open())
    }
    (tmp_path / "references.json").write_text(json.dumps(references))
    scores = invoke(
        "pysenti", "score", tmp_path / "out.csv", tmp_path / "references.json", "--json", "--no-meteor"
    )
    assert json.loads(scores)["bleu4"] == pytest.approx(1)


def test_file_names_stay_text(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(next(iter(lab.photos)), "=<b>&.png")
    invoke(
        "pysenti",
        "caption",
        "=<b>&.png",
        "--model",
        lab.imagenet_plus / "model",
        "--out",
        "o.csv",
        "--html",
        "o.html",
    )
    assert (tmp_path / "o.csv").read_text().splitlines()[1].startswith("'=<b>")
    assert "=&lt;b&gt;&amp;.png" in (tmp_path / "o.html").read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.txt", "red 0.png\nblue 0.png\n"),
        ("l.TXT", "\ufeffred 0.png 3 \r\n\r\nblue 0.png\t1\r\n"),
        ("l.csv", "Mine\nid;Photo\n1;red 0.png\n2;blue 0.png"),
    ],
)
def test_a_list_names_photos_beside_it(tmp_path, name, text):
    red, _, blue = write_photos(tmp_path)
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert photo_paths([tmp_path / name]) == [str(red), str(blue)]


def test_wrong_usage_exits_with_2_and_an_empty_folder_with_1(tmp_path):
    assert "must end in" in invoke("pysenti", "caption", "a.jpg", "--out", "b.jpg", status=2)
    assert "no photos in it" in invoke("pysenti", "caption", tmp_path, status=1)


def test_help_imports_no_heavy_library():
    script = "import sys, data_tools.cli, pysenti.cli\nfor cli in (pysenti.cli, data_tools.cli): cli.main(['--help'], standalone_mode=False)\nsys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_doctor_names_the_engine_and_how_to_mend_a_bad_caffe_root(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("PYSENTI_CACHE", str(tmp_path))
    monkeypatch.setenv("CAFFE_ROOT", str(tmp_path))
    report = invoke("pysenti", "doctor", status=1)
    assert "BROKEN caffe engine" in report
    assert "has no python/caffe" in report
    assert "absent CLIP's weights" in report
    assert ("ok     torch engine" in report) == (engine.name == "torch")


def test_sentences_from_a_file_get_the_terms_and_keep_their_own_words(caption, tmp_path):
    given, out = tmp_path / "given.csv", tmp_path / "out.jsonl"
    given.write_text('image,caption\nred 0.png,"Look, a dog and Rex!"\nblue 0.png,...\n')
    assert "there is no sentence for it" in caption("--sentences", given, "--out", out, status=1)
    (result,) = [row for row in map(json.loads, out.read_text().splitlines()) if "error" not in row]
    assert (result["factual"], result["noun"]) == ("Look, a dog and Rex!", "dog")
    assert result["caption"] == f"Look, a {result['term']} dog and Rex!"
    given.write_text("image,caption\nred 0.png,a dog\n")
    assert "--overwrite" in caption("--sentences", given, "--out", out, status=1)
    given.write_text("image,caption\nother.png,a dog\n")
    assert "given.csv: it has no sentence for any" in caption("--sentences", given, status=1)


def test_the_papers_method_gives_a_given_sentence_the_term_that_it_gives_its_own(lab):
    captioner, photos = Captioner.load(lab.imagenet_plus / "model", precision="fp32"), list(lab.photos)[:3]
    own = captioner.caption(photos)
    assert captioner.caption(photos, sentences=[result["factual"] for result in own]) == own
    with pytest.raises(PysentiError, match="one for each of the 3 photos"):
        captioner.caption(photos, sentences=["a dog"])


def test_out_has_one_row_a_photo_however_its_path_is_spelt(lab, caption, tmp_path, monkeypatch):
    caption("--out", tmp_path / "out.jsonl")
    (tmp_path / "photos" / "red 0.png").unlink()
    monkeypatch.chdir(tmp_path)
    assert "0 new results" in invoke(
        "pysenti", "caption", "./photos", "--model", lab.imagenet_plus / "model", "--out", "out.jsonl"
    )
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 6
