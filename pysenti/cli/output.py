"""Sending results for photos to the terminal, a file and a gallery."""

from __future__ import annotations

import os
import sys
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, Iterable, Iterator, Sequence

import click

from pysenti.analysis.result_file import ResultFile, json_line
from pysenti.base.files import exclusive, writing
from pysenti.base.progress import note, progress_bar
from pysenti.photos.decoding import tune_process_for_photos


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
) -> None:
    """Exits with 1, after the last photo, if any could not be read."""
    tune_process_for_photos()
    unreadable = 0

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
        if file:
            stack.enter_context(exclusive(file.path))
            stack.enter_context(writing(file.path))
            compute([])  # a model that fails to load must do so before the file is touched
            pending = file.resume(photos, overwrite)
            deque(shown(file.append(compute(pending)), len(pending)), maxlen=0)
            note(f"Wrote {file.path}: {len(pending):,} new results")
        results = file.results() if file else shown(compute(photos), len(photos))
        if html:
            from pysenti.analysis.gallery import write_gallery

            write_gallery(html, results, title)
            note(f"Wrote {html}")
        elif not file:
            deque(results, maxlen=0)
    if unreadable:
        sys.exit(1)
