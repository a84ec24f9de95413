"""A trained captioner's run: its model folder, its captions and its scores."""

from __future__ import annotations

import shutil
from collections import Counter
from pathlib import Path
from typing import Any, Mapping, Sequence

from pysenti.analysis.feature_file import read_features
from pysenti.analysis.gallery import PHOTOS_PER_PAGE, write_gallery
from pysenti.analysis.result_file import json_line
from pysenti.base.errors import PysentiError
from pysenti.base.files import write_json, write_text
from pysenti.base.progress import note
from pysenti.captioning.captioner import BIGRAMS_FILE, Captioner
from pysenti.captioning.dataset import VOCABULARY_FILE, load_dataset
from pysenti.captioning.methods import SYSTEMS
from pysenti.captioning.vocabulary import caption_words
from pysenti.encoders.encoder import FEATURE_BLOB, Cnn, backbone_cnn
from pysenti.engines import Engine
from pysenti.experiments.run_folder import RunFolder
from pysenti.formats.network import Network
from pysenti.formats.prototxt import read_net
from pysenti.models.folder import ModelFolder, write_cnn, write_network, write_settings
from pysenti.scoring import METRICS
from pysenti.scoring import evaluate as score_captions

BEAM = 3
LENGTH_POWER = 0.5  # chosen on Flickr8k's dev list
PHOTOS_PER_SEARCH = 128


def system_cnns(backbone: str, weights: Path | None, second_model: Path | None) -> list[Cnn]:
    """The object network, then any second one."""
    if not second_model:
        return [backbone_cnn(backbone, weights)]
    second = ModelFolder.open(second_model)
    second.require_kind("classifier")
    cnns = [backbone_cnn(backbone, weights), second.cnns()[0]]
    if backbone == "resnet50" and len({cnn.identity(FEATURE_BLOB) for cnn in cnns}) == 1:
        raise PysentiError(
            f"{second_model}: only its last layer learned, so its features add nothing; use a VGG"
        )
    return cnns


def package(run: RunFolder, folder: Path, engine: Engine) -> None:
    settings, vocabulary_path = run.settings, run.path / "dataset" / VOCABULARY_FILE
    cnns = system_cnns(settings["backbone"], run.optional_path("weights"), run.optional_path("second_model"))
    if [cnn.identity(FEATURE_BLOB) for cnn in cnns] != settings["networks"]:
        raise PysentiError(f"{run.path}: the networks that made its features have changed since")
    net = read_net(run.path / "deploy.prototxt")
    write_network(folder, "decoder", Network.checked(net, run.trained_weights(), run.last_snapshot()))
    for source in filter(Path.exists, (vocabulary_path, run.path / BIGRAMS_FILE)):
        shutil.copyfile(source, folder / source.name)
    entries = [
        write_cnn(folder, "object", cnns[0], public=None if settings["weights"] else settings["backbone"])
    ]
    entries += [write_cnn(folder, settings["system"], cnn) for cnn in cnns[1:]]
    write_settings(
        folder,
        "captioner",
        cnns=entries,
        insert=SYSTEMS[settings["system"]].insert,
        beam=BEAM,
        length_power=LENGTH_POWER,
        data={"dataset": settings["dataset"], "checksum": settings["data_checksum"]},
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
    write_gallery(out / "gallery.html", results[:PHOTOS_PER_PAGE], SYSTEMS[run.settings["system"]].title)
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
