"""A DataFrame that a notebook shows with a thumbnail in each row."""

from __future__ import annotations

from typing import Any, ClassVar, Iterator, Mapping, Sequence

import pandas as pd

from pysenti.analysis.pages import TEMPLATES, render_page, thumbnail
from pysenti.photos.decoding import Photo, path_of

THUMBNAIL_SIZE = 128
MOST_ROWS, MOST_COLUMNS = 30, 16
# A photo in memory has no name. Its scores find it again, however the table is sorted, cut or renumbered.
KEY_COLUMNS = ("score", "score1", "sentiment")


class PhotoTable(pd.DataFrame):
    _metadata: ClassVar[list[str]] = ["_in_memory"]  # which pandas hands on to tables made from this one
    _in_memory: Mapping[tuple, Photo] = {}

    @property
    def _constructor(self) -> type[PhotoTable]:
        return PhotoTable

    @classmethod
    def of(cls, frame: pd.DataFrame, photos: Sequence[Photo]) -> PhotoTable:
        table = cls(frame)
        table._in_memory = {key: photo for key, photo in zip(table._keys(), photos) if not path_of(photo)}
        return table

    def __getstate__(self) -> dict[str, Any]:
        """Open files cannot be pickled, and photos would make the pickle large."""
        return {**super().__getstate__(), "_in_memory": {}}

    def _keys(self) -> Iterator[tuple]:
        return map(tuple, self[[name for name in KEY_COLUMNS if name in self.columns]].to_numpy())

    def _repr_html_(self) -> str | None:
        if list(self.columns).count("image") != 1:
            return super()._repr_html_()
        shown = self.head(MOST_ROWS)
        photos = (
            name if isinstance(name, str) else self._in_memory.get(key)
            for name, key in zip(shown["image"], shown._keys())
        )
        cells = shown.iloc[:, :MOST_COLUMNS].astype(object).where(lambda cells: cells.notna(), "")
        return render_page(
            TEMPLATES / "notebook.html",
            columns=cells.columns,
            rows=zip(
                ("" if photo is None else thumbnail(photo, THUMBNAIL_SIZE) for photo in photos),
                cells.itertuples(name=None),
            ),
            shape=self.shape,
        )
