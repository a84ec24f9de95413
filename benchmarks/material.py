"""The photos, models and captions that pysenti and its peers are timed on. Each is made once, in a folder."""

from __future__ import annotations

import json
import random
import shutil
import sys
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from side_by_side import PEERS, ROOT, measure

from pysenti.base.files import make_once, write_text
from pysenti.captioning.vocabulary import END, Vocabulary
from pysenti.encoders.backbones import BACKBONES, backbone_cnn
from pysenti.encoders.cnn import Cnn
from pysenti.engines.openvino.inference import Model, nodes_of, ops
from pysenti.experiments.mvso.nets import bank_net
from pysenti.experiments.shin.captions.net import captioner_net
from pysenti.formats.nets import cut, output_names, resolve
from pysenti.formats.network import Network
from pysenti.models.folder import ModelFolder, write_cnn, write_network, write_settings
from pysenti.photos.decoding import Preprocessing
from pysenti.photos.finding import photo_paths

sys.path.append(str(ROOT))

from tests.small_models import random_weights

USUAL, TWELVE_MEGAPIXELS = (500, 400), (4000, 3000)
DISTINCT_PHOTOS = {USUAL: 500, TWELVE_MEGAPIXELS: 12}  # a larger folder repeats their pixels
GRAIN = 4  # levels of 255. It gives an enlarged photo the 3 or 4 MB of a camera's
ENGLISH_ANPS = 4342
BATCHES = {"vgg": 8, "caffenet": 32, "inception": 4, "clip": 8}  # for the peers


@dataclass(frozen=True)
class Material:
    folder: Path
    source: Path  # of photos
    trained: dict[str, Path | None]  # banks, by architecture

    def photos(self, count: int, size: tuple[int, int] = USUAL) -> Path:
        """A folder of JPEGs: parts of the source's photos. No two files are equal, so no cache helps."""

        def draw(draft: Path) -> None:
            draft.mkdir()
            chance = random.Random(0)
            grain = (
                np.random.RandomState(0).normal(0, GRAIN, size[::-1]).astype(np.int8)[..., None].repeat(3, 2)
            )
            for number, path in enumerate(islice(cycle(photo_paths([self.source])), DISTINCT_PHOTOS[size])):
                with Image.open(path) as photo:
                    left, top, right, bottom = (chance.uniform(0, 0.15) * side for side in photo.size * 2)
                    box = (left, top, photo.width - right, photo.height - bottom)
                    pixels = np.asarray(photo.convert("RGB").resize(size, box=box))
                pixels = pixels if size == USUAL else cv2.add(pixels, grain, dtype=cv2.CV_8U)
                Image.fromarray(pixels).save(draft / f"{number}.jpg", quality=90)

        def repeat(draft: Path) -> None:
            draft.mkdir()
            for number, path in zip(
                range(count), cycle(sorted(self._made(f"photos-{size[0]}", draw).iterdir()))
            ):
                (draft / f"{number}.jpg").write_bytes(path.read_bytes() + b"%d" % number)

        return self._made(f"photos-{size[0]}-{count}", repeat)

    def clip_for_pycaffe(self) -> Path:
        def write(draft: Path) -> None:
            draft.mkdir()
            write_settings(draft, "encoder", cnns=[write_cnn(draft, "clip", backbone_cnn("clip"))])

        return self._made("clip-caffe", write)

    def clip_for_openvino(self) -> Path:
        convert = [PEERS / "python", ROOT / "benchmarks/peers/open_clip_embed.py"]
        return self._made("clip-openvino", lambda draft: measure([*convert, draft / "clip.xml"])) / "clip.xml"

    def captioner(self) -> Path:
        """Two VGG19s with one trunk, as the Sentiment system has, and the paper's LSTM.

        They are VGG16 with three more convolutions that pass their input on, and cost as much as any.
        The LSTM has random weights, and every sentence runs to the limit of 20 words.
        """

        def write(draft: Path) -> None:
            vgg16, shipped = backbone_cnn("vgg16"), ModelFolder.open()
            weights = dict(vgg16.network.weights)
            for name, width in (("conv3_4", 256), ("conv4_4", 512), ("conv5_4", 512)):
                weights[name] = [np.zeros((width, width, 3, 3), np.float32), np.zeros(width, np.float32)]
                weights[name][0][:, :, 1, 1] = np.eye(width)
            net = cut(BACKBONES["vgg19"].net(), vgg16.one_photo(), [vgg16.blob])
            second = {**weights, "fc7": [1.01 * blob for blob in weights["fc7"]]}
            cnns = [
                _write_for_all(
                    draft, name, replace(vgg16, network=Network.checked(net, own, draft)), BATCHES["vgg"]
                )
                for name, own in (("object", weights), ("sentiment", second))
            ]
            words = Vocabulary.load(Path(shutil.copy(shipped.file("vocabulary.json"), draft))).words
            step = resolve(captioner_net(2 * 4096, len(words)), stages=["step"])
            decoder = Network(step, random_weights(step))
            decoder.weights["predict"][1][END] = -100
            decoder.weights["predict"][0] = decoder.weights["embed_word"][0]
            write_network(draft, "decoder", decoder)
            write_settings(draft, "captioner", cnns=cnns, insert="paper", beam=3, length_power=0.5)

        return self._made("captioner", write)

    def bank(self, architecture: str) -> Path:
        """A trained bank, or the report's English net with random weights."""

        def write(draft: Path) -> None:
            cnn = (
                ModelFolder.open(self.trained[architecture]).cnns()[0]
                if self.trained[architecture]
                else untrained()
            )
            mean = cnn.preprocessing.mean.mean(axis=(1, 2), keepdims=True)
            entry = _write_for_all(
                draft,
                "bank",
                replace(cnn, preprocessing=replace(cnn.preprocessing, mean=mean)),
                BATCHES[architecture],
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


def _write_for_all(folder: Path, name: str, cnn: Cnn, batch: int) -> dict:
    """The same weights in Caffe's and OpenVINO's formats."""
    from openvino import save_model  # after pysenti's runtime, which turns its reports off

    folder.mkdir(exist_ok=True)
    photos = {cnn.input_blob: (batch, *cnn.shape(cnn.input_blob))}
    batched = cnn.network.between(photos, output_names(cnn.network.net))
    inputs, blobs = nodes_of(batched)
    results = [ops.result(blobs[blob]) for blob in output_names(cnn.network.net)]
    save_model(Model(results, list(inputs.values())), folder / f"{name}.xml", False)
    return write_cnn(folder, name, cnn)
