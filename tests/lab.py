"""The commands of the Makefile's experiments, on coloured squares and a slim VGG."""

import os
import shlex
import subprocess
from functools import cached_property
from unittest.mock import patch

from pysenti.encoders.backbones import Backbone
from pysenti.engines import choose_engine
from pysenti.formats.blobs import write_weights
from pysenti.formats.prototxt import read_net, to_text
from tests.small_models import parse_net, slim_vgg, slim_vgg_weights, write_caption_data, write_photos
from tests.support import ROOT, invoke

FEELINGS = {"red": ["angry", "hot"], "green": ["peaceful"], "blue": ["sad"]}


def make(*arguments, status=0):
    """Run the command that make gives for a target in this process, which sees a test's patches."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    options = ["--dry-run", "--no-print-directory", "-C", ROOT, f"ENGINE={choose_engine().name}"]
    printed = subprocess.run(["make", *options, *arguments], env=environment, capture_output=True, text=True)
    program, *words = shlex.split(printed.stdout.splitlines()[-1])
    with patch(
        "pysenti.scoring.meteor.missing_requirement", lambda: "Java, which takes ten seconds to start"
    ):
        return invoke(os.path.basename(program), *words, status=status)


def tiny_net(path):
    """In place of `read_net` in pysenti.formats.prototxt, it makes the packaged nets a few values wide."""
    net = read_net(path)
    if path.parent.name != "prototxt" or path.stem not in ("captioner", "caffenet", "inception", "vgg"):
        return net
    if path.stem == "captioner":
        return parse_net(to_text(net).replace(": 512", ": 10").replace(": 256", ": 6"))
    for layer in net.layer:
        if layer.type == "Convolution":
            layer.convolution_param.num_output = 2
        if layer.type == "InnerProduct":
            layer.inner_product_param.num_output = 6
    return net


class Lab:
    def __init__(self, folder):
        self.folder, self.runs = folder, folder / "runs"
        self.weights = folder / "slim.caffemodel"
        write_weights(self.weights, slim_vgg_weights(slim_vgg()))
        self.photos = write_photos(folder / "photos", each=12)

    def invoke(self, *arguments, **options):
        with patch.object(Backbone, "net", lambda backbone: slim_vgg(backbone.stages)):
            return invoke(*arguments, **options)

    def prepare(self, kind, dataset, name, *options, status=0):
        common = ("--backbone", "vgg16", "--weights", self.weights)
        return self.invoke(
            "pysenti-data", "prepare", kind, dataset, self.runs / name, *common, *options, status=status
        )

    def finish(self, name):
        run = self.runs / name
        start = ["-weights", run / "start.caffemodel"] if (run / "start.caffemodel").exists() else []
        self.invoke(
            "pysenti",
            "train",
            "-solver",
            run / "solver.prototxt",
            *start,
            "--resume",
            "--log",
            run / "train.log",
        )
        self.invoke("pysenti", "package", run)
        with patch(
            "pysenti.scoring.meteor.missing_requirement", lambda: "Java, which takes ten seconds to start"
        ):
            self.invoke("pysenti", "evaluate", run)
        return run

    def captioner(self, name, system, *options, iterations=40, dataset=None):
        self.prepare(
            "captioner",
            dataset or self.captions,
            name,
            "--system",
            system,
            "--max-iter",
            iterations,
            *options,
        )
        return self.finish(name)

    def classifier(self, name, *options, iterations=60):
        self.prepare(
            "classifier",
            self.labels,
            name,
            "--images",
            self.folder / "photos",
            "--max-iter",
            iterations,
            *options,
        )
        return self.finish(name)

    @cached_property
    def captions(self):
        invoke(
            "pysenti-data",
            "captions",
            "custom",
            write_caption_data(self.folder / "data"),
            self.folder / "captions",
        )
        return self.folder / "captions"

    @cached_property
    def labels(self):
        """Written here, so that each class has photos in each split, and some have two labels."""
        folder, classes = self.folder / "labels", ["angry", "peaceful", "sad", "hot"]
        folder.mkdir()
        (folder / "classes.txt").write_text("\n".join(classes))
        photos = list(self.photos.items())
        for split, part in {"train": photos[:24], "val": photos[24:30], "test": photos[30:]}.items():
            rows = [
                f"{path.name} {classes.index(label)}"
                for number, (path, colour) in enumerate(part)
                for label in FEELINGS[colour][: 2 if split == "train" and number < 6 else 1]
            ]
            (folder / f"{split}.txt").write_text("\n".join(rows))
        return folder

    @cached_property
    def imagenet_plus(self):
        return self.captioner("imagenet+", "imagenet+")

    @cached_property
    def sentiment(self):
        return self.classifier("sentiment")
