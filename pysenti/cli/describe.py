from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pysenti.cli.options import FILE, detector_options, result_options, table_name


@click.command("describe")
@click.option("--by", metavar="COLUMN", help="Compare the groups of a table's column, or of 'folder'.")
@click.option("--summary", type=FILE, callback=table_name, help="Save the comparison of --by as a table.")
@result_options
@detector_options
def command(
    paths: tuple[str, ...],
    models: tuple[Path, ...],
    by: str | None,
    summary: Path | None,
    as_json: bool,
    out: Path | None,
    html: Path | None,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Give photos a caption, pairs, a sentiment and emotions.

    PATH is a photo, a folder (searched to any depth) or a table, whose columns come along.
    --model replaces the shipped captioner or the shipped bank, according to its kind.
    """
    if summary and not by:
        raise click.UsageError("--summary goes only with --by")
    if summary and out and summary.resolve() == out.resolve():
        raise click.UsageError("--summary and --out must be two files")

    from pysenti.analysis.describer import Describer, as_text, split_rows
    from pysenti.analysis.detections import cells
    from pysenti.analysis.result_file import ResultFile
    from pysenti.base.files import fingerprint
    from pysenti.cli.launch import spread_over_gpus
    from pysenti.cli.output import deliver
    from pysenti.photos.finding import photo_rows

    describer = Describer.load(models, **settings)
    spread_over_gpus(describer.detector.engine)
    table = split_rows(photo_rows(paths), describer.columns)
    photos, columns = list(map(str, table.photos)), table.joined(describer.columns)
    grouping = None
    if by:
        from pysenti.analysis.groups import Grouping, group_column

        grouping = Grouping(photos, group_column(table.names.get(by, by), columns))
    file = None
    if out:
        file = ResultFile(out, fingerprint(describer.fingerprint(), columns), columns, cells, flat=True)
    deliver(
        photos,
        describer.stream,
        as_text,
        title=", ".join(Path(path).absolute().name for path in paths) if len(paths) < 4 else "Photos",
        as_json=as_json,
        file=file,
        overwrite=overwrite,
        html=html,
        own=table if table.names else None,
        grouping=grouping,
        summary=summary,
    )
