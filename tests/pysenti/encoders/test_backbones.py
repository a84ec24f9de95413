import hashlib
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
from safetensors.numpy import save

from pysenti.base.errors import PysentiError
from pysenti.encoders import backbones
from pysenti.encoders.backbones import backbone_cnn
from pysenti.encoders.encoder import Encoder
from pysenti.formats.blobs import read_caffemodel, write_weights
from tests.small_models import random_weights, slim_vgg


def timm_tensors(convolutions):
    random = np.random.RandomState(0)
    shapes = {f"features.{2 * n}": (4, 4 if n else 3, 3, 3) for n in range(convolutions)}
    shapes.update({"pre_logits.fc1": (64, 4, 7, 7), "pre_logits.fc2": (64, 64, 1, 1), "head.fc": (64, 64)})
    return {
        f"{name}.{part}": random.normal(size=shape[:size]).astype(np.float32)
        for name, shape in shapes.items()
        for part, size in (("weight", 4), ("bias", 1))
    }


def test_colour_order_and_spread_fold_into_the_first_convolution():
    tensors = timm_tensors(16)
    backbone = backbones.BACKBONES["vgg19"]
    weights = backbone.imported(tensors)
    rgb = np.random.RandomState(1).randint(256, size=(3, 3, 3))
    for_timm = (rgb / 255 - np.reshape([0.485, 0.456, 0.406], (3, 1, 1))) / np.reshape(
        [0.229, 0.224, 0.225], (3, 1, 1)
    )
    for_caffe = rgb[::-1] - backbone.preprocessing().mean
    expected = np.tensordot(tensors["features.0.weight"], for_timm, 3)
    assert np.tensordot(weights["conv1_1"][0], for_caffe, 3) == pytest.approx(expected, rel=1e-4)
    assert np.array_equal(weights["conv5_4"][0], tensors["features.30.weight"])


@pytest.fixture
def fetch_from_loopback(tmp_path):
    content, agents = save(timm_tensors(16)), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            agents.append(self.headers["User-Agent"])
            self.send_response(200)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    server = HTTPServer(("127.0.0.1", 0), Hub)
    Thread(target=server.serve_forever, daemon=True).start()
    places = {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": tmp_path / "hub",
        "PYSENTI_CACHE": tmp_path,
    }

    def fetch(name):
        script = f"from pysenti.encoders.backbones import BACKBONES; print(BACKBONES['{name}'].source_sha256(), BACKBONES['{name}'].caffemodel())"
        return subprocess.run(
            [sys.executable, "-c", script], env={**os.environ, **places}, capture_output=True, text=True
        )

    yield fetch, hashlib.sha256(content).hexdigest()
    server.shutdown()
    # With telemetry on, the client names the libraries that are installed.
    assert {part.split("/")[0] for agent in agents for part in agent.split("; ")} <= {
        "unknown",
        "hf_hub",
        "python",
    }


def test_a_download_is_converted_and_a_wrong_one_is_not_kept(fetch_from_loopback, tmp_path):
    fetch, sha256 = fetch_from_loopback
    assert fetch("vgg19").stdout.startswith(sha256)
    assert "wrong checksum" in fetch("vgg16").stderr
    (kept,) = tmp_path.glob("*.caffemodel")
    name, weights = read_caffemodel(kept)
    assert (name, len(weights)) == ("timm/vgg19.tv_in1k", 19)


def test_a_users_caffemodel_gets_oxfords_mean_and_must_have_the_right_depth(tmp_path, monkeypatch):
    monkeypatch.setattr(backbones.Backbone, "net", lambda self: slim_vgg(self.stages))
    write_weights(tmp_path / "19", random_weights(slim_vgg(stages=())), "VGG_ILSVRC_19_layers")
    write_weights(tmp_path / "16", random_weights(slim_vgg()))
    assert backbone_cnn("vgg19", tmp_path / "19").preprocessing.mean.ravel() == pytest.approx(
        [103.939, 116.779, 123.68]
    )
    with pytest.raises(PysentiError, match="19: it has weights for conv3_4, conv4_4, conv5_4"):
        backbone_cnn("vgg16", tmp_path / "19")
    with pytest.raises(PysentiError, match="16: it has no weights for conv3_4"):
        backbone_cnn("vgg19", tmp_path / "16")


def test_the_imported_vgg16_knows_a_cat(real_vgg16, engine):
    from skimage.data import chelsea

    (scores,) = Encoder([backbone_cnn("vgg16")], "prob", engine).encode([chelsea()])
    assert scores[281:286].sum() > 0.95  # ImageNet's five house cats


def test_the_imported_resnet_knows_a_cat(engine):
    from skimage.data import chelsea

    if not backbones.BACKBONES["resnet50"].cache_path().exists():
        pytest.skip("ResNet-50's weights are not cached; a run with BACKBONE=resnet50 fetches them")
    (scores,) = Encoder([backbone_cnn("resnet50")], "prob", engine).encode([chelsea()])
    assert scores[281:286].sum() > 0.95
