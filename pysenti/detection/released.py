"""The files of MVSO and DeepSentiBank as their authors released them. They are only ever read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from pysenti.base.errors import PysentiError, about, some_of
from pysenti.base.files import contents_fingerprint
from pysenti.base.text_files import MAX_LABELS, limited_labels, read_json, read_labels
from pysenti.detection.names import LANGUAGES
from pysenti.encoders.cnn import Cnn
from pysenti.formats.blobs import read_weights
from pysenti.formats.nets import check_self_contained, cut
from pysenti.formats.network import Network
from pysenti.formats.schema import Message
from pysenti.models.folder import (
    MAX_RESIZE,
    SCORE_BLOB,
    check_cnn_size,
    needed_file,
    read_mean_image,
    read_model_net,
)
from pysenti.models.links import refuse_outside_links
from pysenti.photos.decoding import Preprocessing

DATA_LAYERS = ("Data", "ImageData")
RESIZE = 256  # where the net does not say
MAX_JSON_BYTES = 100 * MAX_LABELS  # classes.json is read whole


@dataclass(frozen=True)
class ReleasedBank:
    """Answers the calls that `detect` and `features` make of a ModelFolder."""

    path: Path  # the folder that the user named, which may also hold score files
    name: str
    language: str
    net_file: Path
    weights_file: Path
    mean_file: Path
    labels_file: Path

    kind = "classifier"

    @property
    def files(self) -> list[Path]:
        return [self.net_file, self.weights_file, self.mean_file, self.labels_file]

    def fingerprint(self) -> str:
        return contents_fingerprint(self.files)

    def labels(self) -> list[str]:
        refuse_outside_links(self.path, [self.labels_file])
        if self.labels_file.suffix != ".json":
            return read_labels(needed_file(self.labels_file))
        if needed_file(self.labels_file).stat().st_size > MAX_JSON_BYTES:
            raise PysentiError(
                f"{self.labels_file}: over {MAX_JSON_BYTES:,} bytes, too large for class names"
            )
        names = read_json(self.labels_file)
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise PysentiError(f"{self.labels_file}: not a list of class names")
        return limited_labels(names, self.labels_file)

    def cnns(self) -> list[Cnn]:
        refuse_outside_links(self.path, self.files)
        net = read_model_net(needed_file(self.net_file), DATA_LAYERS)
        with about(self.net_file):
            resize, crop = _photo_sizes(net)
            _add_scores(net)
            net = cut(net, {net.layer[0].top[0]: (1, 3, crop, crop)}, [SCORE_BLOB])
            check_self_contained(net.layer)  # a second data layer may be left
            check_cnn_size(net, crop)
        mean = read_mean_image(needed_file(self.mean_file), resize)
        network = Network.checked(net, read_weights(needed_file(self.weights_file)), self.weights_file)
        return [Cnn(network, Preprocessing(resize, crop, mean))]


def find_released(path: Path) -> list[ReleasedBank]:
    """The banks in a folder and in its subfolders, or the one whose weights `path` is."""
    if path.is_file():
        return [bank for bank in _banks_in(path.parent, path.parent) if bank.weights_file == path]
    folders = [path, *sorted(folder for folder in path.glob("[!._]*") if folder.is_dir())]
    banks = [bank for folder in folders for bank in _banks_in(folder, path)]
    return sorted(banks, key=lambda bank: LANGUAGES.index(bank.language))


def _banks_in(folder: Path, root: Path) -> Iterator[ReleasedBank]:
    """A bank whose weights are absent is among them, so that a message can name the file."""
    nets = sorted(
        {file.stem for file in folder.glob("[!.]*_*.*") if file.suffix in (".prototxt", ".caffemodel")}
    )
    mvso = [name for name in nets if name.partition("_")[0] in LANGUAGES]
    for name in mvso:
        language = name.partition("_")[0]
        files = (
            *(f"{name}.prototxt", f"{name}.caffemodel"),
            *(f"{language}_meanimage.binaryproto", f"{language}_label.txt"),
        )
        yield ReleasedBank(root, name, language, *(folder / file for file in files))
    # DeepSentiBank's weights come with no suffix, and people rename them.
    weights = [file for file in folder.glob("caffe_sentibank*") if not file.suffix and file.is_file()]
    if weights or ((folder / "classes.json").is_file() and (folder / "test.prototxt").is_file()):
        weights = weights or [file for file in folder.glob("[!.]*.caffemodel") if file.stem not in mvso]
        if len(weights) > 1:
            names = some_of(sorted(file.name for file in weights))
            raise PysentiError(f"{folder}: DeepSentiBank's weights could be any of {names}; keep one there")
        yield ReleasedBank(
            root,
            "deepsentibank",
            "english",
            folder / "test.prototxt",
            weights[0] if weights else folder / "caffe_sentibank_train_iter_250000",
            folder / "imagenet_mean.binaryproto",
            folder / "classes.json",
        )


def _add_scores(net: Message) -> None:
    """A net for testing may end in its loss, with no probabilities."""
    losses = [layer for layer in net.layer if layer.type == "SoftmaxWithLoss"]
    if losses and not any(SCORE_BLOB in layer.top for layer in net.layer):
        net.layer.add(name=SCORE_BLOB, type="Softmax", bottom=losses[-1].bottom[:1], top=[SCORE_BLOB])


def _photo_sizes(net: Message) -> tuple[int, int]:
    """The resize and the crop, from the first layer. The paths in a data layer are its author's."""
    if not net.layer or not net.layer[0].top or net.layer[0].type not in ("Input", *DATA_LAYERS):
        raise PysentiError("it does not start with an input or a data layer")
    first = net.layer[0]
    listed, transform = first.image_data_param, first.transform_param
    if (
        listed.scale != 1
        or transform.scale != 1
        or transform.mean_value
        or listed.new_height != listed.new_width
    ):
        raise PysentiError(
            f"layer '{first.name}': only a square resize, a mean image and a crop are supported"
        )
    resize = listed.new_height or RESIZE
    crop = transform.crop_size or listed.crop_size or resize
    if first.type == "Input":
        shape = [size for shape in first.input_param.shape[:1] for size in shape.dim]
        if len(shape) != 4 or shape[1] != 3 or shape[2] != shape[3]:
            raise PysentiError(f"its input {shape} is not a batch of square colour photos")
        crop = shape[2]
    if not 0 < crop <= resize <= MAX_RESIZE:
        raise PysentiError(f"crop {crop} and resize {resize} are not in order below {MAX_RESIZE}")
    return resize, crop
