"""HTTP that is polite to each host, with retries, time limits and a size cap."""

from __future__ import annotations

import asyncio
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, AsyncIterator, Awaitable, Callable, Iterable, Mapping, TypeVar

import aiohttp
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential
from yarl import URL

from data_tools.web.addresses import PublicResolver, refuse_private_number, web_address
from data_tools.web.failures import DEAD, FAILED, TOO_LARGE, Failure, Passing
from data_tools.web.settings import Network
from pysenti.base.progress import note

Result = TypeVar("Result")

# An uncompressed body cannot unpack to more than the size cap.
HEADERS = {"User-Agent": "pysenti (dataset collection)", "Accept-Encoding": "identity"}
REDIRECTS = (301, 302, 303, 307, 308)
MOST_REDIRECTS = 10
LONGEST_WAIT = 3600  # seconds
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
    """Whose turn it is at one host."""

    def __init__(self, at_once: int, interval: float) -> None:
        self.slots = asyncio.Semaphore(at_once)
        self.interval = interval
        self.users = 0
        self.ready_at = 0.0
        self.hold(interval)  # a run that was just killed may have made a call

    def hold(self, seconds: float) -> None:
        self.ready_at = max(self.ready_at, time.monotonic() + seconds)

    async def ready(self) -> None:
        while (wait := self.ready_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        self.hold(self.interval)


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
            auto_decompress=False,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.session.close()

    async def retried(self, attempt: Callable[..., Awaitable[Result]], *arguments: Any) -> Result:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Passing),
            stop=stop_after_attempt(self.network.retries + 1),
            wait=wait_exponential(self.network.retry_wait, LONGEST_WAIT),
            reraise=True,
        )
        return await retrying(attempt, *arguments)

    async def follow(self, url: URL) -> Reply:
        """Each redirect passes the same checks as the first address, and waits its turn at its own host."""
        for _ in range(MOST_REDIRECTS + 1):
            reply = await self.request("GET", url)
            if reply.status not in REDIRECTS or "Location" not in reply.headers:
                return reply
            url = web_address(reply.headers["Location"], url)
        raise Failure(DEAD, f"more than {MOST_REDIRECTS} redirects")

    async def request(self, method: str, url: URL, **options: Any) -> Reply:
        """One try, which follows no redirect. `options` go to aiohttp."""
        if not self.network.allow_private:
            refuse_private_number(url)
        async with self._turn(url.raw_host) as host:
            try:
                async with self.session.request(
                    method, url, allow_redirects=False, proxy=self.network.proxy, **options
                ) as response:
                    self._require_an_answer(response, host)
                    return Reply(url, response.status, response.headers, await self._body(response))
            except (aiohttp.ClientError, asyncio.TimeoutError, OSError, ValueError) as error:
                raise Passing(
                    next(cause for kind, cause in LIBRARY_ERRORS if isinstance(error, kind))
                ) from None

    @asynccontextmanager
    async def _turn(self, name: str | None) -> AsyncIterator[Host]:
        if name not in self.hosts:
            self.hosts[name] = Host(self.network.per_host, self.interval)
        host = self.hosts[name]
        host.users += 1
        try:
            async with host.slots:
                await host.ready()
                yield host
        finally:
            host.users -= 1
            if not host.users and not self.interval and host.ready_at <= time.monotonic():
                del self.hosts[name]  # a list can name a million hosts

    def _require_an_answer(self, response: aiohttp.ClientResponse, host: Host) -> None:
        if response.status in (429, 503):
            wait = min(seconds_asked(response.headers.get("Retry-After", "")), LONGEST_WAIT)
            if wait >= 60 and host.ready_at < time.monotonic() + 30:
                note(f"{response.url.host} asks for a pause; waiting {wait:,.0f} s.")
            host.hold(max(wait, self.network.retry_wait))
        if response.status in (408, 429) or response.status >= 500:
            raise Passing(f"HTTP {response.status}")

    async def _body(self, response: aiohttp.ClientResponse) -> bytes:
        body = bytearray()
        if (response.content_length or 0) <= self.most_bytes:
            async for block in response.content.iter_any():
                body += block
                if len(body) > self.most_bytes:
                    break
            else:
                return bytes(body)
        raise Failure(TOO_LARGE, self.too_large)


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
