import shutil

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from pysenti import Detector, PysentiError
from pysenti.engines import Engine
from pysenti.formats.blobs import read_mean
from tests.pysenti.detection.released_files import (
    LABELS,
    SENTIBANK_LABELS,
    SENTIBANK_WEIGHTS,
    scores_by_label,
    write_mean_image,
    write_mvso,
    write_sentibank,
    write_square_photo,
)
from tests.support import invoke

ENGLISH = "english_inception_mvso-hybrid"
PAGE = "<!DOCTYPE html>\n<html><head><title>Dropbox - Error</title></head><body>404</body></html>\n"


def detected(model, photo, **options):
    (result,) = Detector.load(model, precision="fp32", **options).detect(photo, top=9)
    return scores_by_label(result)


def sentibank_in_numpy(pixels, weights, mean):
    data = np.ascontiguousarray((pixels - mean)[:, 14:241, 14:241], float)
    plane, row, column = data.strides
    windows = as_strided(data, (55, 55, 3, 11, 11), (4 * row, 4 * column, plane, row, column))
    conv = np.maximum(
        np.tensordot(windows, weights["conv1"][0], ((2, 3, 4), (1, 2, 3))) + weights["conv1"][1], 0
    )
    squares = np.pad(conv**2, ((0, 0), (0, 0), (1, 1)))
    norm = conv / (1 + 0.0001 / 3 * (squares[..., :-2] + squares[..., 1:-1] + squares[..., 2:])) ** 0.75
    pool = norm.reshape(5, 11, 5, 11, 4).max((1, 3)).transpose(2, 0, 1).ravel()
    fc7 = np.maximum(weights["fc7"][0] @ pool + weights["fc7"][1], 0)
    odds = np.exp(weights["fc8-t"][0] @ fc7 + weights["fc8-t"][1])
    return fc7, dict(zip(SENTIBANK_LABELS, odds / odds.sum()))


@pytest.mark.parametrize(
    ("start", "end"),
    [("released", "released"), ("transform", "released"), ("database", "loss"), ("deploy", "deploy")],
)
def test_deepsentibank_gives_the_scores_and_the_fc7_that_numpy_does(tmp_path, start, end):
    bank, photo, out = tmp_path / "bank", tmp_path / "photo.png", tmp_path / "fc7.npy"
    fc7, scores = sentibank_in_numpy(write_square_photo(photo), *write_sentibank(bank, start=start, end=end))
    assert max(scores.values()) < 0.9
    assert detected(bank, photo) == pytest.approx(scores, abs=1e-5)
    invoke("pysenti", "features", photo, "--model", bank, "--precision", "fp32", "--out", out)
    assert np.load(out)[0] == pytest.approx(fc7, abs=1e-4)


@pytest.mark.caffe
def test_deepsentibank_gives_what_caffe_does_with_its_own_data_layer(tmp_path, monkeypatch):
    import caffe

    monkeypatch.chdir(tmp_path)
    write_sentibank(tmp_path)
    write_square_photo(tmp_path / "photo.png")
    (tmp_path / "test.txt").write_text("photo.png 0\n")
    net = caffe.Net("test.prototxt", caffe.TEST, weights=SENTIBANK_WEIGHTS)
    expected = net.forward(["prob"])["prob"][0]
    assert detected(tmp_path, "photo.png") == pytest.approx(dict(zip(SENTIBANK_LABELS, expected)), abs=1e-5)


@pytest.mark.caffe
@pytest.mark.parametrize("language", ["english", "chinese"])
def test_an_mvso_bank_gives_what_plain_pycaffe_does(tmp_path, language):
    import caffe

    write_mvso(tmp_path, language)
    pixels, stem = write_square_photo(tmp_path / "photo.png"), tmp_path / f"{language}_inception_mvso-hybrid"
    net = caffe.Net(f"{stem}.prototxt", caffe.TEST, weights=f"{stem}.caffemodel")
    net.blobs["data"].data[...] = (pixels - read_mean(tmp_path / f"{language}_meanimage.binaryproto"))[
        :, 16:240, 16:240
    ]
    expected = dict(zip(LABELS[language], net.forward()["prob"][0]))
    assert detected(tmp_path, tmp_path / "photo.png") == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def folder(tmp_path):
    """As people keep them: both releases in one folder."""
    write_sentibank(tmp_path / "banks")
    write_mvso(tmp_path / "banks", "english")
    return tmp_path / "banks"


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("english_label.txt", rewritten(lambda old: old + b"extra_one\n"), "5 labels for 4 outputs"),
        ("english_label.txt", lambda path: path.unlink(), "missing"),
        ("classes.json", lambda path: path.write_text('["a_b"]'), "1 labels for 5 outputs"),
        ("classes.json", lambda path: path.write_text('{"a_b": 1}'), "not a list of class names"),
        ("english_meanimage.binaryproto", lambda path: write_mean_image(path, size=128), "(3, 128, 128)"),
        ("imagenet_mean.binaryproto", lambda path: write_mean_image(path, size=227), "resized to 256"),
        ("imagenet_mean.binaryproto", lambda path: path.write_text(PAGE), "web page"),
        (f"{ENGLISH}.caffemodel", lambda path: path.write_text(PAGE), "web page"),
        (SENTIBANK_WEIGHTS, lambda path: path.write_text(PAGE), "web page"),
        (SENTIBANK_WEIGHTS, rewritten(lambda old: old[:-9]), "cut off"),
        (
            SENTIBANK_WEIGHTS,
            lambda path: shutil.copy(path.with_name(f"{ENGLISH}.caffemodel"), path),
            "no weights",
        ),
        (f"{ENGLISH}.prototxt", lambda path: path.unlink(), "missing"),
        (f"{ENGLISH}.prototxt", lambda path: path.write_text(""), "it has no layers"),
        (f"{ENGLISH}.prototxt", rewritten(lambda old: old.replace(b"dim: 3", b"dim: 1")), "square colour"),
        ("test.prototxt", rewritten(lambda old: old.replace(b"227", b"300")), "crop 300 and resize 256"),
        (
            "test.prototxt",
            rewritten(lambda old: old.replace(b"mirror: false", b"scale: 0.5")),
            "only a square",
        ),
    ],
)
def test_a_file_that_does_not_fit_is_named(folder, name, spoil, message):
    spoil(folder / name)
    printed = invoke("pysenti", "detect", "photo.jpg", "--model", folder, status=1)
    assert f"{folder / name}: " in printed
    assert message in printed


@pytest.mark.parametrize("command", [("detect",), ("features", "--out", "f.npy")])
@pytest.mark.parametrize(
    "settings",
    ["", 'python_param { module: "mine" layer: "Mine" }', 'bottom: "prob"', "include { phase: TRAIN }"],
)
def test_a_python_layer_is_refused_before_an_engine_sees_it(folder, monkeypatch, command, settings):
    monkeypatch.chdir(folder.parent)
    monkeypatch.setattr(Engine, "load", lambda *_: pytest.fail("a net was loaded"))
    with (folder / f"{ENGLISH}.prototxt").open("a") as net:
        net.write(f'layer {{ name: "mine" type: "Python" top: "unused" {settings} }}')
    printed = invoke("pysenti", *command, "photo.jpg", "--model", folder, status=1)
    assert f"{ENGLISH}.prototxt" in printed
    assert "(Python)" in printed or "'python_param'" in printed


def test_banks_are_found_in_subfolders_and_by_their_weights(folder):
    write_mvso(folder / "chinese", "chinese")
    write_mvso(folder / "spanish", "spanish")
    write_mvso(folder / "__MACOSX", "spanish")
    (folder / SENTIBANK_WEIGHTS).rename(folder / "renamed.caffemodel")
    names = [bank.name for bank in Detector.load(folder).banks]
    assert names == [ENGLISH, "deepsentibank", "spanish", "chinese"]
    assert Detector.load(folder / "renamed.caffemodel").labels == SENTIBANK_LABELS
    assert Detector.load([folder / "chinese", folder], languages="Chinese").labels == LABELS["chinese"]
    with pytest.raises(PysentiError, match="no bank in 'german': the models have english, spanish, chinese"):
        Detector.load(folder, languages=["spanish,german"])


def test_a_bank_with_no_weights_is_passed_over_unless_it_is_needed(folder, capsys):
    write_mvso(folder, "spanish")
    (folder / "spanish_inception_mvso-hybrid.caffemodel").unlink()
    assert len(Detector.load(folder).banks) == 2
    assert "there is no spanish_inception_mvso-hybrid.caffemodel" in capsys.readouterr().err
    with pytest.raises(PysentiError, match=r"spanish_inception_mvso-hybrid\.caffemodel: .* missing"):
        Detector.load(folder, languages="spanish")
    for name in (SENTIBANK_WEIGHTS, f"{ENGLISH}.caffemodel"):
        (folder / name).unlink()
    with pytest.raises(PysentiError, match=rf"{ENGLISH}\.caffemodel: .* missing"):
        Detector.load(folder)


def test_a_folder_with_no_model_says_what_it_lacks(tmp_path):
    with pytest.raises(PysentiError, match=r"no model\.json, no MVSO files"):
        Detector.load(tmp_path)
