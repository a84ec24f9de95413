from __future__ import annotations

import sys
from pathlib import Path

import click

from pysenti.cli.options import EXISTING_FILE, path_options, result_options


@click.command("search", options_metavar="[OPTIONS] TEXT")
@click.option(
    "--like", type=EXISTING_FILE, metavar="PHOTO", help="Look for photos like this, in place of TEXT."
)
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, help="How many photos to give.")
@result_options
@path_options()
def command(
    paths: tuple[str, ...],
    like: Path | None,
    top: int,
    as_json: bool,
    out: Path | None,
    html: Path | None,
    overwrite: bool,
    engine: str | None,
    gpu: str | None,
    precision: str,
) -> None:
    """Rank photos by how well they fit an English sentence, or by their likeness to a photo.

    PATH is a photo, a folder (searched to any depth) or a list file.
    """
    text, sources = (None, paths) if like else (paths[0], paths[1:])
    if not sources:
        raise click.UsageError('give the words and then the photos, as in: search "a cat on a sofa" photos/')

    from pysenti.analysis.rows import write_table
    from pysenti.analysis.search import best_matches, clip_encoder, query_row
    from pysenti.base.progress import note
    from pysenti.base.workers import Workers
    from pysenti.cli.output import claim_outputs, print_result, write_page
    from pysenti.photos.decoding import tune_process_for_photos
    from pysenti.photos.finding import photo_paths

    if not Workers.current().leads:  # under torchrun, one worker is enough
        return
    tune_process_for_photos()
    photos = list(dict.fromkeys(photo_paths(sources)))
    claim_outputs(photos, overwrite, out, html)
    encoder = clip_encoder(engine, gpu, precision)
    best, unreadable = best_matches(encoder, query_row(encoder, text, like), photos, top)
    results = [{"image": photos[index], "score": score} for index, score in best]
    for result in results if as_json or not out else ():
        print_result(result, as_json, lambda result: f"{result['score']:.3f}")
    if out:
        write_table(out, ["image", "score"], results)
        note(f"Wrote {out}")
    if html:
        write_page(html, results, f"Photos like {like.name}" if like else f"Photos of \u201c{text}\u201d")
    if unreadable:
        sys.exit(1)
