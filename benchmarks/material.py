"""The photos, models and captions that pysenti and its peers are timed on. Each is made once, in a folder."""

from __future__ import annotations

import json
import os
import random
import shutil
import sys
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from pysenti.base.files import make_once, write_text
from pysenti.captioning.vocabulary import Vocabulary
from pysenti.encoders.backbones import BACKBONES
from pysenti.encoders.encoder import FEATURE_BLOB, Cnn, backbone_cnn
from pysenti.engines.torch.int8 import openvino
from pysenti.engines.torch.onnx_export import export_onnx
from pysenti.experiments.mvso.nets import bank_net
from pysenti.formats.nets import cut
from pysenti.formats.network import Network
from pysenti.models.folder import ModelFolder, write_cnn, write_network, write_settings
from pysenti.photos.decoding import Preprocessing
from pysenti.photos.finding import photo_paths

sys.path += [str(Path(__file__).with_name("peers")), str(Path(__file__).parent.parent)]
from stock_nets import StockCnn

from tests.small_models import random_weights

DISTINCT_PHOTOS = 1000  # a larger folder repeats them
ENGLISH_ANPS = 4342


@dataclass(frozen=True)
class Material:
    folder: Path
    source: Path  # of photos
    trained: dict[str, Path | None]  # banks, by architecture

    def photos(self, count: int) -> Path:
        """A folder of 500 x 400 JPEGs: parts of the source's photos."""

        def draw(draft: Path) -> None:
            draft.mkdir()
            chance = random.Random(0)
            for number, path in enumerate(islice(cycle(photo_paths([self.source])), DISTINCT_PHOTOS)):
                with Image.open(path) as photo:
                    left, top, right, bottom = (chance.uniform(0, 0.15) * side for side in photo.size * 2)
                    box = (left, top, photo.width - right, photo.height - bottom)
                    photo.convert("RGB").resize((500, 400), box=box).save(draft / f"{number}.jpg", quality=90)

        def link(draft: Path) -> None:
            draft.mkdir()
            for number in range(count):
                os.link(
                    self._made("photos", draw) / f"{number % DISTINCT_PHOTOS}.jpg", draft / f"{number}.jpg"
                )

        return self._made(f"photos-{count}", link)

    def captioner(self) -> Path:
        """Two VGG19s with one trunk, as the Sentiment system has, and the shipped LSTM.

        They are VGG16 with three more convolutions that pass their input on, and cost as much as any.
        """

        def write(draft: Path) -> None:
            vgg16, shipped = backbone_cnn("vgg16"), ModelFolder.open()
            weights = dict(vgg16.network.weights)
            for name, width in (("conv3_4", 256), ("conv4_4", 512), ("conv5_4", 512)):
                weights[name] = [np.zeros((width, width, 3, 3), np.float32), np.zeros(width, np.float32)]
                weights[name][0][:, :, 1, 1] = np.eye(width)
            net = cut(BACKBONES["vgg19"].net(), vgg16.one_photo(), [FEATURE_BLOB])
            second = {**weights, "fc7": [1.01 * blob for blob in weights["fc7"]]}
            cnns = [
                _write_for_all(draft, name, replace(vgg16, network=Network.checked(net, own, draft)))
                for name, own in (("object", weights), ("sentiment", second))
            ]
            decoder = shipped.network("decoder.prototxt", "decoder.caffemodel")
            decoder.net.layer[0].input_param.shape[0].dim[1] *= 2
            decoder.weights["embed_photo"][0] = np.tile(decoder.weights["embed_photo"][0], 2) / 2
            write_network(draft, "decoder", decoder)
            shutil.copy(shipped.file("vocabulary.json"), draft)
            search = {key: shipped.settings[key] for key in ("beam", "length_power")}
            write_settings(draft, "captioner", cnns=cnns, insert="paper", **search)

        return self._made("captioner", write)

    def bank(self, architecture: str) -> Path:
        """A trained bank, or the report's English net with random weights, which has few close calls."""

        def write(draft: Path) -> None:
            cnn = (
                ModelFolder.open(self.trained[architecture]).cnns()[0]
                if self.trained[architecture]
                else untrained()
            )
            mean = cnn.preprocessing.mean.mean(axis=(1, 2), keepdims=True)
            entry = _write_for_all(
                draft, "bank", replace(cnn, preprocessing=replace(cnn.preprocessing, mean=mean))
            )
            write_text(
                draft / "labels.txt", "".join(f"class_{number}\n" for number in range(*cnn.shape("prob")))
            )
            write_settings(draft, "classifier", cnns=[entry])

        def untrained() -> Cnn:
            bank = bank_net(architecture, ENGLISH_ANPS, "english")
            weights = random_weights(bank.deploy())
            next(iter(weights.values()))[0] /= 128
            view = Preprocessing(256, bank.crop, np.full((3, 1, 1), 115, np.float32))
            return Cnn(Network(bank.deploy(), weights), view)

        return self._made(architecture, write)

    def captions(self, count: int) -> tuple[Path, Path]:
        """A result and five references a photo. Words follow Zipf's law, and a photo's captions overlap."""

        def write(draft: Path) -> None:
            known = Vocabulary.load(ModelFolder.open().file("vocabulary.json")).words
            words, chance = np.array([word for word in known if word.isalpha()]), np.random.RandomState(0)
            odds = 1 / np.arange(1, len(words) + 1)
            drawn = chance.choice(len(words), (count, 6, 16), p=odds / odds.sum())
            drawn = np.where(chance.rand(*drawn.shape) < 0.6, drawn[:, :1], drawn)
            rows = [
                {"image_id": photo, "caption": " ".join(words[sentence[: chance.randint(6, 17)]]) + "."}
                for photo, six in enumerate(drawn)
                for sentence in six
            ]
            write_text(draft / "results.json", json.dumps(rows[::6]))
            del rows[::6]
            write_text(draft / "references.json", json.dumps({"annotations": rows}))

        folder = self._made(f"captions-{count}", write)
        return folder / "results.json", folder / "references.json"

    def _made(self, name: str, make) -> Path:
        make_once(self.folder / name, make)
        return self.folder / name


def _write_for_all(folder: Path, name: str, cnn: Cnn) -> dict:
    """The same weights in Caffe's, PyTorch's and OpenVINO's formats."""
    export_onnx(cnn.network, folder / "net.onnx", {})
    openvino().save_model(openvino().Core().read_model(folder / "net.onnx"), folder / f"{name}.xml", False)
    (folder / "net.onnx").unlink()
    with torch.device("meta"):
        names = StockCnn(cnn.network.net).state_dict()
    blobs = (torch.tensor(blob) for layer in cnn.network.weights.values() for blob in layer)
    torch.save(dict(zip(names, blobs)), folder / f"{name}.pt")
    return write_cnn(folder, name, cnn)
