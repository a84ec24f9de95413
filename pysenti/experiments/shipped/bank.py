"""Rebuild the shipped bank: `python -m pysenti.experiments.shipped.bank DATA`."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

import numpy as np

from pysenti.base.errors import PysentiError
from pysenti.base.files import exclusive, file_sha256, staged, write_text
from pysenti.base.tables import csv_text
from pysenti.detection import ontology
from pysenti.detection.bank import BANK, PAIR_COLUMNS, pairs_file
from pysenti.detection.bank_files import write_bank
from pysenti.detection.feelings import FEELINGS
from pysenti.engines import Engine, choose_engine
from pysenti.experiments.shipped.captioner_text import SOURCES as TEXT_SOURCES
from pysenti.experiments.shipped.captioner_text import text_groups, unscored_groups
from pysenti.experiments.shipped.feelings import fit_all_feelings, rated_photos
from pysenti.experiments.shipped.pairs import noun_bank_net, noun_bank_weights
from pysenti.formats.network import Network
from pysenti.formats.prototxt import packaged_net
from pysenti.models.compact import compact
from pysenti.models.folder import SHIPPED_BANK, write_network
from pysenti.photos.splits import shuffled

FLICKR = "caption-text/flickr30k.token.gz"
SOURCES = ("oasis/OASIS.csv", "twitter/labels.csv", *TEXT_SOURCES, FLICKR)
FLICKR_PHOTOS, FLICKR_SENTENCES = 2500, 3  # the shortest of each photo
CARD = "README.md"


def build_bank(data: Path, out: Path, engine: Engine) -> None:
    checksums = {name: file_sha256(data / name) for name in SOURCES}
    rows = rated_photos(data, engine)[1]
    feelings = fit_all_feelings(rows)
    nouns = sorted(ontology.nouns(), key=lambda noun: len(noun.adjectives))
    sizes = [len(noun.adjectives) for noun in ontology.nouns()]
    order = np.argsort(np.repeat(sizes, sizes), kind="stable")  # of the pairs, as the nouns now lie
    flickr = {tuple(sorted(group, key=len)[:FLICKR_SENTENCES]) for group in unscored_groups(data, FLICKR)}
    groups = [*text_groups(data, 0), *shuffled(flickr, 0)[:FLICKR_PHOTOS]]
    weights = noun_bank_weights(nouns, groups, rows.features.mean(axis=0), feelings["valence"])
    head = Network(noun_bank_net(nouns), weights)
    with exclusive(out), staged(out) as draft:
        draft.mkdir()
        for language in ontology.LANGUAGES:
            pairs = (ontology.pairs(language)[place] for place in order)
            cells = ([getattr(pair, column) for column in PAIR_COLUMNS] for pair in pairs)
            write_text(pairs_file(draft, language), csv_text([PAIR_COLUMNS, *cells]))
        english, *translations = ontology.LANGUAGES
        labels = [ontology.pairs(english)[place].label for place in order]
        write_bank(draft, head, labels, english, translations=translations, data=checksums)
        compact(draft / f"{BANK}.caffemodel", int8_layers=["nouns", "pairs"])
        write_network(draft, FEELINGS, Network(packaged_net(FEELINGS), feelings))
        if (out / CARD).exists():
            shutil.copyfile(out / CARD, draft / CARD)


if __name__ == "__main__":
    try:
        build_bank(Path(sys.argv[1]), SHIPPED_BANK, choose_engine(precision="fp32"))
    except (PysentiError, OSError) as error:
        sys.exit(str(error))
