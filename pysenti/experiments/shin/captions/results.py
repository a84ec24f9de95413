"""A trained captioner's run: its settings, its model folder, its captions and its scores."""

from __future__ import annotations

import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

from pysenti.analysis.feature_file import read_features
from pysenti.analysis.gallery import write_gallery
from pysenti.analysis.rows import json_line
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import write_json, write_text
from pysenti.base.progress import note
from pysenti.captioning.captioner import BIGRAMS_FILE, Captioner
from pysenti.captioning.dataset import VOCABULARY_FILE, load_dataset
from pysenti.captioning.memory import MEMORY
from pysenti.captioning.methods import SYSTEMS
from pysenti.captioning.phrasing import PHRASING_FILE
from pysenti.captioning.vocabulary import caption_words
from pysenti.encoders.cnn import Cnn
from pysenti.engines import Engine
from pysenti.experiments.recipe import Settings
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.nets import resolve
from pysenti.formats.network import Network
from pysenti.formats.prototxt import read_net, write_prototxt
from pysenti.models.folder import ModelFolder, write_cnn, write_network, write_settings
from pysenti.scoring import METRICS
from pysenti.scoring import evaluate as score_captions

# Chosen on Flickr8k's dev list: for the paper's captioner, and for one with a memory.
SEARCH, GUIDED_SEARCH = {"beam": 3, "length_power": 0.5}, {"beam": 5, "length_power": 0.7}
PHOTOS_PER_SEARCH = 128
GALLERY_PHOTOS = 200


@dataclass(frozen=True)
class CaptionSettings(Settings):
    system: str = "imagenet+"
    second_model: str | None = None

    def cnns(self) -> list[Cnn]:
        """The object network, then any second one."""
        variable = SYSTEMS[self.system].second_model
        if not variable:
            return [self.cnn()]
        if not self.second_model:
            raise PysentiError(
                f"the {self.system} system needs {variable}=, the model folder of its second network"
            )
        second = ModelFolder.open(self.second_model)
        second.require_kind("classifier")
        cnns = [self.cnn(), second.cnns()[0]]
        if len({cnn.identity(cnn.blob) for cnn in cnns}) == 1:
            raise PysentiError(
                f"{self.second_model}: only its last layer learned, so its features add nothing; use a VGG"
            )
        return cnns


def package(run: RunFolder, folder: Path, engine: Engine) -> None:
    settings, deploy = CaptionSettings.of(run), run.path / "deploy.prototxt"
    cnns, weights, net = settings.cnns(), run.trained_weights(), resolve(read_net(run.net), stages=["step"])
    if [cnn.identity(cnn.blob) for cnn in cnns] != run.record["networks"]:
        raise PysentiError(f"{run.path}: the networks that made its features have changed since")
    if not any(layer.type == "Data" for layer in net.layer):  # format 1 kept the step apart
        write_prototxt(deploy, net)
    decoder = Network.checked(read_net(deploy), weights, run.last_snapshot())
    if lost := [name for name in weights if name not in decoder.weights]:
        raise PysentiError(
            f"{deploy}: it lacks the trained layers {some_of(lost)}; the stage 'step' needs them"
        )
    write_network(folder, "decoder", decoder)
    extras = [run.path / "dataset" / VOCABULARY_FILE, run.path / BIGRAMS_FILE, run.path / PHRASING_FILE]
    extras += run.path.glob(f"{MEMORY}.*")
    for source in filter(Path.exists, extras):
        shutil.copyfile(source, folder / source.name)
    entries = [write_cnn(folder, "object", cnns[0], public=None if settings.weights else settings.backbone)]
    entries += [write_cnn(folder, settings.system, cnn) for cnn in cnns[1:]]
    write_settings(
        folder,
        "captioner",
        cnns=entries,
        insert=SYSTEMS[settings.system].insert,
        **(GUIDED_SEARCH if (folder / f"{MEMORY}.prototxt").exists() else SEARCH),
        data={"dataset": run.record["dataset"], "checksum": run.record["data_checksum"]},
    )


def caption_split(run: RunFolder, captioner: Captioner, split: str, insert: str | None = None) -> list[dict]:
    photos, features = read_features(run.path / f"{split}_features.npy")
    if not photos:
        raise PysentiError(f"{run.path}: its dataset has no {split} photos")
    starts = range(0, len(photos), PHOTOS_PER_SEARCH)
    described = (
        result
        for start in starts
        for result in captioner.describe(features[start : start + PHOTOS_PER_SEARCH], insert)
    )
    return [{"image": photo, **result} for photo, result in zip(photos, described)]


def evaluate(run: RunFolder, engine: Engine, split: str, out: Path) -> dict[str, Any]:
    results = caption_split(run, Captioner(ModelFolder.open(run.model), engine), split)
    photos = {photo.path: photo for photo in load_dataset(run.path / "dataset").splits[split]}
    references = {path: photo.captions for path, photo in photos.items()}
    write_text(out / "captions.jsonl", "".join(map(json_line, results)))
    coco_results = [
        {"image_id": photos[result["image"]].id, "caption": result["caption"]} for result in results
    ]
    write_json(out / "coco_results.json", coco_results)
    write_gallery(out / "gallery.html", results[:GALLERY_PHOTOS], SYSTEMS[run.record["system"]].title)
    note(f"Scoring {len(results):,} captions")
    scored = score_captions({result["image"]: result["caption"] for result in results}, references)
    return {
        "photos_scored": len(results),
        "scores": scored.scores(),
        "intervals": scored.intervals(),
        "terms": term_statistics(results, references),
    }


def summary(figures: Mapping[str, Any]) -> str:
    scores = figures["scores"]
    return ", ".join(
        f"{title} {scores[name]:.3f}" for name, title in METRICS.items() if scores[name] is not None
    )


def term_statistics(
    results: Sequence[dict], references: Mapping[str, Sequence[str]]
) -> dict[str, Any] | None:
    """What n-gram scores miss: whether people used the term, how varied terms are, and repeats."""
    inserted = [result for result in results if result["term"]]
    if not inserted:
        return None
    counts = Counter(result["term"] for result in inserted)
    commonest, uses = counts.most_common(1)[0]
    in_reference = sum(
        any(result["term"] in caption_words(caption) for caption in references[result["image"]])
        for result in inserted
    )
    return {
        "in_reference": in_reference / len(inserted),
        "distinct": len(counts),
        "commonest": commonest,
        "commonest_share": uses / len(inserted),
        "repeats": sum(result["term"] in result["factual"].split() for result in inserted) / len(inserted),
    }
