"""HTTP that is polite to each host, with retries, time limits and a size cap."""

from __future__ import annotations

import asyncio
import gzip
import io
import time
import zlib
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, AsyncIterator, Awaitable, Callable, Iterable, Mapping, TypeVar

import aiohttp
from yarl import URL

from data_tools.web.addresses import PublicResolver, refuse_private_number, web_address
from data_tools.web.failures import DEAD, FAILED, TOO_LARGE, Failure, Passing, RateLimited
from data_tools.web.settings import Network
from pysenti.base.progress import note

Result = TypeVar("Result")

# DeviantArt refuses a client that has no name or takes no compression.
HEADERS = {"User-Agent": "pysenti (dataset collection)", "Accept-Encoding": "gzip"}
REDIRECTS = (301, 302, 303, 307, 308)
MOST_REDIRECTS = 10
LONGEST_WAIT = 3600  # seconds
SHORTEST_PAUSE, LONGEST_INTERVAL = 0.01, 10  # seconds, after a rate limit
MOST_PAUSES = 9  # in a row. Doubling from a second, they outlast DeviantArt's block of about five minutes.
MOST_BLAME = 2  # for one address, which may be refused at any rate
RECOVERY = 0.99  # so the rate doubles again with every 70 answers
LIMITS_A_RETRY = 5
TIMEOUTS_A_REQUEST = 10  # ends a reply that drips and never stalls
LIBRARY_ERRORS = (
    (asyncio.TimeoutError, "timed out"),
    (aiohttp.ClientPayloadError, "cut off"),
    (aiohttp.ClientSSLError, "no trusted TLS connection"),
    (aiohttp.ClientConnectorDNSError, "no such host"),
    (aiohttp.ClientConnectorError, "no connection"),
    (Exception, "broken reply"),
)


@dataclass(frozen=True)
class Reply:
    url: URL
    status: int
    headers: Mapping[str, str]
    body: bytes

    def require_success(self) -> None:
        if self.status != 200:
            raise Failure(DEAD if self.status in (404, 410) else FAILED, f"HTTP {self.status}")


class Host:
    """Spaces the requests to one host, and slows them down when the host limits their rate."""

    def __init__(self, name: str | None, at_once: int, interval: float) -> None:
        self.name = name
        self.slots = asyncio.Semaphore(at_once)
        self.interval = interval  # the least time between requests
        self.slowed_interval = 0.0  # grows at a rate limit, and shrinks with each answer
        self.users = 0
        self.ready_at = 0.0
        self.pauses = 0  # for rate limits, since the last answer
        self.answers = 0  # since the last pause
        self.paused_at = 0.0
        self.refusal = ""
        self.blamed: Counter[URL] = Counter()  # how often each waiting address has slowed the host
        self.hold(interval)  # a run that was just killed may have made a call

    def hold(self, seconds: float) -> None:
        if seconds >= 60 and self.ready_at < time.monotonic() + 30:
            note(f"{self.name} asks for a pause; waiting {seconds:,.0f} s.")
        self.ready_at = max(self.ready_at, time.monotonic() + seconds)

    async def ready(self) -> None:
        while self.pauses <= MOST_PAUSES:
            if (wait := self.ready_at - time.monotonic()) <= 0:
                self.ready_at = time.monotonic() + max(self.interval, self.slowed_interval)
                return
            await asyncio.sleep(wait)
        raise Failure(FAILED, self.refusal)  # waiting as long for each of its addresses would never end

    def slow_down(self, url: URL, sent_at: float, seconds_asked: float, first_pause: float) -> None:
        """Requests that were under way together count as one refusal."""
        if sent_at >= self.paused_at:
            pause = seconds_asked or min(max(first_pause, SHORTEST_PAUSE) * 2**self.pauses, LONGEST_WAIT)
            if not self.pauses and self.blamed[url] < MOST_BLAME:
                self.blamed[url] += 1
                # The pause is shared among the answers that came before it, so a rare refusal slows little.
                interval = max(self.interval, self.slowed_interval)
                step = min(pause / max(self.answers, 1), max(interval, 2 * SHORTEST_PAUSE))
                self.slowed_interval = min(interval + step, LONGEST_INTERVAL)
            if self.pauses < MOST_PAUSES:
                self.hold(pause)
            self.pauses, self.answers = self.pauses + 1, 0
            self.paused_at = time.monotonic()
        self.hold(seconds_asked)

    def speed_up(self, url: URL, sent_at: float) -> None:
        del self.blamed[url]
        if sent_at >= self.paused_at:
            self.pauses, self.answers = 0, self.answers + 1
            self.slowed_interval *= RECOVERY if self.slowed_interval > SHORTEST_PAUSE / 10 else 0

    def is_idle(self) -> bool:
        is_paced = self.interval or self.slowed_interval or self.pauses
        return not (self.users or is_paced) and self.ready_at <= time.monotonic()


class Client:
    """Use it in `async with`. `interval` is the least time between two requests to a host."""

    def __init__(self, network: Network, interval: float = 0.0) -> None:
        self.network = network
        self.interval = interval
        self.hosts: dict[str | None, Host] = {}
        self.most_bytes = int(network.max_megabytes * 1e6)
        self.too_large = f"more than {network.max_megabytes:g} MB"

    async def __aenter__(self) -> Client:
        timeout = self.network.timeout
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=2,
                resolver=None if self.network.allow_private else PublicResolver(),
            ),
            timeout=aiohttp.ClientTimeout(
                TIMEOUTS_A_REQUEST * timeout, sock_connect=timeout, sock_read=timeout
            ),
            headers=HEADERS,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,  # aiohttp would unpack past the size cap
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.session.close()

    async def retried(self, attempt: Callable[..., Awaitable[Result]], *arguments: Any) -> Result:
        """A rate limit is not this request's fault: it has more tries, and the host sets the wait."""
        failures = limits = 0
        while True:
            try:
                return await attempt(*arguments)
            except RateLimited:
                limits += 1
                if limits > LIMITS_A_RETRY * self.network.retries:
                    raise
            except Passing:
                if failures == self.network.retries:
                    raise
                await asyncio.sleep(min(self.network.retry_wait * 2**failures, LONGEST_WAIT))
                failures += 1

    async def follow(self, url: URL) -> Reply:
        """Each redirect passes the same checks as the first address, and waits its turn at its own host."""
        for _ in range(MOST_REDIRECTS + 1):
            reply = await self.request("GET", url)
            if reply.status not in REDIRECTS or "Location" not in reply.headers:
                return reply
            url = web_address(reply.headers["Location"], url)
        raise Failure(DEAD, f"more than {MOST_REDIRECTS} redirects")

    async def request(self, method: str, url: URL, limits_by_403: bool = False, **options: Any) -> Reply:
        """One try, which follows no redirect. `options` go to aiohttp.

        `limits_by_403` is for a host whose rate limit is a page with the status 403.
        """
        if not self.network.allow_private:
            refuse_private_number(url)
        async with self._turn(url.raw_host) as host:
            sent_at = time.monotonic()
            try:
                async with self.session.request(
                    method, url, allow_redirects=False, proxy=self.network.proxy, **options
                ) as response:
                    self._require_an_answer(response, url, host, sent_at, limits_by_403)
                    return Reply(url, response.status, response.headers, await self._body(response))
            except (aiohttp.ClientError, asyncio.TimeoutError, OSError, ValueError) as error:
                raise Passing(
                    next(cause for kind, cause in LIBRARY_ERRORS if isinstance(error, kind))
                ) from None

    @asynccontextmanager
    async def _turn(self, name: str | None) -> AsyncIterator[Host]:
        if name not in self.hosts:
            self.hosts[name] = Host(name, self.network.per_host, self.interval)
        host = self.hosts[name]
        host.users += 1
        try:
            async with host.slots:
                await host.ready()
                yield host
        finally:
            host.users -= 1
            if host.is_idle():
                del self.hosts[name]  # a list can name a million hosts

    def _require_an_answer(
        self, response: aiohttp.ClientResponse, url: URL, host: Host, sent_at: float, limits_by_403: bool
    ) -> None:
        status, cause = response.status, f"HTTP {response.status}"
        asked = min(seconds_asked(response.headers.get("Retry-After", "")), LONGEST_WAIT)
        if status == 429 or (status == 403 and limits_by_403 and "json" not in response.content_type):
            host.refusal = cause
            host.slow_down(url, sent_at, asked, self.network.retry_wait)
            raise RateLimited(cause)
        if status == 503:
            host.hold(max(asked, self.network.retry_wait))
        if status == 408 or status >= 500:
            raise Passing(cause)
        host.speed_up(url, sent_at)

    async def _body(self, response: aiohttp.ClientResponse) -> bytes:
        body = bytearray()
        if (response.content_length or 0) <= self.most_bytes:
            async for block in response.content.iter_any():
                body += block
                if len(body) > self.most_bytes:
                    break
            else:
                return self._unpacked(bytes(body))
        raise Failure(TOO_LARGE, self.too_large)

    def _unpacked(self, body: bytes) -> bytes:
        """By its first bytes, since a server of stored files may omit the header or set it wrongly."""
        if not body.startswith(b"\x1f\x8b"):
            return body
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(self.most_bytes + 1)
        except (OSError, EOFError, zlib.error):
            raise Passing("damaged compression") from None
        if len(body) > self.most_bytes:
            raise Failure(TOO_LARGE, self.too_large)
        return body


def seconds_asked(retry_after: str) -> float:
    """The header is a number of seconds, or a date."""
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            return float(retry_after)
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0


async def together(jobs: Iterable[Awaitable[Result]]) -> list[Result]:
    """As asyncio.gather, but the first error ends the other jobs."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
