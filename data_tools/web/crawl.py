"""Searching the photo services: section 4.1 of both papers, and section 2 of the MVSO report."""

from __future__ import annotations

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import AsyncIterator, Iterator, Sequence

from data_tools.web.client import Client, together
from data_tools.web.deviantart import DeviantArt
from data_tools.web.failures import DEAD, Failure
from data_tools.web.flickr import Flickr
from data_tools.web.journal import Journal, open_journal
from data_tools.web.outputs import MANIFEST, Report, table_writer
from data_tools.web.photo_store import COLUMNS, PhotoStore, open_store, photo_name
from data_tools.web.service import Photo, Service
from data_tools.web.settings import Network, Search
from pysenti.base.errors import PysentiError, some_of
from pysenti.base.progress import note, progress_bar

COMMENTS, METADATA = "comments.csv", "metadata.csv"
TABLES = {"terms": [MANIFEST, COMMENTS], "anps": [MANIFEST], "keywords": [METADATA]}
CREDIT = ("id", "owner", "owner_name", "licence", "page")
DESCRIPTION = ("id", "owner", "title", "description", "tags", "url", "owner_name", "licence", "page")
MOST_FAILURES = 10  # photos in a row whose comments fail, before the service counts as down
GO_ON = "run the command again to go on from here"


def crawl(
    kind: str,
    queries: Sequence[str],
    out: Path,
    search: Search,
    network: Network,
    *,
    job: str,
    source: Path,
    overwrite: bool,
) -> Report:
    """`kind` is a key of TABLES. `source` is the input file, and `job` tells this crawl from another."""
    services = _chosen(kind, search)
    if kind != "anps":
        queries = [query.replace("_", " ") for query in queries]

    async def run(journal: Journal) -> Report:
        # The user names the services' addresses; only what their replies name is a stranger's.
        trusting = replace(network, allow_private=True, max_megabytes=Network.max_megabytes)
        async with AsyncExitStack() as stack:
            clients = [
                await stack.enter_async_context(Client(trusting, 3600 / search.calls_per_hour))
                for _ in services
            ]
            opened = [service(client, journal, search) for service, client in zip(services, clients)]
            if kind == "keywords":
                return await _describe(opened[0], queries, out)
            store = await stack.enter_async_context(open_store(out, journal, network))
            return await _collect(opened, queries, store, with_comments=kind == "terms")

    with open_journal(out, job, TABLES[kind], source, overwrite) as journal:
        return asyncio.run(run(journal))


def _chosen(kind: str, search: Search) -> list[type[Service]]:
    able: list[type[Service]] = [Flickr, DeviantArt] if kind == "terms" and not search.licences else [Flickr]
    named = [service for service in able if service.name in search.services]
    if len(named) < len(set(search.services)):
        raise PysentiError("ANPs, keywords and --licences are for Flickr only")
    chosen = named or [service for service in able if any(service.given_keys())]
    lacking = [service for service in chosen or able if not all(service.given_keys())]
    if lacking:
        keys = [" and ".join(service.key_variables) for service in lacking]
        raise PysentiError(f"set {(', and ' if chosen else ', or ').join(keys)} in the environment")
    for service in able if not named else ():
        if service not in chosen:
            note(f"Leaving out {service.name}: {service.key_variables[0]} is not set.")
    return chosen


async def _found(service: Service, query: str) -> list[tuple[str, Photo]]:
    """The query's photos, each once, with the search that found it first.

    A service that fails is given up, and from then on yields only what earlier runs got from it.
    """
    found: dict[str, tuple[str, Photo]] = {}
    try:
        async for source, photo in service.search(query):
            if photo.url:
                found.setdefault(photo.id, (source, photo))
            if len(found) == service.settings.photos:
                break
    except Failure as failure:
        service.give_up(f"{service.name}: the search for {query!r} failed: {failure.cause}; {GO_ON}")
    except PysentiError as error:  # it refuses the keys
        service.give_up(str(error))
    return list(found.values())


def _stop_if_all_failed(services: Sequence[Service]) -> None:
    if all(service.fault for service in services):
        raise PysentiError("\n".join(service.fault for service in services))


def _with_progress(title: str, queries: Sequence[str]) -> Iterator[str]:
    with progress_bar(title, len(queries), "queries") as bar:
        for query in queries:
            yield query
            bar.update()


def _note_fruitless(queries: Sequence[str], counts: Counter[str]) -> None:
    if fruitless := [query for query in queries if not counts[query]]:
        note(f"Queries that found nothing: {len(fruitless):,} ({some_of(fruitless)})")


async def _describe(service: Service, queries: Sequence[str], out: Path) -> Report:
    for query in _with_progress("Searching", queries):
        await _found(service, query)
        _stop_if_all_failed([service])
    counts: Counter[str] = Counter()
    with table_writer(out / METADATA, ["keyword", *DESCRIPTION]) as write:
        for query in queries:
            for _, photo in await _found(service, query):
                write([query, *(getattr(photo, name) for name in DESCRIPTION)])
                counts[query] += 1
    _note_fruitless(queries, counts)
    return Report(f"{METADATA}: {sum(counts.values()):,} rows for {len(counts):,} keywords", bool(counts))


async def _collect(
    services: Sequence[Service], queries: Sequence[str], store: PhotoStore, with_comments: bool
) -> Report:
    """Fetch from the services side by side, then write the tables from the journal, in a fixed order."""
    unanswered = await together(_fetch(service, queries, store, with_comments) for service in services)
    _stop_if_all_failed(services)
    store.drop_placeholders()
    for service in services:
        service.is_offline = True

    async def rows() -> AsyncIterator[tuple[Service, str, str, Photo]]:
        for query in queries:
            for service in services:
                for source, photo in await _found(service, query):
                    yield service, query, source, photo

    counts: Counter[str] = Counter()
    header = [*COLUMNS, "term" if with_comments else "anp", "source", "service", *CREDIT]
    with table_writer(store.out / MANIFEST, header) as write:
        async for service, query, source, photo in rows():
            write(
                [
                    *store.cells(photo.url),
                    query,
                    source,
                    service.name,
                    *(getattr(photo, name) for name in CREDIT),
                ]
            )
            counts[query] += 1
    _note_fruitless(queries, counts)
    if not with_comments:
        return Report(store.summary(), store.is_complete())

    comments = 0
    with table_writer(store.out / COMMENTS, ["image", "text"]) as write:
        async for service, _, _, photo in rows():
            if _wants_comments(service, photo, store, "write"):
                with suppress(Failure):  # which the summary reports
                    for comment in await service.comments(photo):
                        write([photo_name(photo.url), comment])
                        comments += 1
    lacking = [
        service.fault
        or f"{service.name}: the comments of {len(failed):,} photos failed ({min(failed.values())}); {GO_ON}"
        for service, failed in zip(services, unanswered)
        if failed or service.fault
    ]
    summary = "\n".join([store.summary(), f"comments: {comments:,}", *lacking])
    return Report(summary, store.is_complete() and not lacking)


def _wants_comments(service: Service, photo: Photo, store: PhotoStore, step: str) -> bool:
    """A photo that several terms find has its comments once."""
    return (
        photo.may_have_comments
        and store.has(photo.url)
        and store.journal.first_time(f"{step} {service.name} {photo.id}")
    )


async def _fetch(
    service: Service, queries: Sequence[str], store: PhotoStore, with_comments: bool
) -> dict[str, str]:
    """Returns the ids of the photos whose comments failed, with the cause."""
    unanswered: dict[str, str] = {}
    in_a_row = 0
    for query in _with_progress(service.name, queries):
        photos = [photo for _, photo in await _found(service, query)]
        await store.fetch(photo.url for photo in photos)
        for photo in photos:
            if with_comments and not service.fault and _wants_comments(service, photo, store, "fetch"):
                try:
                    await service.comments(photo)
                    in_a_row = 0
                except Failure as failure:
                    unanswered[photo.id] = failure.cause
                    in_a_row += 1
                    if in_a_row == MOST_FAILURES:
                        advice = "leave it out with --service" if failure.status == DEAD else GO_ON
                        service.give_up(f"{service.name} gives no comments: {failure.cause}; {advice}")
                except PysentiError as error:  # it refuses the keys
                    service.give_up(str(error))
        if service.fault:
            break
    return unanswered
