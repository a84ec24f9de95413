"""Rebuild pysenti/captioning/lexicon/words/sentiwordnet.tsv from SentiWordNet_3.0.0.txt."""

from __future__ import annotations

from pathlib import Path

import click

from pysenti.base.files import write_text
from pysenti.base.text_files import read_list
from pysenti.captioning.lexicon import SCORES_FILE

THRESHOLD = 0.5  # section 1 of Shin et al.
CREDIT = f"""\
# Derived from SentiWordNet 3.0.0 by Stefano Baccianella, Andrea Esuli and Fabrizio Sebastiani.
# Copyright 2010 ISTI-CNR, http://sentiwordnet.isti.cnr.it
# It and this table are under CC BY-SA 3.0: http://creativecommons.org/licenses/by-sa/3.0/
# Changes: only one-word adjectives with a score of {THRESHOLD} or more, each with the largest positive and
# the largest negative score of its adjective senses. Made by scripts/build_sentiwordnet_table.py.
"""


@click.command(help=__doc__)
@click.argument("sentiwordnet", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(sentiwordnet: Path) -> None:
    scores: dict[str, tuple[float, float]] = {}
    for line in read_list(sentiwordnet):
        if line.startswith("a\t"):
            _, _, positive, negative, senses, _ = line.split("\t")
            for sense in senses.split():
                word = sense.partition("#")[0]
                most_positive, most_negative = scores.get(word, (0.0, 0.0))
                scores[word] = max(most_positive, float(positive)), max(most_negative, float(negative))
    rows = [
        f"{word}\t{positive:g}\t{negative:g}\n"
        for word, (positive, negative) in sorted(scores.items())
        if max(positive, negative) >= THRESHOLD and word.replace("-", "").isalpha()
    ]
    if not rows:
        raise click.ClickException(f"{sentiwordnet}: no adjective rows; this is not SentiWordNet 3.0")
    write_text(SCORES_FILE, CREDIT + "".join(rows))


if __name__ == "__main__":
    main()
