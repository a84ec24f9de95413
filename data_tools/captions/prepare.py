"""From a dataset as it is distributed to the folder that the captioner trains on."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress
from itertools import chain
from pathlib import Path
from sys import intern
from typing import Iterable, Sequence

import data_tools.captions
import pysenti.captioning
import pysenti.captioning.lexicon
import pysenti.scoring
from data_tools.captions.sources import LAYOUTS, Source, find_source
from data_tools.out_folder import claim_in
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.files import exclusive, file_sha256, fingerprint, write_text
from pysenti.base.progress import note
from pysenti.captioning.caption_files import Caption, read_captions, read_sentences
from pysenti.captioning.dataset import (
    DATASET_FILE,
    VOCABULARY_FILE,
    CaptionDataset,
    CaptionedPhoto,
    save_dataset,
    splits_checksum,
)
from pysenti.captioning.lexicon import sentiment_terms
from pysenti.captioning.vocabulary import MARKERS, Vocabulary, caption_words
from pysenti.photos.names import PhotoFinder
from pysenti.photos.splits import split_photos

MIN_COUNT = 2  # section 5.1 of Shin et al.
MIN_COUNT_WITH_TEXTS = 4


def prepare_dataset(
    name: str,
    data: Path,
    out: Path,
    seed: int = 0,
    images: Path | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    texts: Sequence[Path] = (),
) -> CaptionDataset:
    source = find_source(name, data)
    stamp = out / ".vocabulary.stamp"
    claim_in(out, (DATASET_FILE, VOCABULARY_FILE), [*source.caption_files, *texts], overwrite, stamp.exists())
    splits = _split_photos(
        source, PhotoFinder(images or source.root), seed, LAYOUTS[name].most_held_out, encoding
    )
    sentences = _sentences(texts, splits["val"] + splits["test"], encoding)
    checksum = fingerprint(splits_checksum(splits), sentences) if sentences else splits_checksum(splits)
    with exclusive(out, wait=True):
        vocabulary = None
        with suppress(OSError):
            if stamp.read_text() == _stamp(checksum, out):
                vocabulary = Vocabulary.load(out / VOCABULARY_FILE)
        vocabulary = vocabulary or build_vocabulary(
            chain.from_iterable([*(photo.captions for photo in splits["train"]), *sentences]),
            MIN_COUNT_WITH_TEXTS if sentences else MIN_COUNT,
        )
        if len(vocabulary.words) == len(MARKERS):
            often = f"{MIN_COUNT_WITH_TEXTS} times" if sentences else "twice"
            raise PysentiError(f"{data}: no word occurs {often} in the training captions; there are too few")
        dataset = CaptionDataset(name, splits, vocabulary, checksum, sentences)
        save_dataset(dataset, out)
        write_text(stamp, _stamp(checksum, out))
    return dataset


def _sentences(
    files: Sequence[Path], held_out: Sequence[CaptionedPhoto], encoding: str | None
) -> tuple[tuple[str, ...], ...]:
    """Sentences without photos. A file may hold the dataset's own val and test captions: those go."""
    references = {text for photo in held_out for text in photo.captions}
    groups = [group for file in files for group in read_sentences(file, encoding)]
    kept = [tuple(text for text in group if text not in references) for group in groups]
    if left_out := sum(map(len, groups)) - sum(map(len, kept)):
        note(f"Sentences that are val or test captions, left out: {left_out:,}")
    return tuple(filter(None, kept))


def _stamp(checksum: str, out: Path) -> str:
    """Tagging is the slow step. It is skipped while the captions, its result and the code are the same."""
    packages = (data_tools.captions, pysenti.captioning, pysenti.captioning.lexicon, pysenti.scoring)
    code = [
        path
        for package in packages
        for path in sorted(Path(package.__path__[0]).rglob("*"))
        if path.suffix in (".py", ".txt", ".tsv")
    ]
    return fingerprint(checksum, [file_sha256(path) for path in (out / VOCABULARY_FILE, *code)])


def build_vocabulary(captions: Iterable[str], min_count: int = MIN_COUNT) -> Vocabulary:
    from data_tools.captions.nouns import mostly_nouns  # the tagger takes a second to import

    tokenised = [list(map(intern, caption_words(caption))) for caption in captions]
    counts = Counter(chain.from_iterable(tokenised))
    words = sorted((word for word in counts if counts[word] >= min_count), key=lambda w: (-counts[w], w))
    terms = {word: sentiment_terms()[word] for word in words if word in sentiment_terms()}
    return Vocabulary((*MARKERS, *words), mostly_nouns(tokenised, counts).intersection(words), terms)


def _split_photos(
    source: Source, finder: PhotoFinder, seed: int, most_held_out: int, encoding: str | None
) -> dict[str, list[CaptionedPhoto]]:
    captions_by_path = _gather(source, finder, encoding)
    photos = {
        path: CaptionedPhoto(
            captions[0].image if captions[0].coco_id is None else captions[0].coco_id,
            path,
            tuple(caption.text.strip() for caption in captions),
        )
        for path, captions in captions_by_path.items()
    }
    given = _listed(source, finder, photos) if source.lists else _marked(source, captions_by_path)
    by_id = {photo.id: photo for photo in photos.values()}
    if len(by_id) < len(photos):
        raise PysentiError(f"{some_of(source.caption_files)}: two photos have the same image_id")
    given_ids = {split: [photos[path].id for path in given[split]] for split in given}
    ids = split_photos(given_ids, {id: photo.path for id, photo in by_id.items()}, seed, most_held_out)
    if not ids["train"]:
        raise PysentiError(f"{source.root}: the official lists name none of the photos")
    if not all(ids.values()):
        note("Too few photos to hold any out: val and test repeat train, so their scores mean nothing.")
    return {split: [by_id[id] for id in ids[split] or ids["train"]] for split in ids}


def _gather(source: Source, finder: PhotoFinder, encoding: str | None) -> dict[str, list[Caption]]:
    """The captions of each photo that exists, by its path."""
    by_name = defaultdict(list)
    blank = []
    for file in source.caption_files:
        for caption in read_captions(file, encoding):
            if any(map(str.isalnum, caption.text)):
                by_name[caption.image].append(caption)
            else:
                blank.append(caption.image)
    if not by_name:
        raise PysentiError(f"{some_of(source.caption_files)}: no captions in it")
    by_path: dict[str, list[Caption]] = defaultdict(list)
    missing = []
    for name, captions in by_name.items():
        if path := finder.find(name):
            by_path[path] += captions
        else:
            missing.append(name)
    if not by_path:
        raise PysentiError(
            f"{finder.root}: none of the captions' photos is at any depth here ({some_of(missing, 2)}); "
            "name their folder with --images"
        )
    if blank:
        note(f"Captions with no words, left out: {len(blank):,} (of {some_of(blank)})")
    if missing:
        lost = sum(len(by_name[name]) for name in missing)
        note(f"Missing photos, left out with their {lost:,} captions: {len(missing):,} ({some_of(missing)})")
    return by_path


def _listed(source: Source, finder: PhotoFinder, photos: dict[str, CaptionedPhoto]) -> dict[str, list[str]]:
    split_of: dict[str, str] = {}
    for split, names in source.lists.items():
        for path in filter(None, map(finder.find, names)):
            if path in photos and split_of.setdefault(path, split) != split:
                raise PysentiError(f"{source.root}: {path} is listed for both {split_of[path]} and {split}")
    if len(split_of) < len(photos):
        note(f"Photos in none of the official lists, left out: {len(photos) - len(split_of):,}")
    return {split: [path for path in split_of if split_of[path] == split] for split in source.lists}


def _marked(source: Source, captions_by_path: dict[str, list[Caption]]) -> dict[str, list[str]]:
    given = defaultdict(list)
    for path, captions in captions_by_path.items():
        splits = sorted({caption.split for caption in captions if caption.split}) or ["train"]
        if len(splits) > 1:
            files = some_of(source.caption_files)
            raise PysentiError(f"{files}: {captions[0].image} is in both {splits[0]} and {splits[1]}")
        given[splits[0]].append(path)
    return given
