import os
import shutil

import numpy as np
import pytest

from pysenti.base.errors import PysentiError
from pysenti.encoders import encoder as encoder_module
from pysenti.encoders.cnn import Cnn
from pysenti.encoders.encoder import Encoder
from pysenti.formats.network import Network
from pysenti.photos.decoding import Preprocessing, UnreadablePhoto
from tests.small_models import parse_net, random_weights, write_photos

NET = """
layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 3, 4, 4] } } }
layer { name: "rows" type: "InnerProduct" bottom: "data" top: "rows" inner_product_param { num_output: 5 } }
"""


def small_cnn(seed=0):
    net = parse_net(NET)
    return Cnn(Network(net, random_weights(net, seed)), Preprocessing(4, 4, np.zeros((3, 1, 1), "f")), "rows")


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setenv("PYSENTI_CACHE", str(tmp_path / "cache"))
    return list(map(str, write_photos(tmp_path / "photos")))


@pytest.fixture
def decoded(monkeypatch):
    """The photos that have been decoded."""
    seen, preprocess = [], encoder_module.preprocess_for
    monkeypatch.setattr(
        encoder_module, "preprocess_for", lambda views, photo: seen.append(photo) or preprocess(views, photo)
    )
    return seen


def test_a_photo_is_decoded_once_under_any_name(photos, decoded, engine, tmp_path):
    encoder = Encoder([small_cnn()], None, engine)
    first = list(encoder.cached(photos[:2]))
    copy = str(shutil.copy(photos[0], tmp_path / "copy.png"))
    rows = list(encoder.cached([photos[2], copy, str(tmp_path / "gone.png"), photos[1]]))
    assert sorted(decoded) == sorted([*photos, str(tmp_path / "gone.png")])
    assert isinstance(rows[2], UnreadablePhoto)
    assert np.array_equal([rows[1], rows[3]], first)
    assert np.array_equal(rows[0], next(encoder.encode(photos[2:])))


def test_other_pixels_or_other_weights_get_rows_of_their_own(photos, engine):
    encoder, other = (Encoder([small_cnn(seed)], None, engine) for seed in (0, 1))
    red, green, _ = encoder.cached(photos)
    assert not np.allclose(next(other.cached(photos[:1])), red)
    before = os.stat(photos[0])
    shutil.copyfile(photos[1], photos[0])
    os.utime(photos[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert np.array_equal(next(encoder.cached(photos[:1])), green)


def test_features_that_are_not_numbers_are_an_error(photos, engine):
    cnn = small_cnn()
    cnn.network.weights["rows"][0][...] = 3e38
    with pytest.raises(PysentiError, match="rows is not a number"):
        list(Encoder([cnn], None, engine).cached(photos))
