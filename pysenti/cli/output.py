"""Sending results for photos to the terminal, a file and a page."""

from __future__ import annotations

import os
import sys
from collections import deque
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping, Sequence, Tuple

import click

from pysenti.analysis import old_outputs
from pysenti.analysis.result_file import ResultFile, Resumed
from pysenti.analysis.rows import json_line
from pysenti.base.files import claim, exclusive, writing
from pysenti.base.progress import note, progress_bar
from pysenti.photos.decoding import tune_process_for_photos

Numbered = Iterable[Tuple[int, dict]]  # results, each after its photo's index


def named_inputs(photos: Iterable[str]) -> Iterator[str | Path]:
    """The photos, and the files that the running command was given: lists, labels and those of its models."""
    options = click.get_current_context().params
    values = (value for name, value in options.items() if name not in ("out", "html"))
    paths = chain.from_iterable(value if isinstance(value, tuple) else [value] for value in values)
    for path in (path for path in paths if isinstance(path, Path)):
        yield from path.iterdir() if (path / "model.json").is_file() else [path]
    yield from chain(options["paths"], photos)


def claim_outputs(photos: Sequence[str], out: Path | None, html: Path | None, overwrite: bool) -> None:
    if out:
        claim(out, inputs=named_inputs(photos), overwrite=True)  # its journal tells whether it is ours
    if html:
        claim(html, inputs=named_inputs(photos), overwrite=overwrite, recognise=old_outputs.is_gallery)


def write_page(html: Path, results: Iterable[dict], title: str) -> None:
    from pysenti.analysis.gallery import write_gallery

    write_gallery(html, results, title)
    for page in old_outputs.later_pages(html):
        page.unlink()
    note(f"Wrote {html}")


def deliver(
    photos: Sequence[str],
    compute: Callable[[Sequence[str]], Iterable[dict]],
    as_text: Callable[[dict], str],
    *,
    title: str,
    as_json: bool,
    file: ResultFile | None,
    overwrite: bool,
    html: Path | None,
    own: Sequence[Mapping] | None = None,
) -> None:
    """`own` has each photo's other cells in a table. Exits with 1 at the end if any could not be read."""
    tune_process_for_photos()
    claim_outputs(photos, file and file.path, html, overwrite)
    unreadable = 0

    def computed(indices: Sequence[int]) -> Iterator[dict]:
        results = compute([photos[index] for index in indices])
        for index, result in zip(indices, results):
            yield {"image": result["image"], **own[index], **result} if own else result

    def printed(result: dict) -> str:
        if as_json:
            return json_line(result)
        return "".join(f"{result['image']}\t{line}\n" for line in as_text(result).split("\n"))

    def shown(results: Iterable[dict], pending: int) -> Iterator[dict]:
        nonlocal unreadable
        with progress_bar(title, len(photos), "photos", done=len(photos) - pending) as bar:
            for result in results:
                if as_json or not (file or "error" in result):
                    with bar.external_write_mode():  # which draws the bar anew
                        click.echo(os.fsencode(printed(result)), nl=False)
                if "error" in result:
                    unreadable += 1
                    note(f"Skipped {result['image']}: {result['error']}")
                bar.update()
                yield result

    with ExitStack() as stack:
        results: Numbered
        if file:
            stack.enter_context(exclusive(file.path))
            stack.enter_context(writing(file.path))
            compute([])  # a model that fails to load must do so before the file is touched
            resumed = Resumed(file, photos, own, overwrite)
            written = stack.enter_context(closing(resumed.append(computed(resumed.pending))))
            deque(shown(written, len(resumed.pending)), maxlen=0)
            note(f"Wrote {file.path}: {len(resumed.pending):,} new results")
            results = resumed.results()
        else:
            results = enumerate(shown(computed(range(len(photos))), len(photos)))
        if html:
            write_page(html, (result for _, result in results), title)
        elif not file:
            deque(results, maxlen=0)
    if unreadable:
        sys.exit(1)
