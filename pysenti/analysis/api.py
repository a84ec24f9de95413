"""The everyday commands as Python functions."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable

import numpy as np
import pandas as pd

from pysenti.analysis.describer import Describer, split_rows
from pysenti.analysis.detections import cells
from pysenti.analysis.photo_table import PhotoTable
from pysenti.analysis.rows import column_type, kind_of, typed
from pysenti.analysis.search import best_matches, clip_encoder, query_row
from pysenti.base.errors import PysentiError
from pysenti.base.progress import progress_bar
from pysenti.detection.model_choice import ModelPaths, feature_cnns
from pysenti.encoders.encoder import Encoder
from pysenti.engines import choose_engine
from pysenti.photos.decoding import UnreadablePhoto, path_of
from pysenti.photos.finding import find_photos, photo_rows


def describe(
    photos: Any,
    model: ModelPaths = None,
    *,
    languages: str | Iterable[str] = (),
    top: int = 5,
    labels: str | Path | None = None,
    scores: str | Path | None = None,
    engine: str | None = None,
    gpu: str | int | None = None,
    precision: str = "auto",
) -> PhotoTable:
    """A flat DataFrame with each photo's caption, pairs, sentiment, arousal and emotions.

    A table's or a DataFrame's own columns come along. An unreadable photo has its cause under `error`.
    """
    rows = list(photo_rows(photos))
    describer = Describer.load(
        model,
        top,
        languages=languages,
        labels=labels,
        scores=scores,
        engine=engine,
        gpu=gpu,
        precision=precision,
    )
    own = split_rows(rows, describer.columns)
    columns, records = describer.columns, []
    with progress_bar("Describing", len(rows), "photos") as bar:
        for result in describer.stream(own.photos):
            records.append(tuple(map(cells(result).get, columns)))
            bar.update()
    table = PhotoTable.of(pd.DataFrame(records, columns=columns), own.photos)
    if isinstance(photos, (pd.DataFrame, pd.Series)) and len(photos) == len(table):
        table.index = photos.index
    for place, (name, free) in enumerate(own.names.items(), start=1):
        if isinstance(photos, pd.DataFrame):
            values = photos.iloc[:, list(map(str, photos.columns)).index(name)].array
        else:
            values = _typed_column([row.columns.get(name) for row in rows])
        table.insert(place, free, values)
    return table


def _typed_column(texts: list[Any]) -> list[Any]:
    """Numbers if every cell spells one, and otherwise the text as it is."""
    kind = column_type(map(kind_of, texts))
    return [typed(text, kind) for text in texts]


def search(
    text: str | None = None,
    photos: Any = None,
    *,
    like: Any = None,
    top: int = 20,
    engine: str | None = None,
    gpu: str | int | None = None,
    precision: str = "auto",
) -> PhotoTable:
    """The photos that best fit an English sentence, or are most `like` a photo: `image` and `score`.

    The index is each photo's place among those given, or its index in a DataFrame or Series.
    """
    if text is not None and like is not None:
        raise PysentiError("search takes words or `like`, not both: search(like=photo, photos=photos)")
    found, examples = find_photos(photos), [None] if like is None else find_photos(like)
    if len(examples) != 1:
        raise PysentiError(f"`like` must be one photo, not {len(examples):,}")
    encoder = clip_encoder(engine, gpu, precision)
    best, _ = best_matches(encoder, query_row(encoder, text, examples[0]), found, top)
    places = [place for place, _ in best]
    is_indexed = isinstance(photos, (pd.DataFrame, pd.Series)) and len(photos) == len(found)
    records = [(path_of(found[place]), score) for place, score in best]
    frame = pd.DataFrame(records, photos.index[places] if is_indexed else places, ["image", "score"])
    return PhotoTable.of(frame, [found[place] for place in places])


def features(
    photos: Any,
    model: ModelPaths = None,
    *,
    blob: str | None = None,
    engine: str | None = None,
    gpu: str | int | None = None,
    precision: str = "auto",
) -> np.ndarray:
    """A row of float32 for each photo, as `pysenti features` saves them. An unreadable photo is an error."""
    found = find_photos(photos)
    cnns = feature_cnns(model, (), blob)
    encoder = Encoder(cnns, blob, choose_engine(engine, gpu, precision))
    rows = np.empty((len(found), *(encoder.shape if blob else [encoder.size])), np.float32)
    for place, row in enumerate(encoder.encode(found) if blob else encoder.cached(found)):
        if isinstance(row, UnreadablePhoto):
            raise row
        rows[place] = row.reshape(rows.shape[1:])
    return rows


def compare_groups(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """What `describe --by` reports, from a table of `describe`: a row a group, and the difference of two."""
    from pysenti.analysis import group_report
    from pysenti.analysis.groups import Grouping, group_column

    if not isinstance(table, pd.DataFrame) or not {"image", "sentiment"} <= set(table.columns):
        raise PysentiError("compare_groups takes a table from describe, with its image and sentiment columns")
    records = table.rename(columns=str).astype(object).where(lambda cells: cells.notna(), None)
    grouping = Grouping(records["image"].tolist(), group_column(by, records.columns))
    for index, row in enumerate(records.itertuples(index=False, name=None)):
        grouping.add(index, dict(zip(records.columns, row)))
    rows = group_report.as_rows(grouping.comparison())
    return pd.DataFrame(rows, columns=group_report.COLUMNS).set_index("group")
