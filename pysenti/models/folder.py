"""Model folders: `model.json`, and the nets, weights and means that it names."""

from __future__ import annotations

import re
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, Collection, Iterator, Mapping

import numpy as np

from pysenti.base.errors import PysentiError, about
from pysenti.base.files import contents_fingerprint, fingerprint, write_json
from pysenti.base.text_files import read_json, read_labels
from pysenti.encoders.backbones import BACKBONES
from pysenti.encoders.cnn import Cnn
from pysenti.formats.blobs import read_mean, read_weights, write_mean, write_weights
from pysenti.formats.nets import check_self_contained, resolve
from pysenti.formats.network import Network
from pysenti.formats.prototxt import read_net, write_prototxt
from pysenti.formats.schema import Message
from pysenti.formats.shapes import Shape, infer_shapes, working_values
from pysenti.models import compact
from pysenti.models.links import refuse_outside_links
from pysenti.photos.decoding import Preprocessing

FORMAT = 2  # which added banks on features, compact weights, and a CNN's blob and way of resizing
MAX_RESIZE = 4096
MAX_CNNS = 8
MAX_NET_BYTES = 1_000_000
MAX_CNN_VALUES = 250_000_000  # for one photo: twice VGG19's
MAX_HEAD_VALUES = 2_500_000  # for one row of a net that reads features, and takes a hundred rows at once
SCORE_BLOB = "prob"
SHIPPED = Path(__file__).parent.with_name("shipped") / "captioner"
SHIPPED_BANK = SHIPPED.with_name("bank")


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    settings: dict[str, Any]
    chosen_language: str | None = None

    @classmethod
    def open(cls, path: str | Path | None = None) -> ModelFolder:
        """The shipped captioner, unless a folder is given."""
        folder = Path(path) if path else SHIPPED
        if not (folder / "model.json").is_file():
            hint = f"; did you mean {folder / 'model'}?" if (folder / "model").is_dir() else ""
            raise PysentiError(f"{folder}: not a model folder: it has no model.json{hint}")
        refuse_outside_links(folder, folder.rglob("*"))
        model = cls(folder, read_json(folder / "model.json"))
        with model.reading():
            if model.settings["format"] not in range(1, FORMAT + 1):
                raise PysentiError(f"{folder}: format {model.settings['format']} needs a newer pysenti")
        return model

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a missing or mistyped setting into a message."""
        try:
            yield
        except (KeyError, IndexError, OverflowError, TypeError, ValueError) as error:
            raise PysentiError(
                f"{self.path / 'model.json'}: a setting is missing or wrong: {error}"
            ) from None

    @property
    def kind(self) -> str | None:
        return self.settings.get("kind")

    @property
    def name(self) -> str:
        """That of its run, for runs/NAME/model."""
        folder = self.path.resolve()
        return folder.parent.name if folder.name == "model" else folder.name

    @property
    def language(self) -> str | None:
        """Only an ANP bank has one."""
        return self.chosen_language or next(iter(self.languages), None)

    @property
    def languages(self) -> list[str]:
        """Its own, and then those that its labels have been translated into."""
        own = self.settings.get("language")
        with self.reading():
            names = [] if own is None else [own, *self.settings.get("translations", ())]
            for name in names:
                if not re.fullmatch(r"[\w-]+", name):
                    raise ValueError(f"'{name}' is not the name of a language")
        return [name.lower() for name in names]

    def in_language(self, language: str | None) -> ModelFolder:
        return replace(self, chosen_language=language)

    @property
    def labels_file(self) -> Path:
        return self.path / "labels.txt"

    def labels(self) -> list[str]:
        return read_labels(needed_file(self.labels_file))

    def require_kind(self, kind: str) -> None:
        if self.kind != kind:
            raise PysentiError(f"{self.path}: this needs a {kind}, and that is a {self.kind}")

    def file(self, name: str) -> Path:
        if Path(name).name != name:
            raise ValueError(f"'{name}' is not a file of this folder")
        return needed_file(self.path / name)

    @property
    def files(self) -> list[Path]:
        return sorted(self.path.iterdir())

    def fingerprint(self) -> str:
        """The same for every copy of the model. Its card and hidden files do not count."""
        files = [file for file in self.files if file.suffix != ".md" and not file.name.startswith(".")]
        return fingerprint([file.name for file in files], contents_fingerprint(files))

    def network(self, net_name: str, weights: str | dict[str, str], crop: int | None = None) -> Network:
        """A CNN comes with the `crop` that it will see. A compact file may stand in for a caffemodel."""
        net = self._net(net_name, lambda net: check_cnn_size(net, crop)) if crop else self.head_net(net_name)
        if not isinstance(weights, str):
            path = self._public_weights(weights)
        elif (self.path / weights).exists() or not (self.path / weights).with_suffix(compact.SUFFIX).exists():
            path = self.file(weights)
        else:
            path = self.file(str(Path(weights).with_suffix(compact.SUFFIX)))
            return Network.checked(net, compact.read_compact(path), path)
        return Network.checked(net, read_weights(path), path)

    def head_net(self, net_name: str) -> Message:
        return self._net(net_name, lambda net: _check_size(net, {}, MAX_HEAD_VALUES))

    def _net(self, name: str, check_size: Callable[[Message], None]) -> Message:
        net = read_model_net(self.file(name))
        with about(self.path / name):
            if not net.layer:
                raise PysentiError("not a deploy net")
            infer_shapes(net)
            check_size(net)
        return net

    def cnns(self) -> list[Cnn]:
        with self.reading():
            entries = self.settings["cnns"]
            if not 0 < len(entries) <= MAX_CNNS:
                raise ValueError(f"'cnns' is empty or has more than {MAX_CNNS}")
            return [
                Cnn(self.network(entry["net"], entry["weights"], view.crop), view, entry.get("blob"))
                for entry, view in zip(entries, map(self._preprocessing, entries))
            ]

    def _preprocessing(self, entry: dict[str, Any]) -> Preprocessing:
        resize, crop, mean = int(entry["resize"]), int(entry["crop"]), entry["mean"]
        if not 0 < crop <= resize <= MAX_RESIZE:
            raise ValueError(f"crop {crop} and resize {resize} are not in order below {MAX_RESIZE}")
        if isinstance(mean, str):
            values = read_mean_image(self.file(mean), resize)
        else:
            values = np.array(mean, np.float32).reshape(3, 1, 1)
        return Preprocessing(resize, crop, values, **entry.get("pixels", {}))

    def _public_weights(self, entry: dict[str, str]) -> Path:
        backbone = {backbone.source: backbone for backbone in BACKBONES.values()}[entry["source"]]
        if backbone.source_sha256() != entry["sha256"]:
            raise PysentiError(f"{self.path}: it was trained on another version of {backbone.source}")
        return backbone.caffemodel()


def needed_file(path: Path) -> Path:
    if not path.is_file():
        raise PysentiError(f"{path}: the model needs this file, and it is missing")
    return path


def read_model_net(path: Path, replaced_types: Collection[str] = ()) -> Message:
    """The net for testing. Models come from strangers, so one that names code or a file is refused whole."""
    if path.stat().st_size > MAX_NET_BYTES:
        raise PysentiError(f"{path}: a model's net may have at most {MAX_NET_BYTES:,} bytes")
    net = read_net(path)
    with about(path):
        check_self_contained(layer for layer in net.layer if layer.type not in replaced_types)
        return resolve(net)


def check_cnn_size(net: Message, crop: int) -> None:
    """A few lines of prototxt can ask for any amount of memory, and Caffe aborts when it gets none."""
    _check_size(net, dict.fromkeys(net.layer[0].top[:1], (1, 3, crop, crop)), MAX_CNN_VALUES)


def _check_size(net: Message, inputs: Mapping[str, Shape], most: int) -> None:
    values = sum(map(working_values, infer_shapes(net, inputs)))
    if values > most:
        raise PysentiError(f"the net holds {values:,} values at once, and a model's may hold {most:,}")


def read_mean_image(path: Path, resize: int) -> np.ndarray:
    image = read_mean(path)
    if image.shape != (3, resize, resize):
        raise PysentiError(f"{path}: the mean is {image.shape}, but photos are resized to {resize}")
    return image


def write_network(folder: Path, name: str, network: Network) -> None:
    write_prototxt(folder / f"{name}.prototxt", network.net)
    write_weights(folder / f"{name}.caffemodel", network.weights, name=network.net.name)


def write_cnn(folder: Path, name: str, cnn: Cnn, public: str | None = None) -> dict[str, Any]:
    """Write a CNN's files and return its entry for model.json. A `public` backbone is named, not copied."""
    weights: Any = f"{name}.caffemodel"
    if public:
        write_prototxt(folder / f"{name}.prototxt", cnn.network.net)
        weights = {"source": BACKBONES[public].source, "sha256": BACKBONES[public].source_sha256()}
    else:
        write_network(folder, name, cnn.network)
    settings = cnn.preprocessing
    mean: Any = [round(value, 4) for value in settings.mean[:, 0, 0].tolist()]
    if settings.mean.size > 3:
        mean = f"{name}_mean.binaryproto"
        write_mean(folder / mean, settings.mean)
    return {
        "net": f"{name}.prototxt",
        "weights": weights,
        "resize": settings.resize,
        "crop": settings.crop,
        "mean": mean,
        **({"blob": cnn.stated_blob} if cnn.stated_blob else {}),
        **({"pixels": pixels} if (pixels := cnn.unusual_preprocessing()) else {}),
    }


def write_settings(folder: Path, kind: str, **settings: Any) -> None:
    write_json(folder / "model.json", {"format": FORMAT, "kind": kind, **settings})
