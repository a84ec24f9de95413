"""A list of addresses to photos and a manifest."""

from __future__ import annotations

import asyncio
from pathlib import Path

from data_tools.web.journal import Journal, open_journal
from data_tools.web.outputs import MANIFEST, Report, table_writer
from data_tools.web.photo_store import COLUMNS, open_store
from data_tools.web.settings import Network
from data_tools.web.url_lists import UrlList, read_url_list
from pysenti.base.errors import PysentiError
from pysenti.base.progress import progress_bar


def download(
    path: Path, out: Path, network: Network, *, encoding: str | None = None, overwrite: bool = False
) -> Report:
    urls = read_url_list(path, encoding)
    total = sum(1 for _ in urls.rows())  # which also finds a bad line before the first request
    if not total:
        raise PysentiError(f"{path}: it lists no photo")
    with open_journal(out, f"download {path.name}", [MANIFEST], path, overwrite) as journal:
        return asyncio.run(_download(urls, total, out, journal, network))


async def _download(urls: UrlList, total: int, out: Path, journal: Journal, network: Network) -> Report:
    async with open_store(out, journal, network) as store:
        with progress_bar("Downloading", total, "photos") as bar:
            await store.fetch((url for url, _ in urls.rows()), bar.update)
        store.drop_placeholders()
        with table_writer(out / MANIFEST, [*COLUMNS, *urls.columns]) as write:
            for url, cells in urls.rows():
                write([*store.cells(url), *cells])
        return Report(store.summary(), store.is_complete())
