"""Sending results for photos to the terminal, a file and a page."""

from __future__ import annotations

import sys
from collections import deque
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Sequence, Tuple

import click

from pysenti.analysis import old_outputs
from pysenti.analysis.gallery import page_sample, write_gallery
from pysenti.analysis.result_file import ResultFile, Resumed
from pysenti.analysis.rows import json_line, valid_text, write_table
from pysenti.analysis.spread import Compute, help_out, shared_out
from pysenti.base.files import claim, exclusive, writing
from pysenti.base.progress import note, progress_bar
from pysenti.base.workers import Workers
from pysenti.photos.decoding import tune_process_for_photos

if TYPE_CHECKING:
    from pysenti.analysis.describer import OwnColumns
    from pysenti.analysis.groups import Comparison, Grouping

Numbered = Iterable[Tuple[int, dict]]  # results, each after its photo's index


def named_inputs(photos: Iterable[str]) -> Iterator[str | Path]:
    """The photos, and the files that the running command was given: lists, labels and those of its models."""
    options = click.get_current_context().params
    values = (value for name, value in options.items() if name not in ("out", "html", "summary"))
    paths = chain.from_iterable(value if isinstance(value, tuple) else [value] for value in values)
    for path in (path for path in paths if isinstance(path, Path)):
        yield from path.iterdir() if (path / "model.json").is_file() else [path]
    yield from chain(options["paths"], photos)


def claim_outputs(photos: Sequence[str], overwrite: bool, *outputs: Path | None) -> None:
    paths = [path for path in outputs if path]
    claim(*paths, inputs=named_inputs(photos), overwrite=overwrite, recognise=old_outputs.is_gallery)


def write_page(html: Path, results: Sequence[dict], title: str, **more: Any) -> None:
    write_gallery(html, results, title, **more)
    for page in old_outputs.later_pages(html):
        page.unlink()
    note(f"Wrote {html}")


def print_result(result: dict, as_json: bool, as_text: Callable[[dict], str]) -> None:
    lines = (f"{result['image']}\t{line}\n" for line in ([] if as_json else as_text(result).split("\n")))
    text = json_line(result) if as_json else "".join(lines)
    click.echo(text.encode("utf-8", "surrogateescape"), nl=False)


def deliver(
    photos: Sequence[str],
    compute: Compute,
    as_text: Callable[[dict], str],
    *,
    title: str,
    as_json: bool,
    file: ResultFile | None,
    overwrite: bool,
    html: Path | None,
    own: OwnColumns | None = None,
    grouping: Grouping | None = None,
    summary: Path | None = None,
) -> None:
    """`own` has each photo's other cells in a table. Exits with 1 at the end if any could not be read."""
    tune_process_for_photos()
    settings = file.settings if file else ""
    if not Workers.current().leads:
        return help_out(compute, settings)
    claim_outputs(photos, True, file.path if file else None)  # its journal tells whether it is ours
    claim_outputs(photos, overwrite, html, summary)
    unreadable = 0

    def computed(indices: Sequence[int]) -> Iterator[dict]:
        results = shared_out(compute, [photos[index] for index in indices], settings)
        return (
            {"image": result["image"], **own.cells(index), **result} if own else result
            for index, result in zip(indices, results)
        )

    def shown(results: Iterable[dict], pending: int) -> Iterator[dict]:
        nonlocal unreadable
        with progress_bar(title, len(photos), "photos", done=len(photos) - pending) as bar:
            for result in results:
                if as_json or not (file or grouping or "error" in result):
                    with bar.external_write_mode():  # which draws the bar anew
                        print_result(result, as_json, as_text)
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
            own_cells = map(own.cells, range(len(photos))) if own else None
            resumed = Resumed(file, photos, own_cells, overwrite)
            written = stack.enter_context(closing(resumed.append(computed(resumed.pending))))
            deque(shown(written, len(resumed.pending)), maxlen=0)
            others = f"; it keeps {resumed.other_rows:,} of other photos" if resumed.other_rows else ""
            note(f"Wrote {file.path}: {len(resumed.pending):,} new results{others}")
            results = resumed.results() if html or grouping else ()
        else:
            results = enumerate(shown(computed(range(len(photos))), len(photos)))
        on_page: dict[int, dict] = {}
        sample = page_sample(len(photos)) if html else ()
        for index, result in results:
            if grouping:
                grouping.add(index, result)
            if index in sample:
                on_page[index] = result
    comparison = _report(grouping, summary, as_json) if grouping else None
    if html:
        indices = sorted(on_page)
        groups = grouping and [grouping.name_of(index, on_page[index]) for index in indices]
        shown_results = [on_page[index] for index in indices]
        write_page(html, shown_results, title, total=len(photos), comparison=comparison, groups=groups)
    if unreadable:
        sys.exit(1)


def _report(grouping: Grouping, summary: Path | None, as_json: bool) -> Comparison:
    from pysenti.analysis import group_report

    comparison = grouping.comparison()
    click.echo(valid_text(group_report.as_text(comparison)), err=as_json)
    if summary:
        write_table(summary, group_report.COLUMNS, group_report.as_rows(comparison))
        note(f"Wrote {summary}")
    return comparison
