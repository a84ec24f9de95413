"""`pysenti score`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from pysenti.cli.encoding import encoding_option
from pysenti.cli.options import EXISTING_FILE


@click.command("score")
@click.argument("results", type=EXISTING_FILE)
@click.argument("references", type=EXISTING_FILE)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--no-meteor", is_flag=True, help="Skip METEOR, which needs Java and is the slowest.")
@click.option("--intervals", is_flag=True, help="Add 95% bootstrap intervals over the photos.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For the intervals.")
@encoding_option
def command(
    results: Path, references: Path, as_json: bool, no_meteor: bool, intervals: bool, seed: int
) -> None:
    """Score captions with BLEU, ROUGE-L, CIDEr and METEOR.

    RESULTS has one caption a photo, REFERENCES any number. Each may be COCO's results or annotations,
    Karpathy's JSON, a JSON object of {id: [captions]}, a Flickr token file, or JSON Lines or CSV with
    `image` and `caption`.
    """
    from pysenti.scoring import METRICS, evaluate
    from pysenti.scoring.pairing import read_pair

    evaluation = evaluate(*read_pair(results, references), meteor=not no_meteor)
    scores = evaluation.scores()
    bounds = evaluation.intervals(seed=seed) if intervals else {}
    if as_json:
        click.echo(json.dumps({**scores, "intervals": bounds} if intervals else scores))
        return
    for name, title in METRICS.items():
        value = "not computed" if scores[name] is None else f"{scores[name]:.4f}"
        bound = bounds.get(name)
        click.echo(f"{title:8} {value}" + (f"  ({bound[0]:.4f} to {bound[1]:.4f})" if bound else ""))
    click.echo(scores["signature"])
