"""Addresses to photos in a folder. A file is there whole and checked, or not at all."""

from __future__ import annotations

import asyncio
import hashlib
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import AsyncIterator, Callable, Iterable
from urllib.parse import unquote

from data_tools.web.addresses import web_address
from data_tools.web.client import Client, together
from data_tools.web.failures import DEAD, FAILED, NOT_A_PHOTO, OK, PLACEHOLDER, TOO_LARGE, WEB_PAGE, Failure
from data_tools.web.journal import Journal, Outcome
from data_tools.web.settings import Network
from pysenti.base.files import remove
from pysenti.base.progress import note
from pysenti.photos.decoding import UnreadablePhoto, open_upright

COLUMNS = ("image", "url", "status", "cause")
# Fixed, unlike PHOTO_SUFFIXES: a change would rename photos that earlier runs have stored.
KEPT_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm"),
    *(".heic", ".heif", ".avif"),
)
AT_ONCE = 128  # over all hosts
FLICKR_PATH = re.compile(r"/\d{1,6}/(\d{1,15}_[0-9a-f]{10}(?:_[0-9a-z]{1,2})?\.(?:jpg|png|gif))", re.ASCII)
PATH_OF_URL = re.compile(r"(?:[^/?#]*//[^/?#]*)?([^?#]*)")
PLACEHOLDER_NAME = re.compile(r"(?i)(photo_unavailable\w*|removed)\.(png|gif|jpg)")  # Flickr's and Imgur's
FLICKR_PLACEHOLDER = "6a92790b1c2a301c6e7ddef645dca1f53ea97ac2"  # the SHA-1 in Caffe's Flickr Style example
CROWD = 5  # so many addresses that redirect to one picture make it a placeholder
UNAVAILABLE = "a picture that stands in for a missing photo"


def photo_name(url: str) -> str:
    """A path below the folder, safe on any system, that depends on the address alone.

    Flickr's photos keep their names, which hold their ids and are the same on each of Flickr's hosts.
    """
    path = PATH_OF_URL.split(url, 1)[1]
    flickr = FLICKR_PATH.fullmatch(path)
    digest = hashlib.sha256((path if flickr else url).encode()).hexdigest()
    stem, suffix = os.path.splitext(unquote(path).rpartition("/")[2].lower())
    stem = re.sub(r"[^a-z0-9]+", "_", stem)[:60].strip("_") or "photo"
    name = flickr[1] if flickr else f"{stem}-{digest[2:18]}{suffix if suffix in KEPT_SUFFIXES else '.jpg'}"
    return f"photos/{digest[:2]}/{name}"


class PhotoStore:
    def __init__(self, out: Path, journal: Journal, client: Client, checkers: ThreadPoolExecutor) -> None:
        self.out = out
        self.journal = journal
        self.client = client
        self.checkers = checkers
        self.drafts = out / ".drafts"
        self.placeholders = {
            FLICKR_PLACEHOLDER,
            *(_sha1(path.read_bytes()) for path in client.network.placeholders),
        }
        self.statuses: Counter[str] = Counter()
        self.first_causes: dict[str, str] = {}

    def has(self, url: str) -> bool:
        try:
            return (
                os.path.getsize(os.path.join(self.out, photo_name(url))) > 0
            )  # a power cut leaves empty files
        except FileNotFoundError:
            return False

    async def fetch(self, urls: Iterable[str], advance: Callable[[], object] = lambda: None) -> None:
        """Fetch those that are not finished. `urls` is read as it is needed."""
        waiting = iter(urls)

        async def work(draft: Path) -> None:
            for url in waiting:
                if not self._is_finished(url) and self.journal.first_time(f"url {url}"):
                    try:
                        await self._fetch(url, draft)
                    except Failure as failure:
                        self.journal.record(url, Outcome(failure.status, failure.cause))
                advance()

        workers = range(max(AT_ONCE, self.client.network.per_host))
        await together(work(self.drafts / f"{id(waiting)}-{worker}") for worker in workers)

    def _is_finished(self, url: str) -> bool:
        if self.has(url):
            return True
        outcome = self.journal.outcome(url)
        return outcome is not None and (
            outcome.status in (DEAD, PLACEHOLDER, NOT_A_PHOTO)
            or outcome[:2] == (TOO_LARGE, self.client.too_large)
        )

    async def _fetch(self, url: str, draft: Path) -> None:
        address = web_address(url)
        reply = await self.client.retried(self.client.follow, address)
        reply.require_success()
        path, loop = self.out / photo_name(url), asyncio.get_running_loop()
        digest = await loop.run_in_executor(self.checkers, _draft, reply.body, draft)
        landing = None if reply.url == address else str(reply.url.with_query(None))
        if digest in self.placeholders or (landing and PLACEHOLDER_NAME.fullmatch(reply.url.name)):
            self.journal.record(url, Outcome(PLACEHOLDER, UNAVAILABLE, digest))
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        self.journal.record(url, Outcome(OK, "", digest, landing))  # first, so that no file lacks its digest
        draft.replace(path)

    def drop_placeholders(self) -> None:
        """Some show only once all has come. Judging at the end also makes the order of arrival not matter."""
        for url, digest in self.journal.kept_with(
            self.placeholders | self.journal.placeholder_digests(CROWD)
        ):
            (self.out / photo_name(url)).unlink(missing_ok=True)
            self.journal.record(url, Outcome(PLACEHOLDER, UNAVAILABLE, digest))
        url, times = self.journal.most_repeated()
        if times >= CROWD:
            note(
                f"{times:,} addresses gave the same picture. If it is a placeholder, run again with "
                f"--placeholder {self.out / photo_name(url)}"
            )

    def cells(self, url: str) -> list[str]:
        """A manifest's COLUMNS for the address. It counts in the summary."""
        kept = self.has(url)
        outcome = Outcome(OK) if kept else self.journal.outcome(url)
        if outcome is None or (outcome.status == OK and not kept):
            outcome = Outcome(FAILED, "the list or the folder changed meanwhile")
        self.statuses[outcome.status] += 1
        self.first_causes.setdefault(outcome.status, outcome.cause)
        return [photo_name(url) if kept else "", url, outcome.status, outcome.cause]

    def summary(self) -> str:
        lost = [
            f"{status}: {count:,} (first: {self.first_causes[status]})"
            for status, count in self.statuses.most_common()
            if status != OK
        ]
        again = ["Run the command again to retry those that failed."] if self.statuses[FAILED] else []
        return "\n".join([f"photos: {self.statuses[OK]:,} of {sum(self.statuses.values()):,}", *lost, *again])

    def is_complete(self) -> bool:
        return self.statuses[OK] > 0 and not self.statuses[FAILED]


@asynccontextmanager
async def open_store(out: Path, journal: Journal, network: Network) -> AsyncIterator[PhotoStore]:
    checkers = ThreadPoolExecutor(os.cpu_count())
    async with Client(network) as client:
        store = PhotoStore(out, journal, client, checkers)
        store.drafts.mkdir(exist_ok=True)
        try:
            yield store
        finally:
            checkers.shutdown()
            remove(store.drafts)


def _sha1(content: bytes) -> str:
    return hashlib.sha1(content).hexdigest()


def _draft(content: bytes, draft: Path) -> str:
    """Write what came, and decode it with the loader that training uses. Returns its digest."""
    if content[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise Failure(NOT_A_PHOTO, WEB_PAGE)
    draft.write_bytes(content)
    try:
        open_upright(draft, 1)
    except UnreadablePhoto as error:
        raise Failure(NOT_A_PHOTO, error.cause) from None
    return _sha1(content)
