import numpy as np
import pytest

from pysenti.encoders import cache as feature_cache
from pysenti.encoders.encoder import Encoder
from tests.small_models import distance, write_photos
from tests.support import invoke, torchrun


@pytest.fixture
def arguments(lab, tmp_path):
    write_photos(tmp_path / "photos", each=3)
    return (
        "features",
        tmp_path / "photos",
        "--model",
        lab.imagenet_plus / "model",
        "--precision",
        "fp32",
        "--out",
    )


def test_rows_follow_the_list_beside_them_and_skip_an_unreadable_photo(arguments, tmp_path):
    (tmp_path / "photos" / "blue 1.png").write_text("spoilt")
    assert "blue 1.png: not a JPEG" in invoke("pysenti", *arguments, tmp_path / "f.npy", status=1)
    rows, names = np.load(tmp_path / "f.npy"), (tmp_path / "f.rows.txt").read_text().splitlines()
    assert (rows.shape, len(names), names[2].endswith("green 0.png")) == ((8, 64), 8, True)
    assert distance(rows[0], rows[1]) < 0.1 < distance(rows[1], rows[2])


def test_a_stopped_job_computes_only_what_is_missing(arguments, tmp_path, monkeypatch):
    invoke("pysenti", *arguments, tmp_path / "whole.npy")
    monkeypatch.setattr(feature_cache, "PHOTOS_PER_CHUNK", 2)
    seen, encode = [], Encoder.encode

    def stop_at_the_fourth_chunk(encoder, photos):
        seen.append(photos)
        if len(seen) == 4:
            raise KeyboardInterrupt
        return encode(encoder, photos)

    monkeypatch.setattr(Encoder, "encode", stop_at_the_fourth_chunk)
    invoke("pysenti", *arguments, tmp_path / "f.npy", status=1)
    assert not (tmp_path / "f.npy").exists()
    invoke("pysenti", *arguments, tmp_path / "f.npy")
    assert len(seen) == 5 + 1
    assert distance(np.load(tmp_path / "f.npy"), np.load(tmp_path / "whole.npy")) < 1e-5


def test_a_finished_file_is_kept_unless_asked(arguments, tmp_path):
    out = tmp_path / "f.npy"
    invoke("pysenti", *arguments, out)
    assert "up to date" in invoke("pysenti", *arguments, out)
    assert "--overwrite" in invoke("pysenti", *arguments, out, "--blob", "pool5", status=1)
    assert "no blob 'fc9'" in invoke("pysenti", *arguments, out, "--blob", "fc9", "--overwrite", status=1)
    invoke("pysenti", *arguments, out, "--blob", "pool5", "--overwrite")
    assert np.load(out).shape == (9, 4, 7, 7)


@pytest.mark.torch
def test_two_workers_write_what_one_does(arguments, tmp_path):
    write_photos(tmp_path / "photos", each=90, size=(4, 4))
    invoke("pysenti", *arguments, tmp_path / "one.npy")
    torchrun(*arguments, tmp_path / "two.npy")
    assert distance(np.load(tmp_path / "two.npy"), np.load(tmp_path / "one.npy")) < 1e-5


def test_a_photo_that_was_locked_gets_its_row_on_the_next_run(arguments, tmp_path, monkeypatch):
    from PIL import Image

    real_open = Image.open

    def refuse_red(path, **options):
        if "red 1" in str(path):
            raise PermissionError(13, "Permission denied")
        return real_open(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Image, "open", refuse_red)
        invoke("pysenti", *arguments, tmp_path / "f.npy", status=1)
        assert "red 1.png" in invoke("pysenti", *arguments, tmp_path / "f.npy", status=1)
    invoke("pysenti", *arguments, tmp_path / "f.npy")
    assert len(np.load(tmp_path / "f.npy")) == 9
